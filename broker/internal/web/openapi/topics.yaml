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
        '200': {description: A dry run has passed, content: &created {application/json: {schema: {$ref: '#/components/schemas/CreatedTopic'}}}}
        '201': {description: The new topic, content: *created}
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
  /api/v1/topics/{topic}/settings:
    get:
      operationId: listSettings
      summary: List a topic's settings, with what they mean
      parameters: [$ref: '#/components/parameters/topic']
      responses:
        '200': {description: The settings, content: {application/json: {schema: {$ref: '#/components/schemas/Settings'}}}}
    post:
      operationId: changeSettings
      summary: Change some of a topic's settings
      parameters: [$ref: '#/components/parameters/topic']
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/SettingsChange'}}}}
      responses:
        '200': {description: The changed settings, content: {application/json: {schema: {$ref: '#/components/schemas/Settings'}}}}
  /api/v1/topics/{topic}/partitions:
    post:
      operationId: addPartitions
      summary: Raise the number of partitions
      parameters: [$ref: '#/components/parameters/topic']
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/PartitionCount'}}}}
      responses:
        '200': {description: It is raised, content: {application/json: {schema: {$ref: '#/components/schemas/PartitionCount'}}}}
  /api/v1/topics/{topic}/empty:
    post:
      operationId: emptyTopic
      summary: Delete the records that a dry run has listed
      parameters: [$ref: '#/components/parameters/topic']
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Emptying'}}}}
      responses:
        '200': {description: 'What is deleted, or would be', content: {application/json: {schema: {$ref: '#/components/schemas/Emptying'}}}}
  /api/v1/topics/{topic}/groups:
    get:
      operationId: listTopicGroups
      summary: List the groups that read a topic
      parameters: [$ref: '#/components/parameters/topic']
      responses:
        '200': {description: The groups, content: {application/json: {schema: {$ref: '#/components/schemas/TopicGroups'}}}}
  /api/v1/topics/{topic}/rates:
    get:
      operationId: topicRates
      summary: Get a topic's recent rates
      parameters: [$ref: '#/components/parameters/topic']
      responses:
        '200': {description: The rates, content: {application/json: {schema: {$ref: '#/components/schemas/Rates'}}}}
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
        dryRun: {type: boolean}
    CreatedTopic:
      type: object
      properties: {name: {type: string}, id: {type: string}, settings: {type: array, items: {$ref: '#/components/schemas/Setting'}}}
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
        mirror: {type: string, description: The mirror that alone may write to the topic}
        partitionCount: {type: integer}
        replicas: {type: integer}
        underReplicated: {type: integer}
        offline: {type: integer}
        unanswered: {type: integer, description: 'The partitions whose leader is silent. While any is that or offline, the sums are null'}
        records: {type: [integer, 'null'], description: The offsets held}
        produceRate: {type: [number, 'null'], description: Records a second}
        sizeBytes: {type: [integer, 'null'], description: Null without Describe on the cluster}
        partitions: {type: array, items: {$ref: '#/components/schemas/Partition'}}
        settings: {type: array, items: {$ref: '#/components/schemas/Setting'}, description: Absent without DescribeConfigs on the topic}
        gaps: {$ref: '#/components/schemas/Gaps'}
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
        meaning: {type: string, description: A time or a size in words}
        doc: {type: string}
        followed: {type: boolean, description: 'A mirror takes it from its source, so it cannot be changed here'}
    Settings:
      type: object
      required: [settings]
      properties:
        settings: {type: array, items: {$ref: '#/components/schemas/Setting'}}
        warnings: {$ref: '#/components/schemas/Strings', description: Which records a change gives up}
    SettingsChange:
      type: object
      required: [settings]
      properties:
        settings: {type: object, additionalProperties: {type: [string, 'null']}, description: A time may be 1d and a size 10 GB; null makes the topic inherit the value}
        dryRun: {type: boolean}
    PartitionCount: {type: object, required: [count], properties: {count: {type: integer, description: The new total}}}
    Emptying:
      type: object
      properties:
        dryRun: {type: boolean}
        topicId: {type: string}
        partitions: {type: array, items: {type: object, properties: {partition: {type: integer}, start: {type: integer}, end: {type: integer}}}}
    TopicGroups:
      type: object
      required: [groups]
      properties:
        groups: {type: array, items: {$ref: '#/components/schemas/Group'}}
        gaps: {$ref: '#/components/schemas/Gaps'}
    Rates:
      type: object
      required: [rates]
      properties:
        rates:
          type: array
          description: Records a second, or null where a broker's part is not known
          items: {type: object, properties: {ageSeconds: {type: number}, produceRate: {type: [number, 'null']}, consumeRate: {type: [number, 'null']}}}
        gaps: {$ref: '#/components/schemas/Gaps'}
