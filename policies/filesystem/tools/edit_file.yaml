name: edit_file
class: C4
resources:
  - {kind: path, from: /path}
sensitive: [/edits]
waive: [unbounded_strings]
output: {max_bytes: 262144}

# The rest is as the server lists it. The gateway hides a tool that differs.
title: Edit File
description: >-
  Make line-based edits to a text file. Each edit replaces exact line sequences with new content. Returns a
  git-style diff showing the changes made. Only works within allowed directories.
inputSchema:
  $schema: "http://json-schema.org/draft-07/schema#"
  type: object
  properties:
    path: {type: string}
    edits:
      type: array
      items:
        type: object
        properties:
          oldText: {type: string, description: Text to search for - must match exactly}
          newText: {type: string, description: Text to replace with}
        required: [oldText, newText]
    dryRun: {default: false, description: Preview changes using git-style diff format, type: boolean}
  required: [path, edits]
annotations: {readOnlyHint: false, idempotentHint: false, destructiveHint: true, openWorldHint: false}
execution: {taskSupport: forbidden}
outputSchema:
  $schema: "http://json-schema.org/draft-07/schema#"
  type: object
  properties: {content: {type: string}}
  required: [content]
  additionalProperties: false
