import { z } from 'zod';
import { Scope, scopeFor } from '../../core/operations/access.ts';
import { defineOperation, Id, type OperationContext } from '../../core/operations/operation.ts';
import { PageInput, pageFrom, pageOf } from '../../core/operations/paging.ts';
import { hasRole } from '../../core/run/actor.ts';
import { forbidden } from '../../core/run/problem.ts';
import { EVERYONE } from './audience.ts';
import { type Admits, isArchived, isForRun, isForUser, type Memory, subjectKey } from './file.ts';
import { memoriesOf } from './memories.ts';
import type { MemoryStore } from './memory-store.ts';
import { MemoryKind, MemoryText, MemoryView, Subject } from './schemas.ts';
import { describeMemories, memoriesAbout, searchMemories } from './search.ts';
import { ageMemories } from './upkeep.ts';
import { summariesDue } from './upkeep-job.ts';

const MemoryId = z.string().min(1).max(2000);
const InScope = z.strictObject({ scope: Scope.optional().describe('Whose memory. Without it, the shared one.') });
const OneMemory = InScope.extend({ id: MemoryId.describe('Its path within memory/, without ".md".') });

const seesAll = ({ caller }: OperationContext): boolean => hasRole(caller, 'owner') && !caller.agent;

/** A preference is visible to its user and to a human owner. A run sees only what it could recall. */
async function open(context: OperationContext, scope?: string): Promise<{ memoryStore: MemoryStore; admits: Admits }> {
  const memoryStore = await memoriesOf(context).of({ scope: scopeFor(context, scope) });
  const { user, agent } = context.caller;
  if (agent?.runId) return { memoryStore, admits: isForRun((await context.store.journal.read(agent.runId)).setup) };
  return { memoryStore, admits: seesAll(context) ? () => true : isForUser(user) };
}

async function viewOf(memoryStore: MemoryStore, memory: Memory): Promise<MemoryView> {
  return (await describeMemories(memoryStore, [memory]))[0] as MemoryView;
}

/** Only an owner may write a memory in another user's name. */
function assertMaySpeakFor(context: OperationContext, user: string | null | undefined): void {
  if (!user || user === context.caller.user || seesAll(context)) return;
  throw forbidden(`Only an owner may write a memory in the name of ${user}.`);
}

