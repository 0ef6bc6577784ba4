paths:
  /api/v1/acls:
    get:
      operationId: listAcls
      summary: List the ACLs
      description: Needs Describe on the cluster.
      responses:
        '200': {description: All of them, content: {application/json: {schema: {$ref: '#/components/schemas/Acls'}}}}
    post:
      operationId: addAcls
      summary: Add an ACL for each operation, perhaps in place of another
      description: Needs Alter on the cluster.
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/NewAcls'}}}}
      responses:
        '200': {description: The new ACLs, content: {application/json: {schema: {$ref: '#/components/schemas/Acls'}}}}
    delete:
      operationId: deleteAcl
      summary: Delete one ACL, named as the list has it
      description: Needs Alter on the cluster.
      parameters:
        - {name: principal, in: query, required: true, schema: {type: string}}
        - {name: permission, in: query, required: true, schema: {type: string}}
        - {name: operation, in: query, required: true, schema: {type: string}}
        - {name: resourceType, in: query, required: true, schema: {type: string}}
        - {name: resourceName, in: query, required: true, schema: {type: string}}
        - {name: patternType, in: query, required: true, schema: {type: string}}
        - {name: host, in: query, required: true, schema: {type: string}}
      responses:
        '200': {description: The deleted ACL, content: {application/json: {schema: {$ref: '#/components/schemas/Acls'}}}}
  /api/v1/users:
    get:
      operationId: listUsers
      summary: List the SCRAM users
      description: Needs Describe on the cluster.
      responses:
        '200': {description: All of them, content: {application/json: {schema: {$ref: '#/components/schemas/Users'}}}}
    post:
      operationId: createUser
      summary: Create a SCRAM user
      description: Needs Alter on the cluster.
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/NewUser'}}}}
      responses:
        '201': {description: It is created, content: {application/json: {schema: {$ref: '#/components/schemas/UserName'}}}}
  /api/v1/users/{user}:
    delete:
      operationId: deleteUser
      summary: Delete a SCRAM user, whose ACLs and quotas stay
      description: Needs Alter on the cluster.
      parameters: &user [{name: user, in: path, required: true, schema: {type: string}}, $ref: '#/components/parameters/name']
      responses:
        '200': {description: It is deleted, content: {application/json: {schema: {$ref: '#/components/schemas/UserName'}}}}
  /api/v1/users/{user}/password:
    put:
      operationId: changePassword
      summary: Change the password of each mechanism that a user has
      description: Needs Alter on the cluster.
      parameters: *user
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/NewPassword'}}}}
      responses:
        '200': {description: It is changed, content: {application/json: {schema: {$ref: '#/components/schemas/UserName'}}}}
  /api/v1/quotas:
    get:
      operationId: listQuotas
      summary: List the quotas
      description: Needs DescribeConfigs on the cluster.
      responses:
        '200': {description: All of them, content: {application/json: {schema: {$ref: '#/components/schemas/Quotas'}}}}
    post:
      operationId: changeQuotas
      summary: Set or remove some of an entity's quotas, and keep its others
      description: Needs AlterConfigs on the cluster.
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/QuotaChange'}}}}
      responses:
        '200': {description: Those that were set, content: {application/json: {schema: {$ref: '#/components/schemas/Quota'}}}}
components:
  schemas:
    Acls:
      type: object
      required: [enforced, acls]
      properties:
        enforced: {type: boolean, description: False in a cluster with no authorizer}
        acls: {type: array, items: {$ref: '#/components/schemas/Acl'}}
    Acl:
      type: object
      required: [principal, permission, operation, resourceType, resourceName, patternType, host]
      properties:
        operation: {type: string, examples: [READ, DESCRIBE_CONFIGS, ALL]}
        <<: &acl
          principal: {type: string, examples: ['User:alice']}
          permission: {enum: [ALLOW, DENY]}
          resourceType: {enum: [TOPIC, GROUP, CLUSTER, TRANSACTIONAL_ID, DELEGATION_TOKEN, USER]}
          resourceName: {type: string, description: '* stands for all'}
          patternType: {enum: [LITERAL, PREFIXED]}
          host: {type: string, description: 'An IP address, a range, or *'}
    NewAcls:
      type: object
      description: By default it is ALLOW, LITERAL and from any host. A principal with no type is a User, and the cluster needs no name.
      required: [principal, resourceType]
      properties:
        <<: *acl
        operations: {$ref: '#/components/schemas/Strings'}
        role: {enum: [producer, consumer], description: All that one needs on this resource}
        replaces: {$ref: '#/components/schemas/Acl', description: It is deleted once the new ones hold}
    Users:
      type: object
      required: [users]
      properties:
        users:
          type: array
          items:
            type: object
            properties:
              user: {type: string}
              credentials: {type: array, items: {type: object, properties: {mechanism: {type: string}, iterations: {type: integer}}}}
    UserName: {type: object, required: [user], properties: {user: {type: string}}}
    NewPassword:
      type: object
      required: [password]
      properties: &password
        password: {type: string, format: password, minLength: 1}
        iterations: {type: integer, minimum: 4096, maximum: 16384}
    NewUser:
      type: object
      required: [user, password]
      properties: {<<: *password, user: {type: string}, mechanism: {enum: [SCRAM-SHA-256, SCRAM-SHA-512], description: 'Without it, both'}}
    Quotas: {type: object, required: [quotas], properties: {quotas: {type: array, items: {$ref: '#/components/schemas/Quota'}}}}
    Quota:
      type: object
      required: [entity, quotas]
      properties:
        entity: &entity
          type: object
          description: A user, a client id, both, or an IP address. Null is the default, for each one that has no quota of its own.
          properties: {user: {type: [string, 'null']}, client-id: {type: [string, 'null']}, ip: {type: [string, 'null']}}
        quotas: {type: object, additionalProperties: {type: number}, examples: [{producer_byte_rate: 1000000}]}
    QuotaChange:
      type: object
      required: [entity, quotas]
      properties:
        entity: *entity
        quotas: {type: object, additionalProperties: {type: [number, string, 'null']}, description: 'Text may be a size such as 10MB, and null removes a quota'}
