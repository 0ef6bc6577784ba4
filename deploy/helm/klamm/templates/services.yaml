apiVersion: v1
kind: Service
metadata:
  name: {{ include "klamm.name" . }}
  {{- include "klamm.metadata" . | nindent 2 }}
spec:
  selector: {{ include "klamm.labels" . }}
  ports:
    - {name: kafka, port: 9092, targetPort: kafka}
    - {name: registry, port: 8081, targetPort: registry}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "klamm.name" . }}-nodes
  {{- include "klamm.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  # No pod becomes ready before it has reached the others.
  publishNotReadyAddresses: true
  selector: {{ include "klamm.labels" . }}
  ports:
    - {name: controller, port: 9093, targetPort: controller}
    - {name: nodes, port: 9094, targetPort: nodes}
    - {name: http, port: 9080, targetPort: http}
