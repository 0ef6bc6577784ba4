paths:
  /api/v1/topics:
    get:
      operationId: listTopics
      summary: List the topics that you may describe
      responses:
        '200': {description: 'The topics, without partitions and settings', content: {application/json: {schema: {$ref: '#/components/schemas/Topics'}}}}
    post:
      operationId: createTopic
      summary: Create a topic
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/NewTopic'}}}}
      responses:
        '201': {description: The new topic, content: {application/json: {schema: {type: object, properties: {name: {type: string}, id: {type: string}}}}}}
  /api/v1/topics/{topic}:
    get:
      operationId: describeTopic
      summary: Describe a topic
      parameters: [$ref: '#/components/parameters/topic']
      responses:
        '200': {description: The topic, content: {application/json: {schema: {$ref: '#/components/schemas/Topic'}}}}
    delete:
      operationId: deleteTopic
      summary: Delete a topic that is not internal
      parameters: [$ref: '#/components/parameters/topic']
      responses:
        '200': {description: It is deleted, content: {application/json: {schema: {type: object, properties: {name: {type: string}}}}}}
components:
  schemas:
    NewTopic:
      type: object
      required: [name]
      properties:
        name: {type: string}
        partitions: {type: integer}
        replicas: {type: integer}
        settings: {type: object, additionalProperties: {type: string}}
    Topics:
      type: object
      required: [topics]
      properties:
        topics: {type: array, items: {$ref: '#/components/schemas/Topic'}}
        gaps: {$ref: '#/components/schemas/Gaps'}
    Topic:
      type: object
      required: [name, id, internal, partitionCount, replicas, underReplicated, offline, records, produceRate, sizeBytes]
      properties:
        name: {type: string}
        id: {type: string}
        internal: {type: boolean}
        partitionCount: {type: integer}
        replicas: {type: integer}
        underReplicated: {type: integer}
        offline: {type: integer}
        records: {type: integer, description: The offsets held}
        produceRate: {type: number, description: Records a second}
        sizeBytes: {type: [integer, 'null'], description: Null without Describe on the cluster}
        partitions: {type: array, items: {$ref: '#/components/schemas/Partition'}}
        settings: {type: array, items: {$ref: '#/components/schemas/Setting'}, description: Absent without DescribeConfigs on the topic}
    Partition:
      type: object
      description: A figure is null if the leader did not give it, or you may not know it.
      required: [partition, leader, replicas, isr, start, end, segments, sizeBytes]
      properties:
        partition: {type: integer}
        leader: {type: integer, description: -1 for none}
        replicas: {$ref: '#/components/schemas/Integers'}
        isr: {$ref: '#/components/schemas/Integers'}
        start: {type: [integer, 'null']}
        end: {type: [integer, 'null']}
        segments: {type: [integer, 'null']}
        sizeBytes: {type: [integer, 'null']}
    Setting:
      type: object
      required: [name, value, own]
      properties:
        name: {type: string}
        value: {type: [string, 'null']}
        own: {type: boolean, description: 'The topic sets it, and does not inherit it'}
