import type { Selectable } from 'kysely';
import type { Store } from '../../core/journal/index.ts';
import type { PageQuery } from '../../core/journal/pages.ts';
import type { Database } from '../../core/journal/schema.ts';
import type { Delivery, Webhook } from './schemas.ts';

export type WebhookTables = {
  webhooks: {
    id: string;
    user_name: string;
    scope: string | null;
    settings: string;
    secret: string;
    created_at: string;
  };
  deliveries: {
    id: string;
    webhook_id: string;
    run_id: string;
    type: Delivery['type'];
    /** Kept until the delivery is settled, so that every attempt sends the same body. */
    body: string | null;
    status: Delivery['status'];
    attempts: number;
    response_status: number | null;
    error: string | null;
    created_at: string;
    updated_at: string;
  };
};

export type StoredWebhook = { webhook: Webhook; secret: string };

type Attempted = Pick<Delivery, 'status' | 'attempts' | 'responseStatus' | 'error'>;

function toWebhook({ id, settings, scope, user_name, created_at }: Selectable<WebhookTables['webhooks']>): Webhook {
  return { id, ...JSON.parse(settings), scope, user: user_name, createdAt: created_at };
}

function settingsOf({ url, events, description, enabled }: Webhook): string {
  return JSON.stringify({ url, events, description, enabled });
}

export function webhookQueries(store: Store) {
  const db = store.db.withTables<WebhookTables>();
  const webhooks = db.selectFrom('webhooks').selectAll();
  const deliveries = db
    .selectFrom('deliveries')
    .select(['id', 'webhook_id as webhookId', 'run_id as runId', 'type', 'status', 'attempts'])
    .select(['response_status as responseStatus', 'error', 'created_at as createdAt', 'updated_at as updatedAt']);

  return {
    hasAnyOf: async (user: string): Promise<boolean> =>
      !!(await webhooks.where('user_name', '=', user).limit(1).executeTakeFirst()),
    /** All of them, or only those that listen to a scope's runs. */
    async list(filter?: { scope: string | null }): Promise<Webhook[]> {
      const query = filter ? webhooks.where((eb) => eb('scope', 'is', null).or('scope', '=', filter.scope)) : webhooks;
      return (await query.execute()).map(toWebhook);
    },
    async find(id: string): Promise<StoredWebhook | undefined> {
      const row = await webhooks.where('id', '=', id).executeTakeFirst();
      return row && { webhook: toWebhook(row), secret: row.secret };
    },
    async create(webhook: Webhook, secret: string): Promise<void> {
      const { id, user, scope, createdAt } = webhook;
      const row = { id, user_name: user, scope, settings: settingsOf(webhook), secret, created_at: createdAt };
      await db.insertInto('webhooks').values(row).execute();
    },
    async update(webhook: Webhook, secret?: string): Promise<void> {
      const changes = { settings: settingsOf(webhook), secret };
      await db.updateTable('webhooks').set(changes).where('id', '=', webhook.id).execute();
    },
    async remove(id: string): Promise<void> {
      await db.deleteFrom('webhooks').where('id', '=', id).execute();
    },
    /** Does nothing where the delivery is there already. */
    async enqueue(
      { id, webhookId, runId, type, createdAt }: Pick<Delivery, 'id' | 'webhookId' | 'runId' | 'type' | 'createdAt'>,
      body: string,
    ): Promise<void> {
      const times = { created_at: createdAt, updated_at: createdAt };
      await db
        .insertInto('deliveries')
        .values({ id, webhook_id: webhookId, run_id: runId, type, body, status: 'pending', attempts: 0, ...times })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    },
    /** The delivery, if it is still pending. */
    owed: (id: string): Promise<(Delivery & { body: string | null }) | undefined> =>
      deliveries.select('body').where('id', '=', id).where('status', '=', 'pending').executeTakeFirst(),
    async record(id: string, { status, attempts, responseStatus, error }: Attempted): Promise<void> {
      const body = status === 'pending' ? undefined : null;
      await db
        .updateTable('deliveries')
        .set({ status, attempts, response_status: responseStatus, error, body, updated_at: new Date().toISOString() })
        .where('id', '=', id)
        .where('status', '=', 'pending')
        .execute();
    },
    /** Newest first. */
    deliveries(webhookId: string, { limit, before }: PageQuery): Promise<Delivery[]> {
      const own = deliveries.where('webhook_id', '=', webhookId);
      return (before ? own.where('id', '<', before) : own).orderBy('id', 'desc').limit(limit).execute();
    },
    /** Pending deliveries that have had no attempt since the given time. */
    async stalled(since: string): Promise<string[]> {
      const rows = await deliveries.where('status', '=', 'pending').where('updated_at', '<', since).execute();
      return rows.map(({ id }) => id);
    },
    /** Forgets deliveries that were settled before the given time. */
    async prune(before: string): Promise<void> {
      const settled = db.deleteFrom('deliveries').where('status', 'in', ['delivered', 'failed']);
      await settled.where('updated_at', '<', before).execute();
    },
  };
}

export async function pendingDeliveries(db: Database): Promise<number> {
  const deliveries = db.withTables<WebhookTables>().selectFrom('deliveries').where('status', '=', 'pending');
  return Number((await deliveries.select(db.fn.countAll().as('total')).executeTakeFirstOrThrow()).total);
}
