// What the scenarios for large inputs have in common. Times are in milliseconds.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { BIN, now } from './lab.mjs';

export const node = (args, env) => promisify(execFile)(process.execPath, args, { env, maxBuffer: Infinity });
export const cli = (lab, ...args) => node([BIN, ...args], lab.env);
export const drain = async (response) => (await response).body.pipeTo(new WritableStream());
export const gapOf = async (lab, kind, more) => (await lab.seenOf(await lab.run({ kind, turns: 5, ...more }))).gaps;

export async function firstRequest(lab) {
  const began = now();
  return (await lab.seenOf(await lab.run({ turns: 0 }))).requestedAt[0] - began;
}

/** Measures, grows the input, and measures again. */
export async function smallThenLarge(measure, grow) {
  const small = await measure();
  await grow();
  const large = await measure();
  return Object.fromEntries(Object.keys(small).map((name) => [name, [small[name], large[name]]]));
}
