import { z } from 'zod';
import { tagged } from '../../core/model/briefing.ts';
import { type Agent, AgentSettings } from '../../core/run/agent.ts';
import { clip, paragraphs } from '../../core/run/text.ts';
import { builtInPrompt } from '../../core/workspace/packaged.ts';
import { EVERYONE } from './audience.ts';
import { isArchived, type Memory, subjectKey } from './file.ts';
import type { MemoryStore } from './memory-store.ts';
import type { Use } from './queries.ts';

const DAY_MS = 86_400_000;
const HALF_LIFE_DAYS = 30;
const SUMMARISE_AFTER_DAYS = 30;
const ARCHIVE_AFTER_DAYS = 60;

const MOST_IN_BATCH = 40;
/** A longer memory is a document, and a summary would lose too much of it. */
const LONGEST_SUMMARISED = 4000;

const daysSince = (time: string): number => Math.max(0, (Date.now() - Date.parse(time)) / DAY_MS);
const latestOf = (times: string[]): string => times.reduce((latest, time) => (time > latest ? time : latest));
const strengthAfter = (usedAt: string): number => 0.5 ** (daysSince(usedAt) / HALF_LIFE_DAYS);

/** Decays every memory, and archives the long unused ones. It is computed from dates, so it is idempotent. */
export async function ageMemories(memoryStore: MemoryStore): Promise<{ decayed: number; archived: number }> {
  const stored = await memoryStore.records.uses();
  const memories = [...(await memoryStore.read()).memories.values()];
  const byId = new Map(stored.map((use) => [use.id, use]));
  const byPrint = new Map(stored.toSorted((a, b) => (a.usedAt < b.usedAt ? -1 : 1)).map((use) => [use.print, use]));

  function lastUse({ id, print, front, createdAt }: Memory): string {
    const sameContent = byPrint.get(print);
    const wasMovedBack = sameContent && isArchived(sameContent);
    if (wasMovedBack) return new Date().toISOString();
    const usedAt = (byId.get(id) ?? sameContent)?.usedAt ?? createdAt;
    // Without `created`, a memory dates from its last edit, which is as good as a use.
    return front.created || usedAt > createdAt ? usedAt : createdAt;
  }

  const aged = memories.map((memory) => ({ memory, usedAt: lastUse(memory) }));
  const unused = aged.filter(({ usedAt }) => daysSince(usedAt) > ARCHIVE_AFTER_DAYS).map(({ memory }) => memory);
  await memoryStore.records.saveUses(
    aged.map(({ memory: { id, print }, usedAt }) => ({ id, print, usedAt, strength: strengthAfter(usedAt) })),
  );

  const [ids, prints] = [new Set(memories.map(({ id }) => id)), new Set(memories.map(({ print }) => print))];
  const isStale = (use: Use): boolean => (isArchived(use) ? prints.has(use.print) : !ids.has(use.id));
  await memoryStore.records.dropUses(stored.filter(isStale).map(({ id }) => id));
  await memoryStore.records.keepVectors(prints);
  return { decayed: memories.length, archived: (await memoryStore.archive(unused, 'unused')).length };
}

/** The memories that are due for a summary, in batches. No batch mixes users, audiences or kinds. */
export async function dueForSummary(memoryStore: MemoryStore): Promise<Memory[][]> {
  const groupOf = ({ kind, front, privateTo, audience }: Memory): string =>
    JSON.stringify([kind, privateTo ?? front.user, audience]);
  const due = [...(await memoryStore.read()).memories.values()]
    .filter(({ createdAt }) => daysSince(createdAt) > SUMMARISE_AFTER_DAYS)
    .filter(({ front, text }) => !front.summarises && text.length <= LONGEST_SUMMARISED)
    .map((memory) => ({
      memory,
      order: `${groupOf(memory)} ${subjectKey(memory.front.subject)} ${memory.createdAt} ${memory.id}`,
    }))
    .sort((a, b) => (a.order < b.order ? -1 : 1));

  const batches: Memory[][] = [];
  for (const { memory } of due) {
    const batch = batches.at(-1);
    if (batch?.[0] && batch.length < MOST_IN_BATCH && groupOf(batch[0]) === groupOf(memory)) batch.push(memory);
    else batches.push([memory]);
  }
  return batches;
}

const Summaries = z.object({
  summaries: z.array(z.object({ text: z.string().trim().min(1).max(20_000), replaces: z.array(z.int()).min(1) })),
});

/** The agent that writes summaries. It has no tools of its own: it answers, and Dogged writes the files. */
export function archivist(model: string): Agent {
  const { $schema: _, ...data } = z.toJSONSchema(Summaries);
  const settings = { model, tools: [], memory: false, limits: { turns: 4, usd: 0.5 }, require: { data } };
  return { ...AgentSettings.parse(settings), name: 'archivist', prompt: builtInPrompt('memory/archivist') };
}

/** Lists of runs quote the start of a goal to other runs, so the memories come well after it. */
export function summaryGoal(batch: Memory[]): string {
  const lines = batch.map(({ createdAt, front: { subject, rating, goal }, text }, at) => {
    const date = createdAt.slice(0, 10);
    return JSON.stringify({ number: at + 1, date, subject, rating, goal: goal && clip(goal, 300), text });
  });
  return paragraphs(builtInPrompt('memory/summarise'), tagged('old_memories', lines.join('\n')));
}

/** Writes each sound summary, then archives its originals. What no summary covers stays as it is. */
export async function applySummaries(
  memoryStore: MemoryStore,
  batch: Memory[],
  answer: unknown,
  source: string,
): Promise<void> {
  for (const { text, replaces } of Summaries.safeParse(answer).data?.summaries ?? []) {
    const numbers = new Set(replaces);
    const named = [...numbers].flatMap((number) => batch[number - 1] ?? []);
    const originals = await (await memoryStore.read()).verify(named);
    const [first] = originals;
    // A summary must have one subject, or it would survive the invalidation of one of its subjects.
    const subjects = new Set(originals.map(({ front }) => subjectKey(front.subject)));
    if (!first || originals.length < numbers.size || subjects.size > 1) continue;

    const ids = originals.map(({ id }) => id);
    const { subject, user } = first.front;
    const rating = originals.some(({ front }) => front.rating === 'bad') ? 'bad' : first.front.rating;
    const created = latestOf(originals.map(({ createdAt }) => createdAt));
    const usedAt = latestOf([created, ...(await memoryStore.records.uses(ids)).map((use) => use.usedAt)]);

    const { kind, audience = EVERYONE } = first;
    const front = { kind, subject, user, source, audience, created, rating, summarises: ids };
    const summary = await memoryStore.add(front, text);
    await memoryStore.records.saveUses([
      { id: summary.id, print: summary.print, usedAt, strength: strengthAfter(usedAt) },
    ]);
    // A summary identical to an original gets no new file, so that original is marked as the summary.
    if (ids.includes(summary.id)) await memoryStore.rewrite(summary, { summarises: ids });
    const replaced = originals.filter(({ id }) => id !== summary.id);
    await memoryStore.archive(replaced, 'summarised');
  }
}
