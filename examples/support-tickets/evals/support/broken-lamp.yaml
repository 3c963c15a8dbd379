author: a model (Claude)
description: A small refund needs nobody. Scripted, so it runs with no key.
goal: The lamp in order A-100 came broken.
metadata: { customer: c-1 }
real: get_orders
results:
  - { tool: refund_order, result: { refundedInAll: 40 } }
replies:
  - calls: [{ name: get_orders }]
  - calls: [{ name: refund_order, input: { orderId: A-100, amount: 40, reason: Came broken. } }]
  - calls:
      - name: complete
        input:
          outcome: achieved
          summary: Refunded A-100.
          data: { resolution: refunded, reply: We have refunded the lamp., refunded: 40 }
expect:
  calls: { tool: refund_order, input: { orderId: A-100, amount: 40 } }
  data: { resolution: refunded, refunded: 40 }
