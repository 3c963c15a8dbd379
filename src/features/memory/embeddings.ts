import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { z } from 'zod';
import { batchesOf } from '../../core/journal/batches.ts';
import { messageOf } from '../../core/run/problem.ts';
import { head, type Redact } from '../../core/run/text.ts';
import { type Memory, searchedText } from './file.ts';
import type { MemoryRecords } from './queries.ts';
import type { Match } from './relevance.ts';
import type { MemorySettings } from './schemas.ts';

const LONGEST_TEXT = 1500;
const TEXTS_AT_A_TIME = 32;
/** How long a search waits for the endpoint before it uses only full text and the vectors that it has. */
const PATIENCE_MS = 2000;
const BATCH_TIMEOUT_MS = 60_000;
const REST_AFTER_FAULT_MS = 30_000;

const Answer = z.object({
  data: z.array(z.object({ index: z.number().optional(), embedding: z.array(z.number()).min(1) })),
});

interface EmbeddingOptions extends NonNullable<MemorySettings['embeddings']> {
  key: string | undefined;
  fetch: typeof fetch;
  redact: Redact;
  log: Logger;
  /** Aborts at shutdown. */
  signal: AbortSignal;
}

function dot(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let at = 0; at < a.length; at++) sum += (a[at] as number) * (b[at] as number);
  return sum;
}

function unitVector(numbers: number[]): Float32Array {
  const vector = Float32Array.from(numbers);
  const length = Math.sqrt(dot(vector, vector)) || 1;
  return vector.map((part) => part / length);
}

export type Embeddings = ReturnType<typeof createEmbeddings>;

export function createEmbeddings(options: EmbeddingOptions) {
  const { url, model, minSimilarity, key, fetch, redact, log, signal } = options;
  /** 'sought' marks a vector that is being fetched, so that two searches do not both pay for it. */
  const vectors = new WeakMap<Memory, Float32Array | 'sought'>();
  /** Separate back-offs, so that a memory which the endpoint refuses does not stop searches by existing vectors. */
  const restsUntil = { queries: 0, memories: 0 };

  async function embed(texts: string[], timeoutMs: number): Promise<Float32Array[]> {
    const response = await fetch(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...(key && { authorization: `Bearer ${key}` }) },
      body: JSON.stringify({ model, input: texts.map((text) => head(redact(text), LONGEST_TEXT).toWellFormed()) }),
      signal: AbortSignal.any([signal, AbortSignal.timeout(timeoutMs)]),
    });
    const body = await response.text();
    if (!response.ok) throw new Error(`It answered ${response.status}: ${head(redact(body), 200)}`);
    const { data } = Answer.parse(JSON.parse(body));
    if (data.length !== texts.length) throw new Error(`It gave ${data.length} vectors for ${texts.length} texts.`);
    return data.sort((a, b) => (a.index ?? 0) - (b.index ?? 0)).map(({ embedding }) => unitVector(embedding));
  }

  /** Gives undefined where the work fails, or failed a moment ago. */
  async function unlessResting<Result>(
    kind: keyof typeof restsUntil,
    work: () => Promise<Result>,
  ): Promise<Result | undefined> {
    if (performance.now() < restsUntil[kind]) return undefined;
    return work().catch((error) => {
      restsUntil[kind] = performance.now() + REST_AFTER_FAULT_MS;
      if (!signal.aborted) log.warn(`Embedding ${kind} failed, so they go by full text for now. ${messageOf(error)}`);
      return undefined;
    });
  }

  async function fill(missing: Memory[], records: MemoryRecords): Promise<void> {
    for (const memory of missing) vectors.set(memory, 'sought');
    try {
      const prints = missing.map(({ print }) => print);
      const stored = await records.vectors(model, prints);
      const byPrint = new Map(stored.map(({ print, vector }) => [print, vector]));
      for (const memory of missing) {
        const bytes = byPrint.get(memory.print);
        if (bytes) vectors.set(memory, new Float32Array(Uint8Array.from(bytes).buffer));
      }
      const fresh = missing.filter(({ print }) => !byPrint.has(print));
      for (const batch of batchesOf(fresh, TEXTS_AT_A_TIME)) {
        const made = await embed(batch.map(searchedText), BATCH_TIMEOUT_MS);
        const rows = batch.map((memory, at) => ({ memory, vector: made[at] as Float32Array }));
        for (const { memory, vector } of rows) vectors.set(memory, vector);
        const saved = rows.map(({ memory, vector }) => ({ print: memory.print, vector: Buffer.from(vector.buffer) }));
        await records.saveVectors(model, saved);
      }
    } finally {
      for (const memory of missing) if (vectors.get(memory) === 'sought') vectors.delete(memory);
    }
  }

  return {
    /** The memories whose meaning is close to the query's, with their cosines. It is empty while the endpoint is down. */
    async similar(query: string, memories: Memory[], records: MemoryRecords): Promise<Match[]> {
      if (memories.length === 0 || performance.now() < restsUntil.queries) return [];
      const missing = memories.filter((memory) => !vectors.has(memory));
      const filling = unlessResting('memories', () => fill(missing, records));
      const [[wanted] = []] = await Promise.all([
        unlessResting('queries', () => embed([query], PATIENCE_MS)),
        Promise.race([filling, sleep(PATIENCE_MS, undefined, { ref: false })]),
      ]);
      if (!wanted) return [];
      return memories.flatMap((memory) => {
        const vector = vectors.get(memory);
        const score = typeof vector === 'object' && vector.length === wanted.length ? dot(vector, wanted) : -1;
        return score >= minSimilarity ? { memory, score } : [];
      });
    },
  };
}
