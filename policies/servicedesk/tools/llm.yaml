# The agent's runtime asks before each request to the model, with its estimate, and reports what it cost.
name: llm
title: Ask the model
description: One request to the language model. It is here to be counted, and is not offered to the agent.
class: C0
estimate: [usd]
