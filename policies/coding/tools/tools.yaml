# `remit hook` turns every tool of Claude Code, Codex and Gemini CLI into one of these five.
- name: shell
  description: Run a shell line.
  class: C3
  tier: T0
  tier_reason: Ordinary work must not interrupt anyone. The policies say what asks.
  workspace: true
  timeout: 1d
  inputSchema:
    type: object
    required: [command, cwd]
    properties:
      command: {type: string}
      cwd: {type: string}
  resources:
    - {kind: shell, from: /command, dir: /cwd, unknown: T2}
    - {kind: path, from: /cwd, as: folder}
  waive: [unbounded_strings, no_output_schema, no_annotations]

- name: read
  description: Read or search files.
  class: C1
  workspace: true
  timeout: 1d
  inputSchema:
    type: object
    required: [paths]
    properties:
      paths: {type: array, items: {type: string}}
      pattern: {type: string}
  resources:
    - {kind: path, from: /paths, as: read, subtree: true}
  waive: [unbounded_strings, no_output_schema, no_annotations]

- name: write
  description: Write or edit files.
  class: C3
  tier: T0
  tier_reason: Editing the project is the agent's job. The policies say what asks.
  workspace: true
  timeout: 1d
  inputSchema:
    type: object
    required: [paths]
    properties:
      paths: {type: array, items: {type: string}}
      content: {type: string}
      edits:
        type: array
        items: {type: object, properties: {old: {type: string}, new: {type: string}, everywhere: {type: boolean}}}
      patch: {type: string}
  resources:
    - {kind: path, from: /paths, as: write, subtree: true}
  waive: [unbounded_strings, no_output_schema, no_annotations]

- name: fetch
  description: Fetch pages, or search the web.
  class: C2
  workspace: true
  timeout: 1d
  inputSchema:
    type: object
    properties:
      urls: {type: array, items: {type: string}}
      service: {enum: [search]}
      query: {type: string}
  resources:
    - {kind: url, from: /urls}
    - {type: Service, from: /service}
  waive: [unbounded_strings, no_output_schema, no_annotations]

- name: other
  description: Use a tool that has no contract of its own.
  class: C3
  tier: T0
  tier_reason: The policies let the agent's bookkeeping through, and ask about everything else.
  timeout: 1d
  inputSchema:
    type: object
    required: [name]
    properties:
      name: {type: string}
      input: {type: object}
  waive: [unbounded_strings, no_output_schema, no_annotations]
