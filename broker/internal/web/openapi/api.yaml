# The files of this directory are merged into the one document at /api/v1/openapi.json. Each holds
# the paths and the schemas of one area, and may refer to the others'. This one has what all share.
# Every operation gets the Error below as its default response. Parameters go in operations, not in paths.
openapi: 3.1.0
info:
  title: Klamm
  version: v1
  description: >-
    The HTTP API of a Klamm broker. Any broker answers for the whole cluster, with the rights of whoever has logged in.
    An unknown field in a request's body is an error; later releases may add fields to answers.
    The schema registry, below /registry, has Confluent's API and is not described here.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers: [{url: ../.., description: The broker that served this document}]
security: [{}, {password: []}, {token: []}, {certificate: []}]
paths:
  /api/v1/openapi.json:
    get:
      operationId: describeApi
      summary: Get this document
      responses:
        '200': {description: The document, content: {application/json: {schema: {type: object}}}}
components:
  securitySchemes:
    password: {type: http, scheme: basic, description: A user of SASL/PLAIN or SCRAM}
    token: {type: http, scheme: bearer, description: A token for SASL/OAUTHBEARER}
    certificate: {type: mutualTLS, description: Where the listener has ssl.client.auth=required}
  parameters:
    topic: {name: topic, in: path, required: true, schema: {type: string}}
    group: {name: group, in: path, required: true, schema: {type: string}}
    name:
      name: name
      in: query
      description: 'For a name that a path cannot hold (empty, ".", ".." or "/"), put "-" in the path and the name here'
      schema: {type: string}
  responses:
    Done: {description: It is done, content: {application/json: {schema: {type: object, properties: {}}}}}
    Error:
      description: >-
        400 for a bad request, 401 without a login, 403 without a right, 404 for what does not exist, 409 for a conflict,
        413 for too large a body, 503 when a broker cannot be reached, and 504 when a wait runs out
      content: {application/json: {schema: {type: object, required: [error], properties: {error: {type: string}}}}}
  schemas:
    Gaps: {type: array, items: {type: string}, description: What is missing from the answer because a broker was silent}
    Integers: {type: array, items: {type: integer}}
    Strings: {type: array, items: {type: string}}
    Time: {type: string, description: 'RFC 3339, or milliseconds since 1970'}
