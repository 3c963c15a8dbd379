import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { text as readAll } from 'node:stream/consumers';
import { rgPath } from '@vscode/ripgrep';
import { Problem } from '../run/problem.ts';
import { pin } from './pinned.ts';

type Command = [program: string, ...args: string[]];

/** Wraps a command so that it starts in the folder that is open on its descriptor 3, and can see no other. */
export type Confine = (command: Command) => Command;

export interface Site {
  root: string;
  confine?: Confine;
  signal?: AbortSignal;
}

type Ripgrep = ChildProcessByStdio<null, Readable, Readable>;

const UNREADABLE = /^rg: (?:\.\/)?(.*): [^:\n]* \(os error \d+\)\n/gm;

/** ripgrep follows no link that it finds, but a sandboxed command could swap one in after it has looked. */
function start({ root, confine, signal }: Site, args: string[]): Ripgrep {
  if (!confine) return spawn(rgPath, args, { cwd: root, stdio: ['ignore', 'pipe', 'pipe'], signal });
  const [program, ...rest] = confine([rgPath, ...args]);
  const folder = pin(root);
  try {
    return spawn(program, rest, { stdio: ['ignore', 'pipe', 'pipe', folder], signal }) as Ripgrep;
  } finally {
    closeSync(folder);
  }
}

/**
 * Runs ripgrep over every file, hidden and ignored ones too. `take` gets each path with what was printed after it, and
 * can stop the search by returning false. Returns the files and folders that could not be read.
 */
export async function ripgrep(
  site: Site,
  args: string[],
  take: (path: string, rest: string) => boolean,
): Promise<string[]> {
  const rg = start(site, ['--no-config', '--no-ignore', '--hidden', '--null', ...args]);
  const ended = Promise.all([once(rg, 'close'), readAll(rg.stderr)]);
  const isList = args.includes('--files');
  let unfinished = '';
  // Not `readline`, which also ends a line at a carriage return, and so would part a match from its path.
  rg.stdout.setEncoding('utf8').on('data', (text: string) => {
    const records = (unfinished + text).split(isList ? '\0' : '\n');
    unfinished = records.pop() ?? '';
    for (const record of records) {
      const cut = isList ? record.length : record.indexOf('\0');
      if (cut !== -1 && !take(record.slice(0, cut), record.slice(cut + 1))) rg.kill();
    }
  });
  const [[, endedBy], complaints] = await ended;
  const complaint = complaints.replace(UNREADABLE, '').trim();
  // A sandbox may exit with 1 when it fails, as ripgrep does when nothing matches. ripgrep's errors have its name.
  if (complaint && !complaint.startsWith('rg: ')) throw new Error(`The search could not start. ${complaint}`);
  if (endedBy && !rg.killed) throw new Error(`The search was ended by ${endedBy}.`);
  if (complaint && !complaint.startsWith('rg: No files were searched')) {
    throw new Problem('bad_pattern', complaint.replace(/^rg: /, ''), {
      hint: '`pattern` is a regular expression for one line: put a backslash before ( [ { * + ? to match them as they are.',
    });
  }
  return Array.from(complaints.matchAll(UNREADABLE), ([, path = '']) => path);
}
