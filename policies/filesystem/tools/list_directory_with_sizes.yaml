name: list_directory_with_sizes
class: C1
resources:
  - {kind: path, from: /path}
output: {max_bytes: 262144}

# The rest is as the server lists it. The gateway hides a tool that differs.
title: List Directory with Sizes
description: >-
  Get a detailed listing of all files and directories in a specified path, including sizes. Results clearly
  distinguish between files and directories with [FILE] and [DIR] prefixes. This tool is useful for
  understanding directory structure and finding specific files within a directory. Only works within
  allowed directories.
inputSchema:
  $schema: "http://json-schema.org/draft-07/schema#"
  type: object
  properties:
    path: {type: string}
    sortBy: {default: name, description: Sort entries by name or size, type: string, enum: [name, size]}
  required: [path]
annotations: {readOnlyHint: true, openWorldHint: false}
execution: {taskSupport: forbidden}
outputSchema:
  $schema: "http://json-schema.org/draft-07/schema#"
  type: object
  properties: {content: {type: string}}
  required: [content]
  additionalProperties: false