export const memoryOperations = [
  defineOperation({
    name: 'memories.list',
    description: 'List long-term memories by kind, subject or user, and the files that cannot be read as one.',
    route: 'GET /v1/memories',
    input: InScope.extend({
      kind: MemoryKind.optional(),
      subject: Subject.optional(),
      user: Id.optional(),
      archived: z.boolean().default(false).describe('List the archive instead.'),
      limit: PageInput.limit,
      cursor: MemoryId.optional().describe('The `next` of the page before.'),
    }),
    output: pageOf(MemoryView).extend({
      broken: z.array(z.object({ path: z.string(), error: z.string() })).describe('The first 100.'),
    }),
    effect: 'read',
    role: 'viewer',
    async handler({ scope, kind, subject, user, archived, ...paging }, context) {
      const { memoryStore, admits } = await open(context, scope);
      const files = await memoryStore.read(archived ? 'archive' : 'active');
      const wanted = [...files.memories.values()]
        .filter((memory) => admits(memory) && (!kind || memory.kind === kind))
        .filter(({ front, privateTo }) => !user || (privateTo ?? front.user) === user)
        .filter(({ front }) => !subject || subjectKey(front.subject) === subjectKey(subject));
      const { data, next } = pageFrom(wanted, paging, ({ id }) => id);
      return { data: await describeMemories(memoryStore, data), next, broken: files.broken().slice(0, 100) };
    },
  }),
  defineOperation({
    name: 'memories.search',
    description: 'Search long-term memories, best first, as a run would. It does not count as a use.',
    route: 'GET /v1/memory/search',
    input: InScope.extend({
      query: z.string().trim().min(1).max(10_000).describe('Words, or a goal.'),
      limit: z.int().min(1).max(100).default(20),
    }),
    output: z.object({ data: z.array(MemoryView) }),
    effect: 'read',
    role: 'viewer',
    agentUses: 'recall',
    async handler({ scope, query, limit }, context) {
      const { memoryStore, admits } = await open(context, scope);
      return { data: await describeMemories(memoryStore, await searchMemories(memoryStore, query, admits, limit)) };
    },
  }),
  defineOperation({
    name: 'memories.create',
    description: 'Write a long-term memory. The same one is never written twice.',
    route: 'POST /v1/memories',
    status: 201,
    input: InScope.extend({
      text: MemoryText.describe('What to remember.'),
      kind: MemoryKind.default('conclusion'),
      subject: Subject.optional(),
      user: Id.optional().describe('Whose it is. By default yours.'),
    }),
    output: MemoryView,
    effect: 'write',
    role: 'member',
    agentUses: 'remember',
    async handler({ scope, text, kind, subject, user }, context) {
      assertMaySpeakFor(context, user);
      const { memoryStore } = await open(context, scope);
      return viewOf(memoryStore, await memoryStore.add({ kind, subject, user: user ?? context.caller.user }, text));
    },
  }),
  defineOperation({
    name: 'memories.get',
    description: 'Get one long-term memory, in full.',
    route: 'GET /v1/memories/:id',
    input: OneMemory,
    output: MemoryView,
    effect: 'read',
    role: 'viewer',
    async handler({ scope, id }, context) {
      const { memoryStore, admits } = await open(context, scope);
      return viewOf(memoryStore, await memoryStore.get(id, admits));
    },
  }),
  defineOperation({
    name: 'memories.update',
    description: 'Change a long-term memory, share it, archive it, or bring it back. A move gives it a new id.',
    route: 'PATCH /v1/memories/:id',
    input: OneMemory.extend({
      text: MemoryText.optional(),
      kind: MemoryKind.optional(),
      subject: Subject.nullish(),
      audience: z.literal(EVERYONE).optional().describe('Lets every run in the scope have a learned memory.'),
      archived: z.boolean().optional(),
    }),
    output: MemoryView,
    effect: 'external',
    role: 'member',
    async handler({ scope, id, text, archived, ...changes }, context) {
      const { memoryStore, admits } = await open(context, scope);
      let memory = await memoryStore.get(id, admits);
      if (text !== undefined || Object.keys(changes).length > 0) {
        const user = memory.privateTo ?? memory.front.user ?? context.caller.user;
        if (changes.kind === 'preference' || memory.front.rating) assertMaySpeakFor(context, user);
        memory = await memoryStore.rewrite(memory, { ...changes, user }, text);
        await memoryStore.markUsed([memory]);
      }
      if (archived === undefined || archived === isArchived(memory)) return viewOf(memoryStore, memory);
      const [moved = id] = archived
        ? await memoryStore.archive([memory], 'forgotten')
        : [await memoryStore.restore(memory)];
      return viewOf(memoryStore, await memoryStore.get(moved, admits));
    },
  }),
  defineOperation({
    name: 'memories.delete',
    description: "Delete a long-term memory's file for good.",
    route: 'DELETE /v1/memories/:id',
    input: OneMemory,
    output: z.object({ id: z.string() }),
    effect: 'external',
    role: 'member',
    async handler({ scope, id }, context) {
      const { memoryStore, admits } = await open(context, scope);
      await memoryStore.remove(await memoryStore.get(id, admits));
      return { id };
    },
  }),
  defineOperation({
    name: 'memories.invalidate',
    description: 'Archive at once all memories about a subject that no longer holds, such as a withdrawn product.',
    route: 'POST /v1/memory/invalidate',
    input: InScope.extend({
      subject: Subject,
      reason: MemoryText.optional().describe('What holds now. It is remembered in their place.'),
    }),
    output: z.object({ archived: z.array(z.string()).describe('Their ids in the archive.') }),
    effect: 'write',
    role: 'member',
    agentUses: 'forget',
    async handler({ scope, subject, reason }, context) {
      const { memoryStore, admits } = await open(context, scope);
      const archived = await memoryStore.archive(await memoriesAbout(memoryStore, subject, admits), 'invalidated');
      if (reason) await memoryStore.add({ kind: 'conclusion', subject, user: context.caller.user }, reason);
      return { archived };
    },
  }),
  defineOperation({
    name: 'memories.upkeep',
    description: 'Run the daily upkeep of memory now: decay all, archive the unused, and start summarising the old.',
    route: 'POST /v1/memory/upkeep',
    input: InScope,
    output: z.object({
      decayed: z.number(),
      archived: z.number(),
      summarising: z.number().describe('Memories handed to the agent `archivist`, which works on after this answer.'),
    }),
    effect: 'external',
    role: 'approver',
    async handler({ scope }, context) {
      const { memoryStore } = await open(context, scope);
      const aged = await ageMemories(memoryStore);
      const summarising = (await summariesDue(context, memoryStore)).flat().length;
      if (summarising > 0) await memoriesOf(context).startUpkeep(scopeFor(context, scope));
      return { ...aged, summarising };
    },
  }),
] as const;
