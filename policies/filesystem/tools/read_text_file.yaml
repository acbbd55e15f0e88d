name: read_text_file
class: C1
resources:
  - {kind: path, from: /path}
output: {max_bytes: 262144}

# The rest is as the server lists it. The gateway hides a tool that differs.
title: Read Text File
description: >-
  Read the complete contents of a file from the file system as text. Handles various text encodings and
  provides detailed error messages if the file cannot be read. Use this tool when you need to examine the
  contents of a single file. Use the 'head' parameter to read only the first N lines of a file, or the
  'tail' parameter to read only the last N lines of a file. Operates on the file as text regardless of
  extension. Only works within allowed directories.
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
