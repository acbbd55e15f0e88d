name: pay
class: C3
inputSchema:
  type: object
  required: [order, amount]
  properties:
    order: {type: string}
    amount: {type: number}
    notify: {type: boolean, default: true}
resources:
  - {type: Order, from: /order}
derive: {account: {from: resource.account, into: /account}}
cost: {usd: /amount}
