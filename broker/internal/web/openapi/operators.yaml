paths:
  /healthz:
    get:
      operationId: health
      summary: Ask whether the process is up
      security: []
      responses:
        '200': {description: It is, content: {text/plain: {}}}
  /readyz:
    get:
      operationId: readiness
      summary: Ask whether a node serves clients and is back in sync
      security: []
      responses:
        '200': {description: It is ready, content: {text/plain: {}}}
        '503': {description: What it waits for, content: {text/plain: {}}}
  /metrics:
    get:
      operationId: metrics
      summary: Get Prometheus metrics
      description: Needs Describe on the cluster.
      responses:
        '200': {description: The metrics, content: {text/plain: {}}}
  /debug/pprof/{name}:
    get:
      operationId: profile
      summary: Get one of Go's profiles
      description: Needs --pprof, and Alter on the cluster.
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}, description: 'profile, trace, heap, goroutine or another; empty lists them'}
        - {name: seconds, in: query, schema: {type: integer, minimum: 1, maximum: 300}, description: 'For profile, trace and mutex'}
        - {name: debug, in: query, schema: {type: integer, minimum: 0, maximum: 2}, description: 1 or 2 for text}
      responses:
        '200': {description: The profile, content: {'*/*': {}}}
