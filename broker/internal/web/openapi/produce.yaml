paths:
  /api/v1/topics/{topic}/records:
    post:
      operationId: produce
      summary: Produce a record, with acks=all
      parameters: &parameters
        - $ref: '#/components/parameters/topic'
        - {name: Idempotency-Key, in: header, schema: {type: string}, description: 'From a dry run of the same body; the request can then be repeated, and stores nothing twice'}
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/SingleRecord'}}}}
      responses:
        '200': &single {description: What became of it, content: {application/json: {schema: {$ref: '#/components/schemas/ProducedRecord'}}}}
        4XX: *single
        5XX: *single
  /api/v1/topics/{topic}/batches:
    post:
      operationId: produceBatch
      summary: Produce up to 10,000 records
      description: The status is 200 only if all were stored.
      parameters: *parameters
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/NewBatch'}}}}
      responses:
        '200': &batch {description: What became of each, content: {application/json: {schema: {$ref: '#/components/schemas/ProducedBatch'}}}}
        4XX: *batch
        5XX: *batch
components:
  schemas:
    NewRecord:
      type: object
      description: What it leaves out is null, or that of the record that it copies.
      properties: &record
        key: {type: [string, 'null']}
        value: {type: [string, 'null']}
        headers:
          type: array
          items:
            type: object
            properties:
              key: {type: string}
              value: {type: [string, 'null']}
              encoding: &encoding {enum: [text, hex]}
              copy: {type: integer, description: 'The index of a header of the copied record, in place of the other fields'}
        partition: {type: [integer, 'null'], description: 'Without it, a key goes where Kafka''s producer would put it'}
        encoding: {enum: [text, hex], default: text, description: 'Of the key, the value and the headers'' values, unless they have their own'}
        keyEncoding: *encoding
        valueEncoding: *encoding
        keySchema: {$ref: '#/components/schemas/SchemaChoice'}
        valueSchema: {$ref: '#/components/schemas/SchemaChoice'}
        copyOf:
          type: object
          required: [partition, offset]
          properties:
            topic: {type: string}
            partition: {type: integer}
            offset: {type: integer}
            timestamp: {type: integer, description: Refuses another record that has since taken that place}
    SchemaChoice:
      type: object
      description: Encodes the JSON in the key or the value.
      properties:
        subject: {type: string}
        version: {type: integer, description: 'Without it, the latest'}
        message: {type: string, description: For Protobuf}
        original: {type: boolean, description: The schema of the copied record}
    SingleRecord: {type: object, properties: {<<: *record, dryRun: {type: boolean}}}
    NewBatch:
      type: object
      required: [records]
      properties:
        records: {type: array, minItems: 1, maxItems: 10000, items: {$ref: '#/components/schemas/NewRecord'}}
        dryRun: {type: boolean}
    Delivery:
      type: object
      properties: &delivery
        partition: {type: integer}
        offset: {type: integer}
        outcome: {enum: [stored, refused, unknown]}
        error: {type: string}
    ProducedRecord: {type: object, properties: {<<: *delivery, idempotencyKey: {type: string, description: After a dry run}}}
    ProducedBatch:
      type: object
      properties:
        results: {type: array, items: {$ref: '#/components/schemas/Delivery'}}
        idempotencyKey: {type: string, description: After a dry run}
        error: {type: string}
