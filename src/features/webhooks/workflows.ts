import { proxyActivities } from '@temporalio/workflow';
import type { DeliveryActivities } from './schemas.ts';

// The activity chooses each wait, and when to give up.
const { postDelivery } = proxyActivities<DeliveryActivities>({ startToCloseTimeout: '1m', heartbeatTimeout: '5s' });

/** Sees one delivery through. Only its id is here: the address, the body and the secret stay in the store. */
export async function deliverWebhook(id: string): Promise<void> {
  await postDelivery(id);
}
