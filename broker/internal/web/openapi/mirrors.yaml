paths:
  /api/v1/mirrors:
    get:
      operationId: listMirrors
      summary: List the mirrors, with the state and lag of each topic and partition
      description: Needs Describe on the cluster. Topics and groups that you may not describe are left out.
      responses:
        '200': {description: The mirrors, content: {application/json: {schema: {$ref: '#/components/schemas/Mirrors'}}}}
components:
  schemas:
    Mirrors:
      type: object
      required: [mirrors]
      properties:
        mirrors: {type: array, items: {$ref: '#/components/schemas/Mirror'}}
    Mirror:
      type: object
      required: [name, state, from, sourceClusterId, patterns, acls, follower, lagRecords, lagSeconds, topics, leftTopics, leftGroups]
      properties:
        name: {type: string}
        state: {type: string, enum: [copying, promoted]}
        from: {type: string, description: The source's bootstrap servers}
        sourceClusterId: {type: string}
        patterns: {$ref: '#/components/schemas/Strings'}
        since: {type: string, format: date-time}
        acls: {type: boolean}
        follower: {type: integer, description: 'The broker that follows the topics and groups of the source, or -1'}
        lastContact: {type: string, format: date-time}
        trouble: {type: string, description: Why the follower's latest attempt failed}
        lagRecords: {type: [integer, 'null'], description: Offsets that the source had at the last contact and the copy lacks; null if unknown or if it lacked none and the copying has failed since}
        lagSeconds: {type: [integer, 'null'], description: How long ago the copy last had all that the source had; null if unknown}
        topics: {type: array, items: {$ref: '#/components/schemas/MirroredTopic'}}
        leftTopics: {type: array, items: {$ref: '#/components/schemas/LeftOut'}}
        leftGroups: {type: array, items: {$ref: '#/components/schemas/LeftOut'}}
    MirroredTopic:
      type: object
      required: [name, state, lagRecords, lagSeconds, partitions]
      properties:
        name: {type: string}
        state: {type: string, enum: [copying, stopped, promoting, promoted]}
        trouble: {type: string, description: 'Why it has stopped, or does not follow the source in full'}
        lagRecords: {type: [integer, 'null']}
        lagSeconds: {type: [integer, 'null']}
        missed: {type: integer, description: Offsets that the source deleted before they were copied}
        partitions: {type: array, items: {$ref: '#/components/schemas/MirroredPartition'}}
    MirroredPartition:
      type: object
      required: [partition, leader, copied, sourceEnd, lagRecords, lagSeconds]
      properties:
        partition: {type: integer}
        leader: {type: integer}
        copied: {type: [integer, 'null'], description: The offset below which everything is committed here}
        sourceEnd: {type: [integer, 'null']}
        lagRecords: {type: [integer, 'null']}
        lagSeconds: {type: [integer, 'null']}
        lastContact: {type: string, format: date-time}
        trouble: {type: string}
    LeftOut:
      type: object
      required: [name, reason]
      properties:
        name: {type: string}
        reason: {type: string}
