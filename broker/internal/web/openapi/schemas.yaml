paths:
  /api/v1/schemas/diff:
    get:
      operationId: diffSchemas
      summary: Compare two versions of a subject
      parameters:
        - {name: subject, in: query, required: true, schema: {type: string}}
        - {name: from, in: query, required: true, schema: {type: integer, minimum: 1}}
        - {name: to, in: query, required: true, schema: {type: integer, minimum: 1}}
      responses:
        '200': {description: A unified diff, content: {application/json: {schema: {type: object, properties: {diff: {type: string}}}}}}
