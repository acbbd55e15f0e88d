name: send_report
title: Send a report
description: Send a report with whatever fields its author chose.
class: C5
tier: T3
tier_reason: One analyst reads it first.
inputSchema:
  type: object
  additionalProperties: true
  properties:
    usd: {type: number, default: 0}
    secret: {type: string}
cost: {usd: /usd}
sensitive: [/secret]
