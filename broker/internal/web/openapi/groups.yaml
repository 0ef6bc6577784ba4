paths:
  /api/v1/doctor:
    get:
      operationId: examine
      summary: Get lag, rates and findings
      parameters: [{name: group, in: query, schema: {type: string}, description: Only this group}]
      responses:
        '200': {description: The doctor's report, content: {application/json: {schema: {$ref: '#/components/schemas/Report'}}}}
  /api/v1/groups:
    get:
      operationId: listGroups
      summary: List the groups that you may describe
      responses:
        '200': {description: 'The report, with no partitions', content: {application/json: {schema: {$ref: '#/components/schemas/Report'}}}}
  /api/v1/groups/{group}:
    get:
      operationId: describeGroup
      summary: Describe a group
      parameters: [$ref: '#/components/parameters/group', $ref: '#/components/parameters/name']
      responses:
        '200': {description: The group, content: {application/json: {schema: {$ref: '#/components/schemas/GroupDetail'}}}}
    delete:
      operationId: deleteGroup
      summary: Delete a group of any type, with its offsets
      description: 409 while the group has members.
      parameters: [$ref: '#/components/parameters/group', $ref: '#/components/parameters/name']
      responses:
        '200': {$ref: '#/components/responses/Done'}
components:
  schemas:
    Report:
      type: object
      required: [groups, findings]
      properties:
        groups: {type: array, items: {$ref: '#/components/schemas/Group'}}
        findings: {type: array, items: {$ref: '#/components/schemas/Finding'}, description: Worst first}
        gaps: {$ref: '#/components/schemas/Gaps'}
    Group:
      type: object
      required: [group, type, state, members, lag, lagSeconds, produceRate, consumeRate, catchUpSeconds, partitions]
      properties: &group
        <<: &lag
          lag: {type: [integer, 'null'], description: 'Null, like the age and the rates, if it is unknown in any partition'}
          lagSeconds: {type: [number, 'null']}
          produceRate: {type: [number, 'null'], description: Records a second}
          consumeRate: {type: [number, 'null'], description: Records a second}
        group: {type: string}
        type: {type: string}
        state: {type: string}
        members: {type: integer}
        catchUpSeconds: {oneOf: [{type: [number, 'null']}, {const: never}], description: Null if it is unknown}
        knownLag: {type: integer, description: The lag in the partitions where it is known}
        offline: {type: integer, description: How many of its partitions have no leader that answers}
        partitions: {type: array, items: {$ref: '#/components/schemas/GroupPartition'}}
    GroupPartition:
      type: object
      required: [topic, partition, member, committed, fetched, end, lag, lagSeconds, produceRate, consumeRate]
      properties:
        <<: *lag
        topic: {type: string}
        partition: {type: integer}
        member: {type: string, description: The id of its owner; empty for none}
        committed: {type: integer, description: -1 for none}
        fetched: {type: integer, description: The offset that its owner last asked for; -1 for none}
        end: {type: [integer, 'null']}
        offline: {type: boolean}
    GroupDetail:
      type: object
      required: [group, type, state, members, lag, partitions, coordinator, memberList, rebalances, lagHistory, findings]
      properties:
        <<: *group
        coordinator: {type: integer}
        memberList: {type: array, items: {$ref: '#/components/schemas/Member'}}
        rebalances: {type: array, items: {$ref: '#/components/schemas/Rebalance'}, description: Newest first}
        lagHistory:
          type: array
          description: Up to 15 minutes, oldest first; lag is null where it is unknown
          items: {type: object, properties: {ageSeconds: {type: number}, lag: {type: [integer, 'null']}}}
        findings: {type: array, items: {$ref: '#/components/schemas/Finding'}}
        gaps: {$ref: '#/components/schemas/Gaps'}
    Member:
      type: object
      required: [id, instanceId, clientId, host, assigned]
      properties:
        id: {type: string}
        instanceId: {type: string}
        clientId: {type: string}
        host: {type: string}
        assigned: {type: object, additionalProperties: {$ref: '#/components/schemas/Integers'}, description: Partitions by topic}
        silentSeconds: {type: number, description: Present once its heartbeats have stopped}
    Rebalance:
      type: object
      properties:
        ageSeconds: {type: number}
        generation: {type: integer}
        cause: {type: string}
        member: {type: string}
        clientId: {type: string}
        reason: {type: string, description: Empty without Describe on the cluster}
    Finding:
      type: object
      required: [kind, severity, group, topic, partition, evidence, advice]
      properties:
        kind: {type: string}
        severity: {enum: [critical, warning]}
        group: {type: string, description: 'Like topic, it is empty unless the finding concerns just one'}
        topic: {type: string}
        partition: {type: [integer, 'null']}
        evidence: {type: string}
        advice: {type: string}
