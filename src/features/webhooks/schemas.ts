import { z } from 'zod';
import type { RunEvent } from '../../core/run/events.ts';
import { hasEnded, type RunSetup } from '../../core/run/run.ts';

export const WebhookEvent = z.enum([
  'approval.requested',
  'question.asked',
  'alert.raised',
  'run.paused',
  'run.completed',
  'run.failed',
  'run.cancelled',
]);
export type WebhookEvent = z.infer<typeof WebhookEvent>;

export const Webhook = z.object({
  id: z.string(),
  url: z.string(),
  events: z.array(WebhookEvent),
  description: z.string(),
  enabled: z.boolean(),
  scope: z.string().nullable().describe('The only scope that it hears of, or null for every run.'),
  user: z.string().describe('It hears only of runs that this user may see.'),
  createdAt: z.string(),
});
export type Webhook = z.infer<typeof Webhook>;

export const Delivery = z.object({
  id: z.string().describe('The webhook-id header, which is the same on every attempt.'),
  webhookId: z.string(),
  runId: z.string(),
  type: WebhookEvent,
  status: z.enum(['pending', 'delivered', 'failed']),
  attempts: z.number(),
  responseStatus: z.number().nullable().describe('The HTTP status of the latest answer.'),
  error: z.string().nullable().describe('Why the latest attempt failed.'),
  createdAt: z.string(),
  updatedAt: z.string(),
});
export type Delivery = z.infer<typeof Delivery>;

export interface DeliveryActivities {
  /** Makes one attempt, and fails where another is due. */
  postDelivery(id: string): Promise<void>;
}

/** The webhook event for a journal event, if any. An unattended run's approvals are denied at once, so have none. */
export function webhookEventOf({ type, data }: RunEvent, { trial, unattended }: RunSetup): WebhookEvent | undefined {
  if (trial) return undefined;
  if (type === 'alert.raised' || type === 'question.asked' || (type === 'approval.requested' && !unattended))
    return type;
  if (type === 'tool.waiting' && data.reason === 'answer') return 'question.asked';
  if (type === 'run.status' && (data.status === 'paused' || hasEnded(data.status))) return `run.${data.status}`;
  return undefined;
}
