paths:
  /api/v1/transactions:
    get:
      operationId: listTransactions
      summary: List the open transactions
      description: It has those whose ids you may describe.
      responses:
        '200': {description: The transactions, content: {application/json: {schema: {$ref: '#/components/schemas/Transactions'}}}}
  /api/v1/transactions/hanging:
    get:
      operationId: findHanging
      summary: Find transactions that are open in a partition, and that no coordinator will end
      description: Needs Describe on the cluster and on every transactional id, and searches the topics that you may read.
      responses:
        '200': {description: The transactions, content: {application/json: {schema: {$ref: '#/components/schemas/HangingList'}}}}
  /api/v1/transactions/abort:
    post:
      operationId: abortTransaction
      summary: Abort a hanging transaction, or with fence one that is still running
      description: Fencing needs Write on the transactional id. The other needs Alter on the cluster, and the rights to find it.
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Abort'}}}}
      responses:
        '200': {description: What was done, content: {application/json: {schema: {$ref: '#/components/schemas/Aborted'}}}}
components:
  schemas:
    Transactions:
      type: object
      required: [transactions]
      properties:
        transactions: {type: array, items: {$ref: '#/components/schemas/Transaction'}}
        gaps: {$ref: '#/components/schemas/Gaps'}
    Transaction:
      type: object
      required: [transactionalId, state, producerId, producerEpoch, coordinator, timeoutMs, openMs, startTimestamp, partitions]
      properties:
        transactionalId: {type: string}
        state: {type: string}
        producerId: {type: integer}
        producerEpoch: {type: integer}
        coordinator: {type: integer}
        timeoutMs: {type: integer}
        openMs: {type: [integer, 'null']}
        startTimestamp: {type: integer}
        partitions: {type: object, additionalProperties: {$ref: '#/components/schemas/Integers'}, description: By topic}
    HangingList:
      type: object
      required: [hanging]
      properties:
        hanging: {type: array, items: {$ref: '#/components/schemas/Hanging'}}
        gaps: {$ref: '#/components/schemas/Gaps'}
    Hanging:
      type: object
      required: [topic, partition, producerId, producerEpoch, startOffset, lastTimestamp]
      properties:
        topic: {type: string}
        partition: {type: integer}
        producerId: {type: integer}
        producerEpoch: {type: integer}
        startOffset: {type: integer}
        lastTimestamp: {type: integer}
    Abort:
      type: object
      description: It has either a transactionalId or a producerId.
      properties:
        transactionalId: {type: string}
        producerId: {type: integer}
        fence: {type: boolean, description: 'Has the coordinator abort a running transaction, and shut its producer out'}
        startTimestamp: {type: integer, description: As the list gave it; 409 if that transaction has ended}
    Aborted:
      type: object
      required: [fenced, aborted]
      properties:
        fenced: {type: boolean}
        aborted: {type: array, items: {$ref: '#/components/schemas/Hanging'}}
        gaps: {$ref: '#/components/schemas/Gaps'}
