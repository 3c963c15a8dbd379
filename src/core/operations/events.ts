import { Readable } from 'node:stream';
import { z } from 'zod';
import { followRun } from '../journal/follow.ts';
import { RunEvent } from '../run/events.ts';
import { assertVisible } from './access.ts';
import { Download, defineOperation, EventStream, Id } from './operation.ts';
import { pageOf, toPage } from './paging.ts';
import { OneRun } from './runs.ts';

const After = z
  .int()
  .min(0)
  .max(2 ** 31 - 1)
  .default(0)
  .describe('The seq to start after.');

export const eventOperations = [
  defineOperation({
    name: 'runs.events',
    description: "Read a run's journal: every reply, call, result and decision, in order.",
    route: 'GET /v1/runs/:id/events',
    input: OneRun.extend({ after: After, limit: z.int().min(1).max(1000).default(200) }),
    output: pageOf(RunEvent),
    effect: 'read',
    role: 'viewer',
    async handler({ id, after, limit }, context) {
      await assertVisible(context, id);
      return toPage(await context.store.events.page(id, { after, limit: limit + 1 }), limit, ({ seq }) => String(seq));
    },
  }),
  defineOperation({
    name: 'runs.stream',
    description: "Follow a run's events live, as server-sent events, until it ends. Last-Event-ID resumes it.",
    route: 'GET /v1/runs/:id/stream',
    input: OneRun.extend({ after: After }),
    output: EventStream,
    effect: 'read',
    role: 'viewer',
    agentUses: 'runs.events',
    async handler({ id, after }, context) {
      await assertVisible(context, id);
      return followRun(context.store, id, after, context.signal);
    },
  }),
  defineOperation({
    name: 'runs.attachment',
    description: 'Download what a tool.finished event points to: a long result whole, an image or a PDF.',
    route: 'GET /v1/runs/:id/attachment',
    input: OneRun.extend({ name: Id }),
    output: Download,
    effect: 'read',
    role: 'viewer',
    async handler({ id, name }, context) {
      await assertVisible(context, id);
      const bytes = await context.store.attachments.get(id, name);
      return { name, mediaType: 'application/octet-stream', body: Readable.from(bytes) };
    },
  }),
] as const;
