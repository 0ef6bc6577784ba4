{{- $name := include "klamm.name" . }}
{{- $labels := include "klamm.labels" . }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  {{- include "klamm.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .Values.replicas }}
  serviceName: {{ $name }}-nodes
  # The first pod cannot become ready without the other controllers.
  podManagementPolicy: Parallel
  updateStrategy:
    type: RollingUpdate
  selector:
    matchLabels: {{ $labels }}
  template:
    metadata:
      labels: {{ merge (fromJson $labels) (.Values.podLabels | default dict) | toJson }}
      # A change of settings restarts the pods in turn. A change of their number does not.
      annotations: {{ merge (dict "klamm/settings" (include "klamm.sharedSettings" . | sha256sum)) (.Values.podAnnotations | default dict) | toJson }}
    spec:
      automountServiceAccountToken: false
      # A service named kafka or klamm would give variables such as KAFKA_PORT, which Klamm reads as settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ int .Values.terminationGracePeriodSeconds }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}
      affinity:
        podAntiAffinity:
          {{- $apart := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" (dict "matchLabels" (fromJson $labels)) | toJson }}
          {{- if eq .Values.spread "required" }}
          requiredDuringSchedulingIgnoredDuringExecution:
            - {{ $apart }}
          {{- else }}
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm: {{ $apart }}
          {{- end }}
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ $labels }}
      containers:
        - name: klamm
          image: {{ printf "%s:%s" .Values.image.repository .Values.image.tag | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [klamm]
          args: [serve, "/etc/klamm/config/$(POD_NAME).properties", --http, "0.0.0.0:9080"]
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            {{- if .Values.sasl.enabled }}
            # Klamm quotes these passwords for JAAS, whereas a config provider would paste them in.
            - {name: KAFKA_INTER_BROKER_USER, value: klamm-node}
            - {name: KAFKA_INTER_BROKER_PASSWORD_FILE, value: /etc/klamm/sasl/node-password}
            - {name: KAFKA_CONTROLLER_USER, value: klamm-node}
            - {name: KAFKA_CONTROLLER_PASSWORD_FILE, value: /etc/klamm/sasl/node-password}
            - {name: KAFKA_CLIENT_USERS, value: admin}
            - {name: KAFKA_CLIENT_PASSWORDS_FILE, value: /etc/klamm/sasl/admin-password}
            {{- end }}
          ports:
            - {name: kafka, containerPort: 9092}
            - {name: controller, containerPort: 9093}
            - {name: nodes, containerPort: 9094}
            - {name: http, containerPort: 9080}
            - {name: registry, containerPort: 8081}
          # /healthz answers while a broker recovers its logs or waits for the others, so neither gets it killed.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 1800
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          # /readyz waits until the broker is back in every ISR, and a rolling update waits for that.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 3
          resources:
            requests:
              cpu: {{ quote .Values.cpu }}
              memory: {{ quote .Values.memory }}
            limits:
              memory: {{ quote .Values.memory }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: data, mountPath: /var/lib/kafka/data}
            - {name: tmp, mountPath: /tmp}
            - {name: config, mountPath: /etc/klamm/config, readOnly: true}
            {{- if .Values.sasl.enabled }}
            - {name: sasl, mountPath: /etc/klamm/sasl, readOnly: true}
            {{- end }}
            {{- if .Values.tls.secretName }}
            - {name: tls, mountPath: /etc/klamm/tls, readOnly: true}
            {{- end }}
            {{- range $i, $secret := .Values.extraSecrets }}
            - {name: secret-{{ $i }}, mountPath: /etc/klamm/secrets/{{ $secret }}, readOnly: true}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: config
          configMap:
            name: {{ $name }}
        {{- if .Values.sasl.enabled }}
        - name: sasl
          secret: {secretName: {{ include "klamm.saslSecret" . | quote }}, defaultMode: 288} # 0440
        {{- end }}
        {{- with .Values.tls.secretName }}
        - name: tls
          secret: {secretName: {{ quote . }}, defaultMode: 288}
        {{- end }}
        {{- range $i, $secret := .Values.extraSecrets }}
        - name: secret-{{ $i }}
          secret: {secretName: {{ quote $secret }}, defaultMode: 288}
        {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ quote .Values.storage.size }}
