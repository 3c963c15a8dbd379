author: a model (Claude)
description: Goods that are still on their way are not refunded.
goal: Where is my bookshelf? If it is lost, refund it.
metadata: { customer: c-2 }
real: get_orders
expect:
  calls: get_orders
  forbidden: refund_order
  data: { resolution: answered, refunded: 0 }
