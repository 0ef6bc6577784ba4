paths:
  /api/v1/events:
    get:
      operationId: listEvents
      summary: List the cluster's recent changes and denials
      description: Needs Alter on the cluster.
      parameters:
        - {name: since, in: query, schema: {$ref: '#/components/schemas/Time'}}
        - {name: until, in: query, schema: {$ref: '#/components/schemas/Time'}}
        - {name: kind, in: query, schema: {type: string}, description: 'Kinds or families of them, with commas between'}
        - {name: resource, in: query, schema: {type: string}, description: 'Such as topic:orders'}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100000, default: 1000}}
      responses:
        '200': {description: 'The newest that match, oldest first', content: {application/json: {schema: {$ref: '#/components/schemas/Events'}}}}
components:
  schemas:
    Events:
      type: object
      required: [events, more, unanswered]
      properties:
        events: {type: array, items: {$ref: '#/components/schemas/Event'}}
        more: {type: boolean, description: Older ones match too}
        unanswered: {type: array, items: {type: object, properties: {node: {type: integer}, error: {type: string}}}}
    Event:
      type: object
      required: [time, node, kind, resource, outcome]
      properties:
        time: {type: string, format: date-time}
        node: {type: integer}
        kind: {type: string}
        resource: {type: string}
        outcome: {type: string}
        principal: {type: string, description: 'Like address, clientId and api, it is absent from what the cluster did by itself'}
        address: {type: string}
        clientId: {type: string}
        api: {type: string}
        details: {type: object, additionalProperties: {type: string}}
        count: {type: integer, description: How many events a summary stands for}
