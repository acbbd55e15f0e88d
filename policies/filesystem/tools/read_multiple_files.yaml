name: read_multiple_files
class: C1
resources:
  - {kind: path, from: /paths}
output: {max_bytes: 262144}

# The rest is as the server lists it. The gateway hides a tool that differs.
title: Read Multiple Files
description: >-
  Read the contents of multiple files simultaneously. This is more efficient than reading files one by one
  when you need to analyze or compare multiple files. Each file's content is returned with its path as a
  reference. Failed reads for individual files won't stop the entire operation. Only works within allowed
  directories.
inputSchema:
  $schema: "http://json-schema.org/draft-07/schema#"
  type: object
  properties:
    paths:
      minItems: 1
      type: array
      items: {type: string}
      description: >-
        Array of file paths to read. Each path must be a string pointing to a valid file within allowed
        directories.
  required: [paths]
annotations: {readOnlyHint: true, openWorldHint: false}
execution: {taskSupport: forbidden}
outputSchema:
  $schema: "http://json-schema.org/draft-07/schema#"
  type: object
  properties: {content: {type: string}}
  required: [content]
  additionalProperties: false
