paths:
  /api/v1/groups/{group}/offsets:
    post:
      operationId: resetOffsets
      summary: Reset a group's offsets
      description: 409 while the group has members, unless it is a dry run.
      parameters: [$ref: '#/components/parameters/group']
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/OffsetReset'}}}}
      responses:
        '200': {description: 'What moved, or would', content: {application/json: {schema: {$ref: '#/components/schemas/MovedOffsets'}}}}
  /api/v1/groups/{group}/members/{member}:
    delete:
      operationId: evictMember
      summary: Evict a member; one that is alive joins again
      parameters: [$ref: '#/components/parameters/group', {name: member, in: path, required: true, schema: {type: string}}]
      responses:
        '200': {description: It is evicted, content: {application/json: {schema: {type: object, properties: {member: {type: string}}}}}}
components:
  schemas:
    OffsetReset:
      type: object
      required: [topic, to]
      properties:
        topic: {type: string}
        partitions: {$ref: '#/components/schemas/Integers', description: 'Without it, all'}
        to: {enum: [earliest, latest, offset, time]}
        offset: {type: integer, minimum: 0, description: It is kept within the log}
        time: {$ref: '#/components/schemas/Time'}
        dryRun: {type: boolean}
    MovedOffsets:
      type: object
      required: [topic, members, offsets]
      properties:
        topic: {type: string}
        members: {type: integer}
        offsets:
          type: array
          items:
            type: object
            required: [partition, from, offset, end]
            properties:
              partition: {type: integer}
              from: {type: [integer, 'null'], description: Null where the group had no offset}
              offset: {type: integer}
              end: {type: integer}
