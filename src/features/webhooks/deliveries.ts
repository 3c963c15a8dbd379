import type { Core } from '../../core/core.ts';
import type { Reaction } from '../../core/journal/outbox.ts';
import { viewOf } from '../../core/operations/access.ts';
import { type Caller, reachesScope } from '../../core/run/actor.ts';
import type { RunEvent } from '../../core/run/events.ts';
import { stringifyJson } from '../../core/run/json.ts';
import { RetryLater } from '../../core/run/lease.ts';
import { ifProblem } from '../../core/run/problem.ts';
import { hashOf } from '../../core/workspace/hashes.ts';
import { post, type Receipt } from './post.ts';
import { webhookQueries } from './queries.ts';
import { type Webhook, type WebhookEvent, webhookEventOf } from './schemas.ts';
import { webhookAddressFilter } from './settings.ts';

/** With the waits below, about three days. */
const MOST_ATTEMPTS = 80;
export const LONGEST_WAIT_MS = 3_600_000;
const GONE = 410;

/** The rights of the webhook's user, if the webhook is enabled and that user may currently see the scope's runs. */
async function listenerOf({ rightsOf }: Core, webhook: Webhook, scope: string | null): Promise<Caller | undefined> {
  const caller = await rightsOf(webhook.user).catch(ifProblem);
  return caller && webhook.enabled && reachesScope(caller, scope) ? caller : undefined;
}

async function bodyOf(
  core: Core & { caller: Caller },
  runId: string,
  type: WebhookEvent,
  event: RunEvent,
): Promise<string | undefined> {
  const { store } = core;
  const found = await store.runs.find(runId);
  if (!found) return undefined;
  const data: Record<string, unknown> = { run: viewOf(core, found) };
  if (event.type === 'approval.requested') data.approval = await store.approvals.find(event.data.id);
  if (event.type === 'tool.waiting' || event.type === 'question.asked') data.question = event.data.question;
  if (event.type === 'alert.raised') data.alert = event.data;
  if (event.type === 'run.status') {
    // The run may have been resumed since, so the body uses the status in the event.
    const { by: _, ...statusInfo } = event.data;
    data.run = viewOf(core, { ...found, ...statusInfo });
  }
  return stringifyJson({ type, timestamp: event.at, data });
}

/** Deterministic for an event and a webhook, so a repeated reaction adds no duplicate. Ids sort by time. */
function deliveryId(webhookId: string, runId: string, { at, seq }: RunEvent): string {
  return `msg_${at.replace(/\D/g, '')}${hashOf(`${webhookId} ${runId} ${seq}`).slice(0, 16)}`;
}

/** Stores a delivery for each webhook that wants an event, and calls `start` to begin its workflow. */
export function announceEvents(core: Core, start: (deliveryId: string) => Promise<void>): Reaction {
  const webhooks = webhookQueries(core.store);
  return {
    name: 'announce to webhooks',
    wants: (event, { setup }) => webhookEventOf(event, setup) !== undefined,
    async react(event, { id: runId, setup }) {
      const type = webhookEventOf(event, setup) as WebhookEvent;
      for (const webhook of await webhooks.list({ scope: setup.scope })) {
        const subscribed = webhook.events.includes(type) && webhook.createdAt <= event.at;
        const caller = subscribed && (await listenerOf(core, webhook, setup.scope));
        if (!caller) continue;
        const body = await bodyOf({ ...core, caller }, runId, type, event);
        if (body === undefined) return;
        const id = deliveryId(webhook.id, runId, event);
        await webhooks.enqueue({ id, webhookId: webhook.id, runId, type, createdAt: event.at }, body);
        await start(id);
      }
    },
  };
}

const WITHDRAWN: Receipt = {
  responseStatus: null,
  error: 'The webhook is off, or its user may no longer see the run.',
  refused: true,
};

/** Makes one attempt at a delivery. Throws `RetryLater` where another is due. */
export async function attemptDelivery(core: Core, id: string, signal: AbortSignal): Promise<void> {
  const { store } = core;
  const delivery = await webhookQueries(store).owed(id);
  const target = delivery && (await webhookQueries(store).find(delivery.webhookId));
  const run = delivery && (await store.runs.head(delivery.runId));
  if (!delivery?.body || !target || !run) return;

  const { webhook, secret } = target;
  const message = { id, url: webhook.url, secret, body: delivery.body };
  const receipt = (await listenerOf(core, webhook, run.scope))
    ? await post(webhookAddressFilter(core), message, signal)
    : WITHDRAWN;
  const { responseStatus, error, refused, retryAfterMs = 0 } = receipt;
  const attempts = delivery.attempts + 1;
  const hopeless = refused || responseStatus === GONE || attempts >= MOST_ATTEMPTS;
  const failure = hopeless ? 'failed' : 'pending';
  await webhookQueries(store).record(id, { status: error ? failure : 'delivered', attempts, responseStatus, error });

  const current = responseStatus === GONE && (await webhookQueries(store).find(webhook.id))?.webhook;
  if (current && current.url === webhook.url) await webhookQueries(store).update({ ...current, enabled: false });
  if (!error || hopeless) return;
  const backoffMs = 1000 * 2 ** (attempts - 1) * (1 + Math.random() / 4);
  throw new RetryLater(error, { delayMs: Math.round(Math.min(Math.max(backoffMs, retryAfterMs), LONGEST_WAIT_MS)) });
}
