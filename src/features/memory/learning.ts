import { cancellationSignal } from '@temporalio/activity';
import { z } from 'zod';
import type { Core } from '../../core/core.ts';
import type { EventReader } from '../../core/journal/events.ts';
import type { Reaction } from '../../core/journal/outbox.ts';
import { asideRequest, finishedText, parseAnswer } from '../../core/model/aside.ts';
import { tagged } from '../../core/model/briefing.ts';
import { spendingCheck } from '../../core/operations/spending-check.ts';
import type { RunEvent } from '../../core/run/events.ts';
import { RetryLater } from '../../core/run/lease.ts';
import { hasEnded } from '../../core/run/run.ts';
import type { RunState } from '../../core/run/state.ts';
import { bullets, clip, oneLine, paragraphs } from '../../core/run/text.ts';
import { builtInPrompt } from '../../core/workspace/packaged.ts';
import { audienceOf } from './audience.ts';
import { type Clue, createClueFinder, isComplaint, learnsFrom } from './clues.ts';
import { isForRun, type Memory } from './file.ts';
import { type Memories, memoriesOf } from './memories.ts';
import { type MemoryActivities, MemoryKind } from './schemas.ts';
import { searchMemories } from './search.ts';

const MOST_LESSONS = 3;
/** In bytes, so that a short sentence in Chinese passes and a stray word in English does not. */
const SHORTEST_LESSON = 16;
const LONGEST_LESSON = 2000;

const Lessons = z.strictObject({
  memories: z.array(z.strictObject({ kind: MemoryKind, subject: z.string(), text: z.string() })),
});

type OneRun = Pick<RunState, 'id' | 'setup'>;

/** Keeps what a person said of a run, word for word, unless the run has no lasting memory. */
export async function keepRemark(
  memories: Memories,
  { id, setup }: OneRun,
  { user, rating, text }: { user: string; rating: 'good' | 'bad'; text: string },
): Promise<Memory | undefined> {
  if (setup.trial || setup.agent.memory === false) return undefined;
  const memoryStore = await memories.of(setup);
  const origin = { source: id, audience: audienceOf(setup) };
  return memoryStore.add({ kind: 'lesson', user, ...origin, rating, goal: oneLine(setup.goal, 1000) }, text);
}

/** The clues in the work that ended at `seq`. Work before an earlier ending, or a fork, was already examined. */
async function cluesUpTo(events: EventReader, runId: string, seq: number): Promise<Clue[]> {
  let after = 0;
  for await (const event of events.scan(runId, { types: ['run.status', 'run.forked'], through: seq - 1 })) {
    if (event.type === 'run.forked' || hasEnded(event.data.status)) after = event.seq;
  }
  const finder = createClueFinder();
  const types = ['message.received', 'approval.decided', 'tool.started', 'tool.finished'] as const;
  for await (const event of events.scan(runId, { types: [...types], after, through: seq })) finder.add(event);
  return finder.clues;
}

const isComplaintMessage = (event: RunEvent): event is RunEvent<'message.received'> =>
  event.type === 'message.received' && event.data.by.kind === 'person' && isComplaint(event.data.text);

export function learningReactions(
  core: Core,
  startReflection: (input: { runId: string; seq: number }) => Promise<void>,
): Reaction[] {
  const keepComplaint: Reaction = {
    name: 'remember a complaint',
    wants: (event, { setup }) => learnsFrom(setup) && isComplaintMessage(event),
    async react(event, run) {
      if (!isComplaintMessage(event)) return;
      await keepRemark(memoriesOf(core), run, { user: event.data.by.name, rating: 'bad', text: event.data.text });
    },
  };
  const reflectAtEnd: Reaction = {
    name: 'start a reflection',
    wants: ({ type, data }, { setup }) =>
      type === 'run.status' && hasEnded(data.status) && learnsFrom(setup) && !setup.script,
    async react({ seq }, { id: runId }) {
      if ((await cluesUpTo(core.store.events, runId, seq)).length > 0) await startReflection({ runId, seq });
    },
  };
  return [keepComplaint, reflectAtEnd];
}

export function createReflection(core: Core): Pick<MemoryActivities, 'reflect' | 'keepLessons'> {
  const { store, models } = core;
  const memories = memoriesOf(core);
  const checkSpending = spendingCheck(core);

  const reflect: MemoryActivities['reflect'] = async ({ runId, seq }) => {
    const state = await store.journal.read(runId);
    if (await checkSpending(state)) return null;
    const { setup, statusInfo } = state;
    const clues = (await cluesUpTo(store.events, runId, seq)).map(({ text }) => text);
    const known = await searchMemories(await memories.of(setup), clues.join('\n'), isForRun(setup), 10);
    const material = paragraphs(
      tagged('goal', clip(setup.goal, 4000)),
      tagged('events', bullets(clues)),
      tagged('result', clip(statusInfo.result?.summary ?? statusInfo.error?.message ?? '', 4000)),
      known.length > 0 && tagged('already_known', bullets(known.map(({ text }) => oneLine(text, 500)))),
    );
    const model = models.resolve(memories.settings.model);
    const aside = { model, instructions: builtInPrompt('memory/reflection'), material, schema: Lessons };
    const answer = await models.call(await asideRequest(models, aside), { signal: cancellationSignal() });

    const { fault, usage } = answer;
    if (fault && usage.usd === 0) throw new RetryLater(fault.message);
    // The cost is the run's. Only its usage changes: it is not woken, and its model never sees the answer.
    const answerSeq = await store.journal.update(runId, (tx) => {
      tx.emit('model.consulted', { purpose: 'memory', text: finishedText(answer), model, usage });
      return tx.state.seq;
    });
    if (fault) throw new RetryLater(fault.message);
    return answerSeq;
  };

  const keepLessons: MemoryActivities['keepLessons'] = async ({ runId, seq, answerSeq }) => {
    const { setup } = await store.journal.read(runId);
    const [answer] = await store.events.page(runId, { after: answerSeq - 1, types: ['model.consulted'], limit: 1 });
    const lessons = parseAnswer(Lessons, answer?.data.text ?? '')?.memories ?? [];
    const speakers = new Set((await cluesUpTo(store.events, runId, seq)).flatMap(({ speaker }) => speaker ?? []));
    const [speaker] = speakers.size === 1 ? speakers : [];
    const memoryStore = await memories.of(setup);
    const origin = { user: speaker ?? setup.user, source: runId, audience: audienceOf(setup) };

    for (const { kind, subject, text } of lessons.slice(0, MOST_LESSONS)) {
      if (Buffer.byteLength(text.trim()) < SHORTEST_LESSON || text.length > LONGEST_LESSON) continue;
      // A preference belongs to the person who stated it, so it needs exactly one speaker.
      if (kind === 'preference' && !speaker) continue;
      // A preference of someone else, such as an approver, would reach none of their runs, so it is kept as a lesson.
      const keptAs = kind === 'preference' && speaker !== setup.user ? 'lesson' : kind;
      await memoryStore.add({ kind: keptAs, subject: oneLine(subject) || null, ...origin }, text);
    }
  };

  return { reflect, keepLessons };
}
