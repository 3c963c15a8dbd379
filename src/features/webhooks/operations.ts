import { z } from 'zod';
import type { PageQuery } from '../../core/journal/pages.ts';
import { destinationOf } from '../../core/network/addresses.ts';
import { WebAddress } from '../../core/network/request.ts';
import { Scope, scopeFor } from '../../core/operations/access.ts';
import { requestIdOf, requestSecretOf } from '../../core/operations/idempotency.ts';
import { defineOperation, Id, type OperationContext } from '../../core/operations/operation.ts';
import { PageInput, pageFrom, pageOf, readPage } from '../../core/operations/paging.ts';
import { type Caller, hasRole, reachesScope } from '../../core/run/actor.ts';
import { conflict, notFound, Problem } from '../../core/run/problem.ts';
import { newSecret, post } from './post.ts';
import { type StoredWebhook, webhookQueries } from './queries.ts';
import { Delivery, Webhook, WebhookEvent } from './schemas.ts';
import { webhookAddressFilter } from './settings.ts';

/** Per user. Every webhook adds a little work to the end of each run. */
const MOST_WEBHOOKS = 100;

const Settings = z.strictObject({
  url: WebAddress.describe('Where to post.'),
  events: z.array(WebhookEvent).min(1).max(50).describe('What to post. By default, everything.'),
  description: z.string().max(1000).describe('What it is for.'),
  enabled: z.boolean().describe('Whether anything is posted.'),
});

const WithSecret = Webhook.extend({
  secret: z
    .string()
    .nullable()
    .describe('The signing secret, shown only now. An agent gets none: see webhooks.rotate.'),
});

const ById = z.strictObject({ id: Id.describe("The webhook's id.") });

/** Its address may itself be a secret, so a webhook is seen only by its user and by owners. */
function isVisible(caller: Caller, { user, scope }: Webhook): boolean {
  return reachesScope(caller, scope) && (caller.user === user || hasRole(caller, 'owner'));
}

async function getWebhook({ store, caller }: OperationContext, id: string): Promise<StoredWebhook> {
  const found = await webhookQueries(store).find(id);
  if (!found || !isVisible(caller, found.webhook)) throw notFound('webhook', id);
  return found;
}

/** What an agent is told goes into a journal and to a model, so it gets no secret. */
function withSecret({ agent }: Caller, { webhook, secret }: StoredWebhook): z.infer<typeof WithSecret> {
  return { ...webhook, secret: agent ? null : secret };
}

async function screenUrl(context: OperationContext, url: string): Promise<void> {
  await webhookAddressFilter(context)
    .screen(destinationOf(new URL(url)))
    .catch((error) => {
      throw error instanceof Problem ? new Problem(error.code, `url: ${error.message}`, { hint: error.hint }) : error;
    });
}

