import { on } from 'node:events';
import { readFile } from 'node:fs/promises';
import { emitKeypressEvents, type Key } from 'node:readline';
import { text as readAll } from 'node:stream/consumers';
import type { Command } from 'commander';
import { invalidFile, messageOf } from '../core/run/problem.ts';
import { paint } from './terminal.ts';

const MOVES: Record<string, number> = {
  return: 1,
  enter: 1,
  space: 1,
  right: 1,
  n: 1,
  left: -1,
  p: -1,
  home: -Infinity,
  end: Infinity,
};

/** Shows one page at a time, until a step past the last or a `q`. */
async function stepThrough(pages: (() => string)[]): Promise<void> {
  const { stdin, stdout } = process;
  const last = pages.length - 1;
  let index = 0;
  const show = (): void => {
    const help = paint(
      'dim',
      `Step ${index + 1} of ${pages.length}. Enter: next  p: previous  Home, End: jump  q: quit`,
    );
    stdout.write(`\r\x1b[2K${pages[index]?.()}\n${help}`);
  };

  emitKeypressEvents(stdin);
  stdin.setRawMode(true);
  show();
  for await (const [, { name = '', ctrl }] of on(stdin, 'keypress') as AsyncIterable<[string, Key]>) {
    const move = Object.hasOwn(MOVES, name) ? MOVES[name] : undefined;
    if (name === 'q' || name === 'escape' || ctrl || (move === 1 && index === last)) break;
    if (move === undefined) continue;
    index = Math.min(Math.max(index + move, 0), last);
    show();
  }
  stdout.write('\r\x1b[2K');
  stdin.setRawMode(false);
  stdin.pause();
}

async function replay(file: string, options: { all?: boolean; whole?: boolean }): Promise<void> {
  const [{ readTrajectory }, { pagesOf }] = await Promise.all([
    import('../features/history/trajectory.ts'),
    import('./replay-pages.ts'),
  ]);
  const text = await (file === '-' ? readAll(process.stdin) : readFile(file, 'utf8')).catch((error) => {
    throw invalidFile(file, `it cannot be read (${messageOf(error)}).`);
  });
  const pages = pagesOf(readTrajectory(text, file), options);
  if (process.stdin.isTTY && process.stdout.isTTY && !options.all) return stepThrough(pages);
  for (const page of pages) console.log(page());
}

export function addReplayCommand(program: Command): void {
  program
    .command('replay <file>')
    .description('step through a trajectory file (- for standard input), with no server or key')
    .option('--all', 'print every step without waiting, as when the output is not a terminal')
    .option('--whole', 'show long results whole, and not cut as the model saw them')
    .action(replay);
}
