import { defineTool, type ToolCall } from 'dogged';
import { z } from 'zod';

const ASK_ABOVE = 100;

// These two stand for your database and your payment provider.
const orders = [
  { id: 'A-100', customer: 'c-1', item: 'Desk lamp', total: 40, status: 'delivered', refunded: 0 },
  { id: 'A-101', customer: 'c-1', item: 'Office chair', total: 320, status: 'delivered', refunded: 0 },
  { id: 'A-102', customer: 'c-2', item: 'Bookshelf', total: 150, status: 'on its way', refunded: 0 },
];
const paidKeys = new Set<string>();

const ordersOf = ({ metadata }: ToolCall) => orders.filter(({ customer }) => customer === metadata.customer);

function orderOf(id: string, call: ToolCall) {
  const order = ordersOf(call).find((each) => each.id === id);
  if (!order) throw new Error(`This customer has no order ${id}.`);
  return order;
}

export const getOrders = defineTool({
  name: 'get_orders',
  description: "List the orders of the ticket's customer.",
  input: z.strictObject({}),
  effect: 'read',
  run: (_, call) => ordersOf(call),
});

export const refundOrder = defineTool({
  name: 'refund_order',
  description: `Refund all or part of an order. More than ${ASK_ABOVE} on one order waits for a person.`,
  input: z.strictObject({ orderId: z.string(), amount: z.number().positive(), reason: z.string() }),
  output: z.object({ refundedInAll: z.number() }),
  examples: [{ orderId: 'A-100', amount: 40, reason: 'Came broken.' }],
  effect: 'external',
  // An external tool would ask every time. This one asks only where `approval` gives a reason.
  preapproved: true,
  idempotent: true,

  precondition({ orderId, amount }, call) {
    const { total, refunded } = orderOf(orderId, call);
    return amount > total - refunded && `Only ${total - refunded} of ${orderId} is left to refund.`;
  },
  // Earlier refunds count, so that a large one cannot be split into small ones.
  approval: ({ orderId, amount }, call) =>
    orderOf(orderId, call).refunded + amount > ASK_ABOVE && `Refunds above ${ASK_ABOVE} need approval.`,
  preview: ({ orderId, amount, reason }, call) =>
    `Refund ${amount} on ${orderId} (${orderOf(orderId, call).item}). Reason: ${reason}`,

  run({ orderId, amount }, call) {
    const order = orderOf(orderId, call);
    // A real provider takes the key, and pays once however often it is sent.
    if (!paidKeys.has(call.idempotencyKey)) order.refunded += amount;
    paidKeys.add(call.idempotencyKey);
    return { refundedInAll: order.refunded };
  },
});
