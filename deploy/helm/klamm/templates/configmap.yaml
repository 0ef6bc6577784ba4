{{- $name := include "klamm.name" . }}
{{- $controllers := int .Values.controllers }}
{{- if lt (int .Values.replicas) $controllers }}
{{- fail (printf "replicas is %d, which is fewer than controllers, %d" (int .Values.replicas) $controllers) }}
{{- end }}
{{- if and .Values.sasl.secretName (not .Values.sasl.enabled) }}
{{- fail "sasl.secretName is set, but sasl.enabled is false" }}
{{- end }}
{{- /* Pods that differ in these cannot form one cluster, so no rolling update can change them. */}}
{{- $fixed := printf "controllers=%d, protocol=%s, clusterDomain=%s" $controllers (include "klamm.protocol" .) .Values.clusterDomain }}
{{- $installed := lookup "v1" "ConfigMap" .Release.Namespace $name | dig "metadata" "annotations" "klamm/fixed" $fixed }}
{{- if ne $installed $fixed }}
{{- fail (printf "the cluster was installed with %s, and cannot be changed to %s" $installed $fixed) }}
{{- end }}
{{- $shared := include "klamm.sharedSettings" . }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  {{- include "klamm.metadata" . | nindent 2 }}
  annotations:
    klamm/fixed: {{ quote $fixed }}
# Each pod reads the file that has its name.
data:
  {{- range $id := until (int .Values.replicas) }}
  {{- $host := printf "%s-%d.%s" $name $id (include "klamm.podDomain" $) }}
  {{- $votes := lt $id $controllers }}
  {{- $lines := list
    (printf "node.id=%d" $id)
    (print "process.roles=broker" (ternary ",controller" "" $votes))
    (print "listeners=CLIENTS://:9092,NODES://:9094" (ternary ",CONTROLLER://:9093" "" $votes))
    (printf "advertised.listeners=CLIENTS://%s:9092,NODES://%s:9094" $host $host)
    $shared "" }}
  {{- dict (printf "%s-%d.properties" $name $id) (join "\n" $lines) | toYaml | nindent 2 }}
  {{- end }}
