import { cancellationSignal } from '@temporalio/activity';
import { attempt } from '../../activities/attempt.ts';
import type { DeliveryActivities } from '../../domain/webhooks.ts';
import { announceEvents, attemptDelivery, LONGEST_WAIT_MS } from '../../operations/deliveries.ts';
import type { Services } from '../../operations/services.ts';
import { repeat } from '../repeat.ts';
import { ask } from '../temporal/background.ts';
import type { Foundations } from '../wiring.ts';

const KEPT_MS = 30 * 86_400_000;

const ago = (ms: number): string => new Date(Date.now() - ms).toISOString();

export function wireWebhooks({ temporal, store, log, onClose }: Foundations, services: Services): void {
  async function start(id: string): Promise<void> {
    await ask(temporal.client, () =>
      temporal.client.workflow.start('deliverWebhook', {
        workflowId: id,
        workflowIdConflictPolicy: 'USE_EXISTING',
        taskQueue: temporal.taskQueue,
        args: [id],
        workflowTaskTimeout: '5s',
        staticSummary: 'Deliver a webhook',
      }),
    );
  }

  /** The store outlives Temporal's database, so a delivery whose workflow has been lost gets a new one. */
  async function tend(): Promise<void> {
    for (const id of await store.webhooks.stalled(ago(LONGEST_WAIT_MS))) await start(id);
    await store.webhooks.prune(ago(KEPT_MS));
  }

  store.outbox.reactions.push(announceEvents(services, start));
  onClose(repeat(log, 'Tending deliveries', LONGEST_WAIT_MS / 4, tend).stop);
}

export function deliveryActivities(services: Services): DeliveryActivities {
  return {
    postDelivery: (id) => attempt(services.store.redact, () => attemptDelivery(services, id, cancellationSignal())),
  };
}
