import { z } from 'zod';
import { count } from '../../core/run/text.ts';
import { fixedSource, type ToolSource } from '../../core/tools/catalog.ts';
import { builtIn, type Tool } from '../../core/tools/tool.ts';
import { EVERYONE } from './audience.ts';
import { MEMORIES_ARE_DATA, renderMemory } from './briefing.ts';
import { isArchived, isForRun } from './file.ts';
import type { Memories } from './memories.ts';
import { MemoryKind, Subject } from './schemas.ts';
import { memoriesAbout, noteHits, searchMemories } from './search.ts';

/** Room for a paragraph or two, and not for a log. */
const LONGEST_REMEMBERED = 4000;

function remember(memories: Memories): Tool {
  return builtIn({
    name: 'remember',
    description:
      "Save a long-term memory for later runs: a user's preference, a conclusion or a lesson. One point each, in words that stand alone. Runs for other people may be shown it, so never a customer's details, logs, secrets, or what a file already says.",
    input: z.strictObject({
      text: z.string().trim().min(1).max(LONGEST_REMEMBERED),
      subject: Subject.optional(),
      kind: MemoryKind.default('conclusion'),
    }),
    effect: 'write',
    takesRedacted: true,
    idempotent: true,
    async run({ text, subject, kind }, { state, user, runId }) {
      const memoryStore = await memories.of(state.setup);
      const { id } = await memoryStore.add({ kind, subject, user, source: runId, audience: EVERYONE }, text);
      return { summary: `Remembered as ${id}.` };
    },
  });
}

function recall(memories: Memories): Tool {
  return builtIn({
    name: 'recall',
    description: 'Search long-term memory for preferences, conclusions and lessons from earlier runs.',
    input: z.strictObject({
      query: z.string().trim().min(1).max(10_000).describe('Names and key words.'),
      limit: z.int().min(1).max(50).default(10),
    }),
    effect: 'read',
    async run({ query, limit }, { state }) {
      const memoryStore = await memories.of(state.setup);
      const found = await searchMemories(memoryStore, query, isForRun(state.setup), limit);
      if (found.length === 0) return { summary: 'No memory matches. Try other words, or another language.' };
      await noteHits(memoryStore, found);
      return {
        summary: `${count(found.length, 'memory', 'memories')}, best first.`,
        data: [MEMORIES_ARE_DATA, ...found.map((memory) => renderMemory(memory, 20_000))].join('\n'),
      };
    },
  });
}

function forget(memories: Memories): Tool {
  return builtIn({
    name: 'forget',
    description:
      'Forget a long-term memory that is wrong or unwanted, by its id, or invalidate all those about a subject. They are archived, and no later run sees them.',
    input: z
      .strictObject({
        id: z.string().min(1).max(2000).optional().describe('As recall shows it.'),
        subject: Subject.optional(),
      })
      .refine(({ id, subject }) => !id !== !subject, 'give either id or subject'),
    effect: 'write',
    idempotent: true,
    async run({ id, subject }, { state, once }) {
      const memoryStore = await memories.of(state.setup);
      const admits = isForRun(state.setup);
      const choose = async () =>
        subject
          ? memoriesAbout(memoryStore, subject, admits)
          : [await memoryStore.get(id as string, (memory) => admits(memory) && !isArchived(memory))];
      // The ids are journalled, because a retry would not find the memories already archived and would fail.
      const ids = await once(async () => (await choose()).map((memory) => memory.id));
      const active = (await memoryStore.read()).memories;
      const left = ids.flatMap((each) => active.get(each) ?? []);
      await memoryStore.archive(left, subject ? 'invalidated' : 'forgotten');
      return { summary: `${count(ids.length, 'memory', 'memories')} forgotten.` };
    },
  });
}

export function memoryTools(memories: Memories): ToolSource {
  return fixedSource(
    "Long-term memory: `remember` a user's preference, a conclusion or a lesson that later runs will need, before you complete; `recall` more; `forget` what is wrong.",
    [remember(memories), recall(memories), forget(memories)],
  );
}
