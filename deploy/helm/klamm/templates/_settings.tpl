{{/* The security protocol of every listener. */}}
{{- define "klamm.protocol" -}}
{{ if .Values.sasl.enabled }}SASL_{{ end }}{{ if .Values.tls.secretName }}SSL{{ else }}PLAINTEXT{{ end }}
{{- end -}}

{{/* The properties that the chart sets on every pod. */}}
{{- define "klamm.chartSettings" -}}
{{- $name := include "klamm.name" . -}}
{{- $protocol := include "klamm.protocol" . -}}
{{- $voters := list -}}
{{- range until (int .Values.controllers) -}}
{{- $voters = append $voters (printf "%d@%s-%d.%s:9093" . $name . (include "klamm.podDomain" $)) -}}
{{- end -}}
controller.quorum.voters={{ join "," $voters }}
controller.listener.names=CONTROLLER
inter.broker.listener.name=NODES
listener.security.protocol.map=CLIENTS:{{ $protocol }},NODES:{{ $protocol }},CONTROLLER:{{ $protocol }}
log.dirs=/var/lib/kafka/data
klamm.registry=0.0.0.0:8081
klamm.http.listener=CLIENTS
config.providers=dir
config.providers.dir.class=org.apache.kafka.common.config.provider.DirectoryConfigProvider
{{- if .Values.tls.secretName }}
ssl.truststore.type=PEM
ssl.truststore.location=/etc/klamm/tls/ca.crt
ssl.keystore.type=PEM
{{- if .Values.tls.keyStore }}
ssl.keystore.location=/etc/klamm/tls/{{ .Values.tls.keyStore }}
{{- else }}
ssl.keystore.key=${dir:/etc/klamm/tls:tls.key}
ssl.keystore.certificate.chain=${dir:/etc/klamm/tls:tls.crt}
{{- end }}
{{- if not .Values.sasl.enabled }}
listener.name.nodes.ssl.client.auth=required
listener.name.controller.ssl.client.auth=required
{{- end }}
{{- end }}
{{- if .Values.sasl.enabled }}
sasl.enabled.mechanisms=SCRAM-SHA-512
sasl.mechanism.inter.broker.protocol=SCRAM-SHA-512
sasl.mechanism.controller.protocol=SCRAM-SHA-512
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:klamm-node;User:admin
{{- end }}
{{- end -}}

{{/* The properties that all pods share: the chart's, and then the user's. */}}
{{- define "klamm.sharedSettings" -}}
{{- $chart := include "klamm.chartSettings" . -}}
{{- $reserved := list "node.id" "broker.id" "process.roles" "listeners" "advertised.listeners" "log.dir" "metadata.log.dir" "controller.quorum.bootstrap.servers" "klamm.scram.users" -}}
{{- range splitList "\n" $chart -}}
{{- $reserved = append $reserved (splitList "=" . | first) -}}
{{- end -}}
{{- $service := printf "%s.%s" (include "klamm.name" .) .Release.Namespace -}}
{{- $hosts := printf "%s,%s.svc.%s" $service $service .Values.clusterDomain -}}
{{- $settings := deepCopy (.Values.settings | default dict) -}}
{{- $_ := set $settings "klamm.http.hosts" (list $hosts (get $settings "klamm.http.hosts") | compact | join ",") -}}
{{- $chart }}
{{- range $key, $value := $settings }}
{{- if has $key $reserved }}
{{- fail (printf "settings: %s is the chart's to set; remove it" $key) }}
{{- end }}
{{- /* JSON writes a large number without an exponent. */}}
{{- $text := ternary $value (toJson $value) (kindIs "string" $value) }}
{{- if and (regexMatch `(password|secret|secret\.key|keystore\.key|jaas\.config)$` $key) (not (regexMatch `^\$\{dir:[^}]+\}$` $text)) }}
{{- fail (printf "settings: %s would put a secret in a ConfigMap; name a Secret in extraSecrets, and write ${dir:/etc/klamm/secrets/SECRET:KEY}" $key) }}
{{- end }}
{{- $text = $text | replace `\` `\\` | replace "\n" `\n` | replace "\r" `\r` | replace "\t" `\t` | replace "\f" `\f` | replace "#" `\#` }}
{{ $key }}={{ if hasPrefix " " $text }}\{{ end }}{{ $text }}
{{- end }}
{{- end -}}
