{{/* The name of the StatefulSet and of the client service. Pods add their number to it. */}}
{{- define "klamm.name" -}}
{{- $name := ternary .Release.Name (print .Release.Name "-klamm") (contains "klamm" .Release.Name) -}}
{{- if not (regexMatch "^[a-z][-a-z0-9]{0,51}$" $name) -}}
{{- fail (printf "the release's name gives the name %q, which must start with a letter, have no dot, and have at most 52 characters" $name) -}}
{{- end -}}
{{- $name -}}
{{- end -}}

{{/* The domain that holds each pod's name. */}}
{{- define "klamm.podDomain" -}}
{{ include "klamm.name" . }}-nodes.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}
{{- end -}}

{{- define "klamm.saslSecret" -}}
{{ .Values.sasl.secretName | default (print (include "klamm.name" .) "-sasl") }}
{{- end -}}

{{/* The labels of every object, which also select the pods. */}}
{{- define "klamm.labels" -}}
{{ dict "app.kubernetes.io/name" "klamm" "app.kubernetes.io/instance" .Release.Name | toJson }}
{{- end -}}

{{- define "klamm.metadata" -}}
namespace: {{ quote .Release.Namespace }}
labels: {{ include "klamm.labels" . }}
{{- end -}}
