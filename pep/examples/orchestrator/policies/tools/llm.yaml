name: llm
description: Ask the language model.
class: C0
inputSchema:
  type: object
  required: [prompt]
  properties:
    prompt: {type: string, maxLength: 10000}
    max_tokens: {type: integer, minimum: 1, maximum: 4000, default: 1000}
# The most that a call can use is held: the answer's limit, and the caller's count of the prompt.
cost: {tokens: /max_tokens}
estimate: [tokens]
sensitive: [/prompt]
