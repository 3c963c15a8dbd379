import { cancellationSignal } from '@temporalio/activity';
import type { Core } from '../../core/core.ts';
import type { Contributions, Feature } from '../../core/feature.ts';
import { startOnce } from '../../core/temporal/client.ts';
import { migration } from './004-webhooks.ts';
import { announceEvents, attemptDelivery, LONGEST_WAIT_MS } from './deliveries.ts';
import { webhookOperations } from './operations.ts';
import { webhookQueries } from './queries.ts';
import type { DeliveryActivities } from './schemas.ts';
import { SETTINGS } from './settings.ts';

export { pendingDeliveries } from './queries.ts';

const KEPT_MS = 30 * 86_400_000;

const ago = (ms: number): string => new Date(Date.now() - ms).toISOString();

function setup(core: Core): Contributions {
  const queries = webhookQueries(core.store);
  const start = (id: string): Promise<void> =>
    startOnce(core.temporal, 'deliverWebhook', id, { workflowId: id, staticSummary: 'Deliver a webhook' });
  const activities: DeliveryActivities = { postDelivery: (id) => attemptDelivery(core, id, cancellationSignal()) };

  /** The store outlives Temporal's database, so a delivery whose workflow has been lost gets a new one. */
  async function tend(): Promise<void> {
    for (const id of await queries.stalled(ago(LONGEST_WAIT_MS))) await start(id);
    await queries.prune(ago(KEPT_MS));
  }

  return {
    reactions: [announceEvents(core, start)],
    activities,
    jobs: [{ name: 'Tending deliveries', everyMs: LONGEST_WAIT_MS / 4, run: tend }],
    hooks: { actsFor: queries.hasAnyOf },
  };
}

export const webhooks = {
  operations: webhookOperations,
  settings: SETTINGS,
  migrations: { '004-webhooks': migration },
  setup,
} satisfies Feature;
