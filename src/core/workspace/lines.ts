import { createHash } from 'node:crypto';
import { chunksOf } from './chunks.ts';
import { pinned } from './pinned.ts';
import { maskChunks } from './secrets.ts';

const LF = 10;
const LONGEST_LINE = 16_000_000;

export interface LineRange {
  bytes: Buffer;
  /** How many lines `bytes` holds. */
  lines: number;
  totalLines: number;
  /** Whether a line was too long to hold whole. */
  cut: boolean;
  /** Of the whole file, as it is on disk. */
  hash: string;
}

interface Wanted {
  first: number;
  limit: number;
  budget: number;
  /** The file's names, where its secrets are to be masked. */
  masking?: string[];
  signal?: AbortSignal;
}

/** Whole lines from `first` on: at least one, and as many as `limit` and `budget` (bytes) allow. Streams the file. */
export async function readLines(
  absolute: string,
  { first, limit, budget, masking, signal }: Wanted,
): Promise<LineRange> {
  const digest = createHash('sha256');
  const taken: Buffer[] = [];
  let line: Buffer[] = [];
  let [lineSize, takenSize, lines, totalLines] = [0, 0, 0, 0];
  let [full, cut] = [false, false];
  const wanted = (): boolean => !full && totalLines + 1 >= first;

  function endLine(): void {
    if (wanted()) {
      const fits = lines === 0 || takenSize + lineSize <= budget;
      if (fits) {
        taken.push(...line);
        takenSize += lineSize;
        lines += 1;
        cut ||= lineSize > LONGEST_LINE;
      }
      full = !fits || lines === limit;
      line = [];
    }
    totalLines += 1;
    lineSize = 0;
  }

  function take(chunk: Buffer): void {
    for (let from = 0; from < chunk.length; ) {
      const lineFeed = chunk.indexOf(LF, from);
      const to = lineFeed === -1 ? chunk.length : lineFeed + 1;
      if (wanted() && lineSize <= LONGEST_LINE) line.push(chunk.subarray(from, to));
      lineSize += to - from;
      if (lineFeed !== -1) endLine();
      from = to;
    }
  }

  async function* hashed(file: string): AsyncGenerator<Buffer> {
    for await (const chunk of chunksOf(file, signal)) {
      digest.update(chunk);
      yield chunk;
    }
  }

  await pinned(absolute, async (file) => {
    for await (const chunk of masking ? maskChunks(masking, hashed(file)) : hashed(file)) take(chunk);
  });
  if (lineSize > 0) endLine();
  return { bytes: Buffer.concat(taken), lines, totalLines, cut, hash: digest.digest('hex') };
}
