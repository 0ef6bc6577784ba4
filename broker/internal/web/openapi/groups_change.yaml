paths:
  /api/v1/groups/{group}/offsets:
    post:
      operationId: resetOffsets
      summary: Reset a group's offsets
      description: 409 while the group has members, unless it is a dry run.
      parameters: [$ref: '#/components/parameters/group', $ref: '#/components/parameters/name']
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/OffsetReset'}}}}
      responses:
        '200': {description: 'What moved, or would', content: {application/json: {schema: {$ref: '#/components/schemas/MovedOffsets'}}}}
  /api/v1/groups/{group}/members/{member}:
    delete:
      operationId: evictMember
      summary: Evict a member; one that is alive joins again
      parameters: [$ref: '#/components/parameters/group', $ref: '#/components/parameters/name', {name: member, in: path, required: true, schema: {type: string}}]
      responses:
        '200': {description: It is evicted, content: {application/json: {schema: {type: object, properties: {member: {type: string}}}}}}
components:
  schemas:
    OffsetReset:
      type: object
      description: Has either to or offsets.
      properties:
        topic: {type: string, description: "Without it, all of the group's"}
        partitions: {$ref: '#/components/schemas/Integers', description: 'Without it, all'}
        to: {enum: [earliest, latest, offset, time]}
        offset: {type: integer, minimum: 0, description: It is kept within the log}
        time: {$ref: '#/components/schemas/Time'}
        offsets:
          $ref: '#/components/schemas/OffsetMoves'
          description: Those of a dry run, to store exactly. 409 if a from has changed since, or an offset has left its log
        create: {type: boolean, description: 'Create the group if there is none, which is otherwise 404'}
        dryRun: {type: boolean}
    MovedOffsets:
      type: object
      required: [topic, members, offsets]
      properties:
        topic: {type: string}
        members: {type: integer}
        offsets: {$ref: '#/components/schemas/OffsetMoves'}
    OffsetMoves:
      type: array
      items:
        type: object
        required: [topic, partition, offset]
        properties:
          topic: {type: string}
          partition: {type: integer}
          from: {type: [integer, 'null'], description: Null where the group had no offset}
          offset: {type: integer}
          start: {type: integer, description: 'With end, the log as it was when the answer was given'}
          end: {type: integer}
