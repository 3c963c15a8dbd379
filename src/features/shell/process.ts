import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdir, readFile } from 'node:fs/promises';
import { constants } from 'node:os';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { count } from '../../core/run/text.ts';

/** Of a command's output, this many bytes are kept from the start, and as many from the end. */
const KEPT_BYTES = 500_000;
const GRACE_MS = 1000;

export const FIRST_HANDED = 5;

export interface ProcessSpec {
  argv: [string, ...string[]];
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Talks to a launcher on descriptors 3 and 4, and returns the id of the process that leads the command's group. */
  handshake?: (control: Duplex, report: Duplex) => Promise<number | undefined>;
  /** Open files to hand on, from `FIRST_HANDED` up. They may be closed as soon as `runProcess` has been called. */
  descriptors?: number[];
  /** A `NAME=value` in `env`, by which the processes that leave the command's group can still be found. */
  mark?: string;
}

export interface Exit {
  code: number;
  output: string;
  /** Whether the signal ended it. */
  stopped: boolean;
  /** The first that it wrote to standard error. */
  complaint?: string;
}

/** Holds the start and the end of a stream, however long it is. */
function outputBuffer(): { add(chunk: Buffer): void; text(): string } {
  const [start, end]: [Buffer[], Buffer[]] = [[], []];
  let [startBytes, endBytes, dropped] = [0, 0, 0];
  return {
    add(chunk) {
      if (startBytes < KEPT_BYTES) {
        start.push(chunk);
        startBytes += chunk.length;
        return;
      }
      end.push(chunk);
      endBytes += chunk.length;
      while (endBytes > KEPT_BYTES) {
        const oldest = end.shift()?.length ?? 0;
        endBytes -= oldest;
        dropped += oldest;
      }
    },
    text() {
      const gap = dropped > 0 ? `\n[${count(dropped, 'byte')} of output were not kept.]\n` : '';
      return Buffer.concat([...start, Buffer.from(gap), ...end]).toString();
    },
  };
}

function signalProcess(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch {
    // It has gone already.
  }
}

/** Where there is no /proc, this finds none. */
async function killMarked(mark: string): Promise<void> {
  for (let found = true; found; ) {
    found = false;
    for (const pid of (await readdir('/proc').catch(() => [])).filter((name) => /^\d+$/.test(name))) {
      if (!(await readFile(`/proc/${pid}/environ`, 'latin1').catch(() => '')).split('\0').includes(mark)) continue;
      signalProcess(Number(pid), 'SIGKILL');
      found = true;
    }
  }
}

/** Runs a command until it exits or `signal` aborts. Once this returns, every process that it started is dead. */
export async function runProcess(launch: ProcessSpec, signal: AbortSignal): Promise<Exit> {
  const { argv, cwd, env, handshake, descriptors = [], mark } = launch;
  if (signal.aborted) return { code: 1, output: '', stopped: true };
  const [file, ...args] = argv;
  const child = spawn(file, args, {
    cwd,
    env,
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe', 'pipe', 'pipe', ...descriptors],
  });
  const stopRequested = once(signal, 'abort').then(() => true);
  await once(child, 'spawn');
  const [exited, closed] = [once(child, 'exit'), once(child, 'close')];
  const pipes = child.stdio.slice(1, FIRST_HANDED) as [Duplex, Duplex, Duplex, Duplex];
  const [stdout, stderr, control, report] = pipes;
  const output = outputBuffer();
  for (const stream of [stdout, stderr]) stream.on('data', output.add);
  let complaint: string | undefined;
  stderr.once('data', (chunk) => (complaint = String(chunk)));
  control.on('error', () => {}).resume();

  if (!handshake) report.resume();
  const leader = (await handshake?.(control, report)) ?? (child.pid as number);

  const patience = (until: Promise<unknown>) => Promise.race([until, sleep(GRACE_MS, undefined, { ref: false })]);
  const stopped = await Promise.race([exited.then(() => false), stopRequested]);
  if (stopped) {
    signalProcess(-leader, 'SIGTERM');
    await patience(exited);
    if (child.exitCode === null && child.signalCode === null) signalProcess(leader, 'SIGKILL');
  }
  signalProcess(-leader, 'SIGKILL');
  const [code, killedBy] = (await exited) as [number | null, NodeJS.Signals];
  if (mark) await killMarked(mark);
  await patience(closed);
  for (const pipe of pipes) pipe.destroy();
  return { code: code ?? 128 + constants.signals[killedBy], output: output.text(), stopped, complaint };
}
