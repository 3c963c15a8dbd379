import { constants, createReadStream, readFileSync, statSync } from 'node:fs';

export const CHUNK = 2 ** 18;

/** Without O_NONBLOCK, a file that has just been swapped for a pipe would block the whole server. */
const NEVER_WAITING = constants.O_RDONLY | constants.O_NONBLOCK;

/** Reads a small file synchronously, which is many times faster than a trip through the thread pool. */
export function readSmall(absolute: string, { follow = true } = {}): Buffer {
  // Node.js takes flags as a number too, though its types do not say so here.
  return readFileSync(absolute, { flag: (NEVER_WAITING | (follow ? 0 : constants.O_NOFOLLOW)) as never });
}

/** A file's bytes, in constant memory. */
export function chunksOf(absolute: string, signal?: AbortSignal): AsyncIterable<Buffer> | Buffer[] {
  const isSmall = statSync(absolute).size <= CHUNK;
  return isSmall ? [readSmall(absolute)] : createReadStream(absolute, { signal, highWaterMark: CHUNK });
}
