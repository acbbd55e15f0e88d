name: list_allowed_directories
class: C1

# The rest is as the server lists it. The gateway hides a tool that differs.
title: List Allowed Directories
description: >-
  Returns the list of directories that this server is allowed to access. Subdirectories within these
  allowed directories are also accessible. Use this to understand which directories and their nested paths
  are available before trying to access files.
inputSchema:
  $schema: "http://json-schema.org/draft-07/schema#"
  type: object
  properties: {}
annotations: {readOnlyHint: true, openWorldHint: false}
execution: {taskSupport: forbidden}
outputSchema:
  $schema: "http://json-schema.org/draft-07/schema#"
  type: object
  properties: {content: {type: string}}
  required: [content]
  additionalProperties: false
