name: move_file
class: C4
resources:
  - {kind: path, from: /source, as: source, subtree: true}
  - {kind: path, from: /destination, as: destination, subtree: true}
undo: Move it back.

# The rest is as the server lists it. The gateway hides a tool that differs.
title: Move File
description: >-
  Move or rename files and directories. Can move files between directories and rename them in a single
  operation. If the destination exists, the operation will fail. Works across different directories and can
  be used for simple renaming within the same directory. Both source and destination must be within allowed
  directories.
inputSchema:
  $schema: "http://json-schema.org/draft-07/schema#"
  type: object
  properties: {source: {type: string}, destination: {type: string}}
  required: [source, destination]
annotations: {readOnlyHint: false, idempotentHint: false, destructiveHint: true, openWorldHint: false}
execution: {taskSupport: forbidden}
outputSchema:
  $schema: "http://json-schema.org/draft-07/schema#"
  type: object
  properties: {content: {type: string}}
  required: [content]
  additionalProperties: false
