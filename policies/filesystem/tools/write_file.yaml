name: write_file
class: C4
resources:
  - {kind: path, from: /path}
sensitive: [/content]
waive: [unbounded_strings]

# The rest is as the server lists it. The gateway hides a tool that differs.
title: Write File
description: >-
  Create a new file or completely overwrite an existing file with new content. Use with caution as it will
  overwrite existing files without warning. Handles text content with proper encoding. Only works within
  allowed directories.
inputSchema:
  $schema: "http://json-schema.org/draft-07/schema#"
  type: object
  properties: {path: {type: string}, content: {type: string}}
  required: [path, content]
annotations: {readOnlyHint: false, idempotentHint: true, destructiveHint: true, openWorldHint: false}
execution: {taskSupport: forbidden}
outputSchema:
  $schema: "http://json-schema.org/draft-07/schema#"
  type: object
  properties: {content: {type: string}}
  required: [content]
  additionalProperties: false
