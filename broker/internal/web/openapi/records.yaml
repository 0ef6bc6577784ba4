paths:
  /api/v1/topics/{topic}/records:
    get:
      operationId: readRecords
      summary: Read a page of records
      description: With none of offset, time and cursor, it has the newest. A record must pass every filter.
      parameters:
        - &topic {$ref: '#/components/parameters/topic'}
        - &topicId {name: topicId, in: query, schema: {type: string}, description: Refuses a topic that has been created anew}
        - &partition {name: partition, in: query, schema: {type: integer, minimum: 0}, description: One partition; otherwise all}
        - &offset {name: offset, in: query, schema: {type: integer, minimum: 0}}
        - &time {name: time, in: query, schema: {$ref: '#/components/schemas/Time'}}
        - &cursor {name: cursor, in: query, schema: {type: string}, description: An earlier answer's next or previous}
        - &filter {name: filter, in: query, schema: {$ref: '#/components/schemas/Strings'}, description: 'Text, in any case, that the key, the value or a header must hold'}
        - &key {name: key, in: query, schema: {$ref: '#/components/schemas/Strings'}, description: The whole key}
        - &header {name: header, in: query, schema: {$ref: '#/components/schemas/Strings'}, description: NAME or NAME=VALUE}
        - &field {name: field, in: query, schema: {$ref: '#/components/schemas/Strings'}, description: A condition on a field of the value's JSON}
        - &uncommitted {name: uncommitted, in: query, schema: {enum: [show, hide]}, description: The records of open and aborted transactions; only an export hides them by default}
        - {name: direction, in: query, schema: {enum: [forward, backward]}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
        - {name: scan, in: query, schema: {type: integer, minimum: 1}, description: How many records to look at before the page ends}
      responses:
        '200': {description: 'The records, oldest first', content: {application/json: {schema: {$ref: '#/components/schemas/RecordPage'}}}}
  /api/v1/topics/{topic}/tail:
    get:
      operationId: tailRecords
      summary: Follow a topic
      description: With none of offset, time and cursor, it begins at the end.
      parameters: [*topic, *topicId, *partition, *offset, *time, *cursor, *filter, *key, *header, *field, *uncommitted,
        {name: markers, in: query, schema: {type: boolean}, description: Also sends how each transaction ends},
        {name: Last-Event-ID, in: header, schema: {type: string}, description: Resumes a stream with nothing missed}]
      responses:
        '200': {description: 'Server-sent events: records holds an array of Record, markers the ends of transactions, and end an error', content: {text/event-stream: {}}}
  /api/v1/topics/{topic}/export:
    get:
      operationId: exportRecords
      summary: Download whole records, as the lines that klamm produce --json reads
      parameters: [*topic, *topicId, *partition, *offset, *time, *cursor, *filter, *key, *header, *field, *uncommitted,
        {name: records, in: query, schema: {type: string}, description: 'Just these, as PARTITION:OFFSET,...'}]
      responses:
        '200': {description: A record a line, content: {'*/*': {}}}
  /api/v1/topics/{topic}/partitions/{partition}/records/{offset}:
    get:
      operationId: readRecord
      summary: Read one record whole
      parameters: &place [*topic, *topicId, {name: partition, in: path, required: true, schema: {type: integer}}, {name: offset, in: path, required: true, schema: {type: integer}}]
      responses:
        '200': {description: The record, content: {application/json: {schema: {$ref: '#/components/schemas/Record'}}}}
  /api/v1/topics/{topic}/partitions/{partition}/records/{offset}/key:
    get:
      operationId: downloadKey
      summary: Download a record's key
      parameters: *place
      responses: &bytes
        '200': {description: The stored bytes, content: {application/octet-stream: {}}}
  /api/v1/topics/{topic}/partitions/{partition}/records/{offset}/value:
    get: {operationId: downloadValue, summary: Download a record's value, parameters: *place, responses: *bytes}
components:
  schemas:
    RecordPage:
      type: object
      required: [records, topicId, scanned, remaining, hidden, next, more, previous, earlier]
      properties:
        records: {type: array, items: {$ref: '#/components/schemas/Record'}}
        scanned: {type: integer}
        next: {type: string, description: The cursor to go on from}
        more: {type: boolean}
        previous: {type: string, description: The cursor to go back from}
        earlier: {type: boolean}
        topicId: {type: string}
        remaining: {type: integer, description: The offsets that are left in the direction of reading}
        hidden: {type: object, properties: {aborted: {type: integer}, open: {type: integer}}}
        seeking: {type: boolean, description: A search by time has yet to reach that time}
        expired: {type: integer, description: The offsets that were deleted before they could be read}
        gaps: {type: array, items: {type: string}, description: 'The partitions that are left out, and why'}
    Record:
      type: object
      required: [partition, offset, timestamp, key, value, headers]
      properties:
        partition: {type: integer}
        offset: {type: integer}
        timestamp: {type: integer}
        transactional: {type: boolean}
        transaction: {enum: [committed, aborted, open]}
        producerId: {type: string, description: Given with a transaction}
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
