name: read_media_file
class: C1
resources:
  - {kind: path, from: /path}

# The rest is as the server lists it. The gateway hides a tool that differs.
title: Read Media File
description: >-
  Read a file and return it as a base64-encoded content block with its MIME type. Image and audio files are
  returned as image/audio content; any other file type is returned as an embedded resource. Only works
  within allowed directories.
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
  properties:
    content:
      type: array
      items:
        anyOf:
          - type: object
            properties:
              type: {type: string, enum: [image, audio]}
              data: {type: string}
              mimeType: {type: string}
            required: [type, data, mimeType]
            additionalProperties: false
          - type: object
            properties:
              type: {type: string, const: resource}
              resource:
                type: object
                properties: {uri: {type: string}, mimeType: {type: string}, blob: {type: string}}
                required: [uri, blob]
                additionalProperties: false
            required: [type, resource]
            additionalProperties: false
  required: [content]
  additionalProperties: false
