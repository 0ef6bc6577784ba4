apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "klamm.name" . }}
  {{- include "klamm.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{ include "klamm.labels" . }}
