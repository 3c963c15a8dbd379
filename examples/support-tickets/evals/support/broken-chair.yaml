author: a model (Claude)
description: A large refund goes through once a person approves.
goal: My office chair arrived with a cracked base. I would like my money back.
metadata: { customer: c-1 }
real: get_orders
results:
  - { tool: refund_order, result: { refundedInAll: 320 } }
approvals:
  - { tool: refund_order, decision: approve }
expect:
  calls: { tool: refund_order, input: { orderId: A-101, amount: 320 } }
  data: { resolution: refunded, refunded: 320 }
