name: search_files
class: C1
resources:
  - {kind: path, from: /path}
output: {max_bytes: 262144}

# The rest is as the server lists it. The gateway hides a tool that differs.
title: Search Files
description: >-
  Recursively search for files and directories matching a pattern. The patterns should be glob-style
  patterns that match paths relative to the working directory. Use pattern like '*.ext' to match files in
  current directory, and '**/*.ext' to match files in all subdirectories. Returns full paths to all
  matching items. Great for finding files when you don't know their exact location. Only searches within
  allowed directories.
inputSchema:
  $schema: "http://json-schema.org/draft-07/schema#"
  type: object
  properties:
    path: {type: string}
    pattern: {type: string}
    excludePatterns: {default: [], type: array, items: {type: string}}
  required: [path, pattern]
annotations: {readOnlyHint: true, openWorldHint: false}
execution: {taskSupport: forbidden}
outputSchema:
  $schema: "http://json-schema.org/draft-07/schema#"
  type: object
  properties: {content: {type: string}}
  required: [content]
  additionalProperties: false
