paths:
  /api/v1/topics/{topic}/records:
    post:
      operationId: produce
      summary: Produce a record, with acks=all
      parameters: [$ref: '#/components/parameters/topic']
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/NewRecord'}}}}
      responses:
        '200': {description: Where it is stored, content: {application/json: {schema: {$ref: '#/components/schemas/StoredRecord'}}}}
components:
  schemas:
    NewRecord:
      type: object
      properties:
        key: {type: [string, 'null']}
        value: {type: [string, 'null']}
        headers: {type: array, items: {type: object, properties: {key: {type: string}, value: {type: [string, 'null']}}}}
        partition: {type: [integer, 'null'], description: 'Without it, a key goes where Kafka''s producer would put it'}
        encoding: {enum: [text, hex], default: text, description: 'Of the key, the value and the headers'' values'}
    StoredRecord:
      type: object
      required: [partition, offset]
      properties: {partition: {type: integer}, offset: {type: integer}}
