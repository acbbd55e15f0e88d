name: create_directory
class: C3
tier: T2
resources:
  - {kind: path, from: /path}
undo: Remove the directory.

# The rest is as the server lists it. The gateway hides a tool that differs.
title: Create Directory
description: >-
  Create a new directory or ensure a directory exists. Can create multiple nested directories in one
  operation. If the directory already exists, this operation will succeed silently. Perfect for setting up
  directory structures for projects or ensuring required paths exist. Only works within allowed
  directories.
inputSchema:
  $schema: "http://json-schema.org/draft-07/schema#"
  type: object
  properties: {path: {type: string}}
  required: [path]
annotations: {readOnlyHint: false, idempotentHint: true, destructiveHint: false, openWorldHint: false}
execution: {taskSupport: forbidden}
outputSchema:
  $schema: "http://json-schema.org/draft-07/schema#"
  type: object
  properties: {content: {type: string}}
  required: [content]
  additionalProperties: false
