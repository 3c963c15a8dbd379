import { proxyActivities } from '@temporalio/workflow';
import type { DeliveryActivities } from './schemas.ts';

// The activity chooses each wait, and when to give up.
const { postDelivery } = proxyActivities<DeliveryActivities>({ startToCloseTimeout: '1m', heartbeatTimeout: '5s' });

/** Retries one delivery until it is settled. Temporal sees only its id, never the address, body or secret. */
export async function deliverWebhook(id: string): Promise<void> {
  await postDelivery(id);
}
