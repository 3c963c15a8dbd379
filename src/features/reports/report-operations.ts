import { z } from 'zod';
import { assertVisible, getRun } from '../../core/operations/access.ts';
import { defineOperation } from '../../core/operations/operation.ts';
import { OneRun } from '../../core/operations/runs.ts';
import { actorOf } from '../../core/run/actor.ts';
import { Run } from '../../core/run/run.ts';
import { keepRemark, memoriesOf } from '../memory/index.ts';
import { readReport } from './read-report.ts';
import { Feedback, Report } from './report.ts';

export const reportOperations = [
  defineOperation({
    name: 'runs.report',
    description:
      "Get a run's report: its decision path, plan against what happened, guards, failed and wasted calls, confidence, cost and feedback.",
    route: 'GET /v1/runs/:id/report',
    input: OneRun,
    output: Report.extend({ treeUsage: Run.shape.treeUsage }),
    effect: 'read',
    role: 'viewer',
    async handler({ id }, context) {
      const { seq, treeUsage } = await getRun(context, id);
      return { ...(await readReport(context.store.events, id, seq)), treeUsage };
    },
  }),
  defineOperation({
    name: 'runs.feedback',
    description: "Rate a run. A bad rating's comment becomes a memory, word for word.",
    route: 'POST /v1/runs/:id/feedback',
    input: OneRun.extend({ rating: Feedback.shape.rating, comment: z.string().max(20_000).optional() }),
    output: Feedback.extend({ memoryId: z.string().nullable().describe('The memory that holds the comment.') }),
    effect: 'external',
    role: 'member',
    humanOnly: 'Ratings decide what is remembered and which version of an agent is kept.',
    async handler({ id, rating, comment }, context) {
      await assertVisible(context, id);
      const { journal, redact } = context.store;
      const given = { rating, comment: comment?.trim() ? redact(comment) : undefined, by: actorOf(context.caller) };
      const requestId = context.receipt?.id;
      const [run, at] = await journal.update(id, (tx) => {
        const earlier = requestId && tx.state.requests.get(requestId);
        if (!earlier) tx.emit('feedback.given', { ...given, requestId });
        return [tx.state, earlier || tx.state.updatedAt] as const;
      });
      const memory = given.comment
        ? await keepRemark(memoriesOf(context), run, { user: context.caller.user, rating, text: given.comment })
        : undefined;
      return { ...given, at, memoryId: memory?.id ?? null };
    },
  }),
] as const;
