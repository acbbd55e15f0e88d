name: read_file
class: C1
resources:
  - {kind: path, from: /path}
output: {max_bytes: 262144}

# The rest is as the server lists it. The gateway hides a tool that differs.
title: "Read File (Deprecated)"
description: "Read the complete contents of a file as text. DEPRECATED: Use read_text_file instead."
inputSchema:
  $schema: "http://json-schema.org/draft-07/schema#"
  type: object
  properties:
    path: {type: string}
    tail: {description: "If provided, returns only the last N lines of the file", type: number}
    head: {description: "If provided, returns only the first N lines of the file", type: number}
  required: [path]
annotations: {readOnlyHint: true, openWorldHint: false}
execution: {taskSupport: forbidden}
outputSchema:
  $schema: "http://json-schema.org/draft-07/schema#"
  type: object
  properties: {content: {type: string}}
  required: [content]
  additionalProperties: false