export const webhookOperations = [
  defineOperation({
    name: 'webhooks.create',
    description: 'Have approvals, questions, alerts and the endings of runs posted to an address, signed, from now on.',
    route: 'POST /v1/webhooks',
    status: 201,
    input: Settings.partial({ events: true, description: true, enabled: true }).extend({
      scope: Scope.optional().describe("Post only about this scope's runs."),
    }),
    output: WithSecret,
    effect: 'external',
    role: 'member',
    async handler({ url, events = WebhookEvent.options, description = '', enabled = true, scope }, context) {
      const { store, caller } = context;
      const owned = { scope: scopeFor(context, scope), user: caller.user, createdAt: new Date().toISOString() };
      await screenUrl(context, url);
      if ((await webhookQueries(store).list()).filter(({ user }) => user === caller.user).length >= MOST_WEBHOOKS) {
        throw conflict('too_many_webhooks', `A user can have ${MOST_WEBHOOKS} webhooks. Delete one first.`);
      }
      const webhook = { id: requestIdOf(context), url, events, description, enabled, ...owned };
      const secret = newSecret(requestSecretOf(context));
      await webhookQueries(store).create(webhook, secret);
      return withSecret(caller, { webhook, secret });
    },
    async recall(_, context) {
      const id = requestIdOf(context);
      return (
        (await webhookQueries(context.store).find(id)) && withSecret(context.caller, await getWebhook(context, id))
      );
    },
  }),
  defineOperation({
    name: 'webhooks.list',
    description: "List your webhooks. An owner sees everyone's.",
    route: 'GET /v1/webhooks',
    input: z.strictObject(PageInput),
    output: pageOf(Webhook),
    effect: 'read',
    role: 'member',
    async handler(page, { store, caller }) {
      const visible = (await webhookQueries(store).list()).filter((webhook) => isVisible(caller, webhook));
      return pageFrom(visible, page, ({ id }) => id);
    },
  }),
  defineOperation({
    name: 'webhooks.get',
    description: 'Get one webhook, without its secret.',
    route: 'GET /v1/webhooks/:id',
    input: ById,
    output: Webhook,
    effect: 'read',
    role: 'member',
    handler: async ({ id }, context) => (await getWebhook(context, id)).webhook,
  }),
  defineOperation({
    name: 'webhooks.update',
    description: "Change a webhook's address, events or description, or turn it off or on.",
    route: 'PATCH /v1/webhooks/:id',
    input: Settings.partial().extend(ById.shape),
    output: Webhook,
    effect: 'external',
    role: 'member',
    async handler({ id, ...changes }, context) {
      const webhook = { ...(await getWebhook(context, id)).webhook, ...changes };
      if (changes.url) await screenUrl(context, changes.url);
      await webhookQueries(context.store).update(webhook);
      return webhook;
    },
  }),
  defineOperation({
    name: 'webhooks.delete',
    description: 'Delete a webhook, with the deliveries that it is still owed.',
    route: 'DELETE /v1/webhooks/:id',
    input: ById,
    output: Webhook,
    effect: 'external',
    role: 'member',
    async handler({ id }, context) {
      const { webhook } = await getWebhook(context, id);
      await webhookQueries(context.store).remove(id);
      return webhook;
    },
  }),
  defineOperation({
    name: 'webhooks.rotate',
    description: 'Give a webhook a new signing secret, and show it once. The old one stops being used at once.',
    route: 'POST /v1/webhooks/:id/rotate',
    input: ById,
    output: WithSecret,
    effect: 'external',
    role: 'member',
    humanOnly: 'A secret that an agent saw would be in its journal.',
    async handler({ id }, context) {
      const { webhook } = await getWebhook(context, id);
      const secret = newSecret(requestSecretOf(context));
      await webhookQueries(context.store).update(webhook, secret);
      return { ...webhook, secret };
    },
    async recall({ id }, context) {
      const { webhook, secret } = await getWebhook(context, id);
      return secret === newSecret(requestSecretOf(context)) ? { ...webhook, secret } : undefined;
    },
  }),
  defineOperation({
    name: 'webhooks.test',
    description: 'Post one signed message of the type webhook.test, and report how the receiver answered.',
    route: 'POST /v1/webhooks/:id/test',
    input: ById,
    output: Delivery.pick({ responseStatus: true, error: true }),
    effect: 'external',
    role: 'member',
    async handler({ id }, context) {
      const { webhook, secret } = await getWebhook(context, id);
      const body = JSON.stringify({ type: 'webhook.test', timestamp: new Date().toISOString(), data: {} });
      const message = { id: `msg_${requestIdOf(context)}`, url: webhook.url, secret, body };
      const { responseStatus, error } = await post(webhookAddressFilter(context), message, context.signal);
      return { responseStatus, error };
    },
  }),
  defineOperation({
    name: 'webhooks.deliveries',
    description: "List a webhook's deliveries of the last 30 days, newest first, with how each went.",
    route: 'GET /v1/webhooks/:id/deliveries',
    input: ById.extend(PageInput),
    output: pageOf(Delivery),
    effect: 'read',
    role: 'member',
    async handler({ id, limit, cursor }, context) {
      await getWebhook(context, id);
      const query = (rows: PageQuery) => webhookQueries(context.store).deliveries(id, rows);
      return readPage({ limit, cursor }, query, (delivery) => delivery.id);
    },
  }),
] as const;
