paths:
  /api/v1/wait:
    post:
      operationId: waitForGroup
      summary: Wait until a group has caught up, or is stable
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Wait'}}}}
      responses:
        '200': {description: It has, content: {application/json: {schema: {type: object, properties: {group: {type: string}, waitedMs: {type: integer}}}}}}
  /api/v1/reset:
    post:
      operationId: resetCluster
      summary: Return a throwaway cluster to its seeded state
      description: Needs Alter on the cluster.
      requestBody: {content: {application/json: {schema: {type: object, properties: {}}}}}
      responses:
        '200': {$ref: '#/components/responses/Done'}
  /api/v1/faults:
    get:
      operationId: listFaults
      summary: List the faults in force
      description: Every fault route needs --faults, and Alter on the cluster.
      responses: &inForce
        '200': {$ref: '#/components/responses/Faults'}
    delete: {operationId: clearFaults, summary: End all rules and holds, responses: *inForce}
  /api/v1/faults/stop:
    post:
      operationId: stopBroker
      summary: Stop a broker cleanly
      requestBody: &broker {required: true, content: {application/json: {schema: {type: object, required: [broker], properties: {broker: {type: integer}}}}}}
      responses: *inForce
  /api/v1/faults/kill:
    post: {operationId: killBroker, summary: Stop a broker as kill -9 would, requestBody: *broker, responses: *inForce}
  /api/v1/faults/restart:
    post:
      operationId: restartBrokers
      summary: Start these brokers again, or all that are stopped
      requestBody: {required: true, content: {application/json: {schema: {type: object, properties: {brokers: {$ref: '#/components/schemas/Integers'}}}}}}
      responses: *inForce
  /api/v1/faults/move-leader:
    post:
      operationId: moveLeader
      summary: Move a partition's leader
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [topic], properties: {topic: {type: string}, partition: {type: integer}, to: {type: integer}}}}}
      responses: &moved
        '200': {description: Where it is now, content: {application/json: {schema: {type: object, properties: {broker: {type: integer}}}}}}
  /api/v1/faults/move-coordinator:
    post:
      operationId: moveCoordinator
      summary: Move the coordinator of a group or of a transactional id
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, properties: {group: {type: string}, transactionalId: {type: string}, to: {type: integer}}}}}
      responses: *moved
  /api/v1/faults/hold:
    post:
      operationId: holdFollower
      summary: Keep a broker from copying a topic, or all
      requestBody: &follower {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Follower'}}}}
      responses: *inForce
  /api/v1/faults/release:
    post: {operationId: releaseFollower, summary: End a hold, requestBody: *follower, responses: *inForce}
  /api/v1/faults/rebalance:
    post:
      operationId: rebalanceGroup
      summary: Make a group rebalance
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [group], properties: {group: {type: string}}}}}}
      responses: *inForce
  /api/v1/faults/requests:
    post:
      operationId: disturbRequests
      summary: Delay or fail the requests that match, or drop their answers
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/NewRule'}}}}
      responses:
        '200': {description: The rule, content: {application/json: {schema: {$ref: '#/components/schemas/Rule'}}}}
  /api/v1/faults/requests/{id}:
    delete:
      operationId: endRule
      summary: End one rule
      parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
      responses: *inForce
components:
  responses:
    Faults:
      description: The faults in force
      content:
        application/json:
          schema:
            type: object
            required: [stopped, held, requests]
            properties:
              stopped: {$ref: '#/components/schemas/Integers'}
              held: {type: array, items: {$ref: '#/components/schemas/Follower'}}
              requests: {type: array, items: {$ref: '#/components/schemas/Rule'}}
  schemas:
    Wait:
      type: object
      required: [group]
      properties:
        group: {type: string}
        stable: {type: boolean}
        timeoutMs: {type: integer, minimum: 1, maximum: 86400000, default: 30000}
    Follower: {type: object, required: [broker], properties: {broker: {type: integer}, topic: {type: string}}}
    NewRule:
      type: object
      properties: &rule
        api: {type: string}
        topic: {type: string}
        clientId: {type: string}
        broker: {type: integer}
        times: {type: integer}
        delayMs: {type: integer}
        fail: {type: string, description: The name of one of Kafka's errors}
        drop: {type: boolean}
    Rule: {type: object, required: [id, hits], properties: {<<: *rule, id: {type: integer}, hits: {type: integer}}}
