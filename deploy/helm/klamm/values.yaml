# docs/kubernetes.md explains these values.

image:
  # Klamm's image is not published. Build it, and push it to where your nodes can pull it.
  repository: klamm
  tag: latest
  pullPolicy: IfNotPresent
  pullSecrets: []

# The number of brokers.
replicas: 3
# How many of them, from pod 0 up, are controllers too. It is fixed at installation.
controllers: 3

# Each pod's request and limit. Klamm sizes its budgets from the limit.
memory: 2Gi
# Each pod's request. There is no limit, since a throttled broker misses heartbeats.
cpu: 500m

storage:
  size: 20Gi
  # Empty means the cluster's default class.
  className: ""

sasl:
  # SCRAM-SHA-512 and ACLs on every port. It is fixed at installation.
  enabled: true
  # A Secret with the keys admin-password and node-password. Empty means NAME-sasl.
  secretName: ""

tls:
  # A Secret with a key, its certificate and ca.crt. Empty means no TLS, which is fixed at installation.
  secretName: ""
  # The entry that holds both key and certificate, which Klamm reads again when it is renewed.
  # Empty means tls.key and tls.crt, which are read only when a pod starts.
  keyStore: tls-combined.pem

# Who may connect, each as the `from` of a NetworkPolicy. An empty list admits nobody.
networkPolicy:
  # To Kafka's port and the registry's. The default is the pods of the release's namespace.
  clients:
    - podSelector: {}
  # To the console, the API and the metrics.
  http: []

# Further broker settings, under Kafka's names.
settings:
  # The first start needs every controller, and a volume may take minutes to arrive.
  initial.broker.registration.timeout.ms: 600000

# Secrets that settings refer to, as ${dir:/etc/klamm/secrets/SECRET:KEY}.
extraSecrets: []

# Whether each pod needs a node of its own (required), or only looks for one (preferred).
spread: required
nodeSelector: {}
tolerations: []
podAnnotations: {}
podLabels: {}

# A broker takes up to 30 s to hand over its partitions, and then closes its logs.
terminationGracePeriodSeconds: 120
clusterDomain: cluster.local
