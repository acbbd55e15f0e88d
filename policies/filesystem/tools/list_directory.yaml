name: list_directory
class: C1
resources:
  - {kind: path, from: /path}
output: {max_bytes: 262144}

# The rest is as the server lists it. The gateway hides a tool that differs.
title: List Directory
description: >-
  Get a detailed listing of all files and directories in a specified path. Results clearly distinguish
  between files and directories with [FILE] and [DIR] prefixes. This tool is essential for understanding
  directory structure and finding specific files within a directory. Only works within allowed directories.
inputSchema:
  $schema: "http://json-schema.org/draft-07/schema#"
  type: object
  properties: {path: {type: string}}
  required: [path]
annotations: {readOnlyHint: true, openWorldHint: false}
execution: {taskSupport: forbidden}
outputSchema:
  $schema: "http://json-schema.org/draft-07/schema#"
  type: object
  properties: {content: {type: string}}
  required: [content]
  additionalProperties: false
