import { EVERYONE, type Served } from './audience.ts';
import { type Admits, isArchived, isForRun, MEMORY_FOLDER, type Memory, subjectKey } from './file.ts';
import type { MemoryStore } from './memory-store.ts';
import type { Use } from './queries.ts';
import { type Match, relevantTo } from './relevance.ts';
import type { MemoryView } from './schemas.ts';

/** How many of the best matches are weighed by their strength. */
const SHORTLIST = 100;

/** A complaint counts for more than praise. */
const WEIGHT_OF_RATING = { bad: 2, good: 0.5 };

/** A use within this time of the last one is not worth a write. */
const FRESH_MS = 3_600_000;

const newestFirst = (a: Memory, b: Memory): number => (a.createdAt < b.createdAt ? 1 : -1);
const bestFirst = (a: Match, b: Match): number => b.score - a.score || newestFirst(a.memory, b.memory);
const memoriesIn = (matches: Match[]): Memory[] => matches.map(({ memory }) => memory);

async function usesOf({ records }: MemoryStore, memories: Memory[]): Promise<Map<string, Use>> {
  return new Map((await records.uses(memories.map(({ id }) => id))).map((use) => [use.id, use]));
}

/** Adds up the searches' scores, after dividing each search's scores by its best. */
function fuse(...searches: Match[][]): Match[] {
  const sums = new Map<Memory, number>();
  for (const matches of searches) {
    const best = matches.reduce((most, { score }) => Math.max(most, score), Number.MIN_VALUE);
    for (const { memory, score } of matches) sums.set(memory, (sums.get(memory) ?? 0) + score / best);
  }
  return Array.from(sums, ([memory, score]) => ({ memory, score }));
}

function shortlistOf(matches: Match[]): Match[] {
  for (const match of matches) {
    const { rating } = match.memory.front;
    if (rating) match.score *= WEIGHT_OF_RATING[rating];
  }
  return matches.sort(bestFirst).slice(0, SHORTLIST);
}

/** The memories that are relevant to a query, best first, each checked against its file. */
export async function searchMemories(
  memoryStore: MemoryStore,
  query: string,
  admits: Admits,
  limit: number,
): Promise<Memory[]> {
  const files = await memoryStore.read();
  const byWords = relevantTo(files.index, query, admits);
  const { embeddings, records } = memoryStore;
  const byMeaning = await embeddings?.similar(query, [...files.memories.values()].filter(admits), records);
  const shortlist = shortlistOf(byMeaning ? fuse(byWords, byMeaning) : byWords);

  const uses = await usesOf(memoryStore, memoriesIn(shortlist));
  for (const match of shortlist) match.score *= 1 + (uses.get(match.memory.id)?.strength ?? 1);
  return files.verify(memoriesIn(shortlist.sort(bestFirst).slice(0, limit)));
}

/** The preferences that a run may be given, newest first. */
export async function profileOf(memoryStore: MemoryStore, run: Served, limit: number): Promise<Memory[]> {
  const files = await memoryStore.read();
  const own = [...files.memories.values()].filter(({ privateTo }) => privateTo).filter(isForRun(run));
  return files.verify(own.sort(newestFirst).slice(0, limit));
}

/** The memories with this subject, and those that have no subject but mention it. */
export async function memoriesAbout(memoryStore: MemoryStore, subject: string, admits: Admits): Promise<Memory[]> {
  const { memories, index } = await memoryStore.read();
  const key = subjectKey(subject);
  const filed = [...memories.values()].filter(({ front }) => subjectKey(front.subject) === key);
  // The index stems words and drops punctuation, so by itself it would take "C" for "C++".
  const naming = index.having(subject).filter(({ front, text }) => !front.subject && subjectKey(text).includes(key));
  return [...filed, ...naming].filter(admits);
}

/** Records that a model was shown these. No file is written. */
export async function noteHits(memoryStore: MemoryStore, memories: Memory[]): Promise<void> {
  const uses = await usesOf(memoryStore, memories);
  const recently = new Date(Date.now() - FRESH_MS).toISOString();
  await memoryStore.markUsed(memories.filter(({ id }) => (uses.get(id)?.usedAt ?? '') < recently));
}

export async function describeMemories(memoryStore: MemoryStore, memories: Memory[]): Promise<MemoryView[]> {
  const uses = await usesOf(memoryStore, memories);
  return memories.map(({ id, path, text, kind, front, privateTo, audience, createdAt }) => ({
    id,
    path: `${MEMORY_FOLDER}/${path}`,
    text,
    kind,
    subject: front.subject ?? null,
    user: privateTo ?? front.user ?? null,
    source: front.source ?? null,
    audience: audience ?? EVERYONE,
    rating: front.rating ?? null,
    archived: isArchived({ id }),
    createdAt,
    lastUsedAt: uses.get(id)?.usedAt ?? null,
    strength: uses.get(id)?.strength ?? 1,
  }));
}
