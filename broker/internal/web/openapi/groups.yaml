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
      parameters: [$ref: '#/components/parameters/group']
      responses:
        '200': {description: The group, content: {application/json: {schema: {$ref: '#/components/schemas/GroupDetail'}}}}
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
          lag: {type: integer}
          lagSeconds: {type: number}
          produceRate: {type: number, description: Records a second}
          consumeRate: {type: number, description: Records a second}
        group: {type: string}
        type: {type: string}
        state: {type: string}
        members: {type: integer}
        catchUpSeconds: {oneOf: [{type: number}, {const: never}]}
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
        end: {type: integer}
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
          description: Up to 15 minutes, oldest first
          items: {type: object, properties: {ageSeconds: {type: number}, lag: {type: integer}}}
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
