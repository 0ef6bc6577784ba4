paths:
  /api/v1/topics/{topic}/records:
    get:
      operationId: readRecords
      summary: Read a page of records
      description: With none of offset, time and cursor, it has the newest.
      parameters:
        - $ref: '#/components/parameters/topic'
        - &partition {name: partition, in: query, schema: {type: integer, minimum: 0}, description: One partition; otherwise all}
        - &offset {name: offset, in: query, schema: {type: integer, minimum: 0}}
        - &time {name: time, in: query, schema: {$ref: '#/components/schemas/Time'}}
        - &cursor {name: cursor, in: query, schema: {type: string}, description: An earlier answer's next}
        - &filter {name: filter, in: query, schema: {type: string}, description: 'Text, in any case, that the key, the value or a header must hold'}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
      responses:
        '200': {description: 'The records, oldest first', content: {application/json: {schema: {$ref: '#/components/schemas/RecordPage'}}}}
  /api/v1/topics/{topic}/tail:
    get:
      operationId: tailRecords
      summary: Follow a topic
      description: With none of offset, time and cursor, it begins at the end.
      parameters:
        - $ref: '#/components/parameters/topic'
        - *partition
        - *offset
        - *time
        - *cursor
        - *filter
        - {name: Last-Event-ID, in: header, schema: {type: string}, description: Resumes a stream with nothing missed}
      responses:
        '200': {description: 'Server-sent events: records holds an array of Record, and end an error', content: {text/event-stream: {}}}
components:
  schemas:
    RecordPage:
      type: object
      required: [records, scanned, next, more]
      properties:
        records: {type: array, items: {$ref: '#/components/schemas/Record'}}
        scanned: {type: integer}
        next: {type: string, description: The cursor to go on from}
        more: {type: boolean}
    Record:
      type: object
      required: [partition, offset, timestamp, key, value, headers]
      properties:
        partition: {type: integer}
        offset: {type: integer}
        timestamp: {type: integer}
        transactional: {type: boolean}
        key: {$ref: '#/components/schemas/Bytes'}
        value: {$ref: '#/components/schemas/Bytes'}
        headers: {type: array, items: {type: object, properties: {key: {$ref: '#/components/schemas/Bytes'}, value: {$ref: '#/components/schemas/Bytes'}}}}
        hiddenHeaders: {type: integer, description: Those past the first 100}
    Bytes:
      type: [object, 'null']
      required: [format, text, size]
      properties:
        format: {enum: [json, text, hex]}
        text: {type: string}
        size: {type: integer, description: 'Of the whole, in bytes'}
        truncated: {type: boolean}
        schema:
          type: object
          properties: {subject: {type: string}, version: {type: integer}, id: {type: integer}, type: {enum: [AVRO, PROTOBUF, JSON]}}
        decoded: {$ref: '#/components/schemas/Bytes', description: The JSON that the schema makes of the bytes}
        decodeError: {type: string}
