import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync } from 'node:fs';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { text as readAll } from 'node:stream/consumers';
import { rgPath } from '@vscode/ripgrep';
import { Problem } from '../domain/problem.ts';
import { TEMPORARY_PREFIX } from './atomic.ts';
import { pin } from './pinned.ts';

const MOST_RESULTS = 100_000;

/**
 * Left out unless the glob names them. Nothing else is, so that "no match" means that there is none. A search of
 * memory/ would bring back what was invalidated, and other users' preferences.
 */
const NOISE = ['.git', 'node_modules', '/logs', '/memory', '/scopes'];

export interface Findings {
  /** Paths, or `path:line:text` where there was a pattern, sorted by path. */
  lines: string[];
  complete: boolean;
  /** The folders that were left out. */
  skipped: string[];
}

type Command = [program: string, ...args: string[]];

/** Wraps a command so that it starts in the folder that is open on its descriptor 3, and can see no other. */
export type Confine = (command: Command) => Command;

type Ripgrep = ChildProcessByStdio<null, Readable, Readable>;

/** ripgrep follows no link that it finds, but a sandboxed command could swap one in after it has looked. */
function startRipgrep(root: string, args: string[], confine?: Confine, signal?: AbortSignal): Ripgrep {
  if (!confine) return spawn(rgPath, args, { cwd: root, stdio: ['ignore', 'pipe', 'pipe'], signal });
  const [program, ...rest] = confine([rgPath, ...args]);
  const folder = pin(root);
  try {
    return spawn(program, rest, { stdio: ['ignore', 'pipe', 'pipe', folder], signal }) as Ripgrep;
  } finally {
    closeSync(folder);
  }
}

/** Lists the files under `root` that match `glob`, or their lines that match `pattern`. Links are not followed. */
export async function search(
  root: string,
  { glob, pattern, signal }: { glob?: string; pattern?: string; signal?: AbortSignal },
  confine?: Confine,
): Promise<Findings> {
  const noise = NOISE.filter((folder) => !glob?.split('/').includes(folder.replace('/', '')));
  const spellings = glob ? new Set([glob.normalize('NFC'), glob.normalize('NFD')]) : [];
  const globs = [...spellings, ...noise.map((folder) => `!${folder}/`), `!${TEMPORARY_PREFIX}*`];
  const mode = pattern
    ? [
        '--line-number',
        '--crlf',
        '--smart-case',
        '--max-columns=400',
        '--max-columns-preview',
        '--null',
        `--regexp=${pattern}`,
      ]
    : ['--files'];
  const args = ['--no-config', '--no-ignore', '--hidden', ...globs.map((each) => `--glob=${each}`), ...mode];
  const rg = startRipgrep(root, args, confine, signal);
  const ended = Promise.all([once(rg, 'close'), readAll(rg.stderr)]);

  const found: string[] = [];
  createInterface({ input: rg.stdout, crlfDelay: Infinity }).on('line', (line) => {
    if (found.length < MOST_RESULTS) found.push(line);
    else rg.kill();
  });
  const [[exitCode], complaint] = await ended;
  // bubblewrap exits with 1 when it fails, as ripgrep does when nothing matches.
  if (complaint.startsWith('bwrap:')) throw new Error(`The search could not start. ${complaint.trim()}`);
  if (/^rg: .*(regex|pars|literal)/.test(complaint)) {
    throw new Problem('bad_pattern', complaint.replace(/^rg: /, '').trim(), {
      hint: '`pattern` is a regular expression for one line: put a backslash before ( [ { * + ? to match them as they are.',
    });
  }

  const byPath = found.map((line) => ({ path: line.split('\0', 1)[0] ?? '', line: line.replace('\0', ':') }));
  byPath.sort((a, b) => (a.path < b.path ? -1 : Number(a.path > b.path)));
  const complete = exitCode === 0 || exitCode === 1 || complaint.startsWith('rg: No files were searched');
  return { lines: byPath.map(({ line }) => line), complete, skipped: noise.map((folder) => folder.replace('/', '')) };
}
