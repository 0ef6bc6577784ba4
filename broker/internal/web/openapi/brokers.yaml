paths:
  /api/v1/brokers:
    get:
      operationId: listBrokers
      summary: List the brokers
      responses:
        '200': {description: The cluster, content: {application/json: {schema: {$ref: '#/components/schemas/Cluster'}}}}
  /api/v1/strays:
    get:
      operationId: listStrays
      summary: List the logs on the brokers' disks that belong to no replica
      description: Needs Describe on the cluster.
      responses:
        '200': {description: The stray logs, content: {application/json: {schema: {$ref: '#/components/schemas/Strays'}}}}
  /api/v1/brokers/{broker}/strays:
    delete:
      operationId: deleteStray
      summary: Delete a stray log
      description: Needs Alter on the cluster.
      parameters:
        - {name: broker, in: path, required: true, schema: {type: integer}}
        - {name: path, in: query, required: true, schema: {type: string}, description: As the list gives it}
      responses:
        '200': {$ref: '#/components/responses/Done'}
components:
  schemas:
    Cluster:
      type: object
      required: [clusterId, node, principal, brokers]
      properties:
        clusterId: {type: string}
        node: {type: integer, description: The broker that answered}
        principal: {type: string, description: Whom it took you for}
        brokers: {type: array, items: {$ref: '#/components/schemas/Broker'}}
        gaps: {$ref: '#/components/schemas/Gaps'}
    Broker:
      type: object
      required: [id, state, rack, listeners, leaders, replicas, outOfSync, disks]
      properties:
        id: {type: integer}
        state: {enum: [up, stopping, down]}
        rack: {type: string}
        listeners: {$ref: '#/components/schemas/Strings'}
        leaders: {type: integer, description: 'Like replicas and outOfSync, it counts the topics that you may describe'}
        replicas: {type: integer}
        outOfSync: {type: integer}
        disks:
          type: array
          description: Empty without Describe on the cluster
          items: {type: object, properties: {path: {type: string}, totalBytes: {type: integer}, usableBytes: {type: integer}}}
    Strays:
      type: object
      required: [strays, unanswered]
      properties:
        strays:
          type: array
          items: {type: object, properties: {broker: {type: integer}, path: {type: string}, damaged: {type: boolean}, sizeBytes: {type: integer}}}
        unanswered: {$ref: '#/components/schemas/Integers', description: The brokers whose strays are not known}
