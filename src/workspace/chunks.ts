import { createReadStream, readFileSync, statSync } from 'node:fs';

const CHUNK = 2 ** 18;

/** A file's bytes, in flat memory. A stream's trips through the thread pool take many times as long as a small read. */
export function chunksOf(absolute: string, signal?: AbortSignal): AsyncIterable<Buffer> | Buffer[] {
  const isSmall = statSync(absolute).size <= CHUNK;
  return isSmall ? [readFileSync(absolute)] : createReadStream(absolute, { signal, highWaterMark: CHUNK });
}
