apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "klamm.name" . }}
  {{- include "klamm.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ include "klamm.labels" . }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{ include "klamm.labels" . }}
      ports: [{port: 9092}, {port: 9093}, {port: 9094}]
    {{- /* A rule with an empty list would admit everyone, so it is left out. */}}
    {{- with .Values.networkPolicy.clients }}
    - from: {{ toJson . }}
      ports: [{port: 9092}, {port: 8081}]
    {{- end }}
    {{- with .Values.networkPolicy.http }}
    - from: {{ toJson . }}
      ports: [{port: 9080}]
    {{- end }}
