{{- $self := list . "server" }}
{{- $name := include "bootstore.name" $self }}
{{- $redis := .Values.server.redis }}
{{- $boot := include "bootstore.boot" . | fromJson }}
{{- $registered := include "bootstore.registered" . }}
{{- $issuers := (.Values.server.auth).issuers }}
{{- $discoversKeys := false }}
{{- range $issuers }}
  {{- $discoversKeys = or $discoversKeys (not .jwksFile) }}
{{- end }}
{{- if and (gt (int .Values.server.replicas) 1) (not $redis.secretName) }}
  {{- fail "several server replicas need server.redis.secretName" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "bootstore.metadata" $self | nindent 2 }}
  {{- if $registered }}
  # While an extension is unhealthy, gardenlet holds back every Shoot that uses it. A store problem must not do that.
  annotations: {resources.gardener.cloud/skip-health-check: "true"}
  {{- end }}
spec:
  replicas: {{ .Values.server.replicas }}
  {{- if $redis.secretName }}
  strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 0}}
  {{- else }}
  strategy: {type: Recreate}
  {{- end }}
  selector:
    matchLabels: {{- include "bootstore.labels" $self | nindent 6 }}
  template:
    metadata:
      labels: {{- include "bootstore.labels" $self | nindent 8 }}
        {{- if $discoversKeys }}
        networking.gardener.cloud/to-runtime-apiserver: allowed
        {{- end }}
        {{- if or $redis.secretName $discoversKeys }}
        networking.gardener.cloud/to-dns: allowed
        networking.gardener.cloud/to-private-networks: allowed
        networking.gardener.cloud/to-public-networks: allowed
        {{- end }}
        {{- with .Values.server.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        checksum/policy: {{ toJson .Values.server.policy | sha256sum }}
        {{- if not (.Values.monitoring).enabled }}
        prometheus.io/scrape: "true"
        prometheus.io/scheme: https
        prometheus.io/port: "7441"
        {{- end }}
    spec:
      {{- include "bootstore.pod" $self | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: server
          {{- include "bootstore.container" . | nindent 10 }}
          command: [bootstore]
          args:
            - serve
            - --key-file=/secrets/key/master.key
            - --grpc-addr=:7440
            - --http-addr=:7441
            - --boot-addr=:7442
            {{- /* A loopback URL tells the reconciler that machines cannot fetch from here. */}}
            - {{ print "--boot-url=" ($boot.url | default "https://localhost:7442") | quote }}
            - --tls-cert=/secrets/internal/tls.crt
            - --tls-key=/secrets/internal/tls.key
            {{- if not .Values.gardener.tokenAudience }}
            - --writer-token-file=/secrets/internal/token
            {{- end }}
            {{- if $issuers }}
            - --auth-config=/auth/auth.yaml
            {{- end }}
            {{- if $boot.tlsSecretName }}
            - --boot-tls-cert=/secrets/boot/tls.crt
            - --boot-tls-key=/secrets/boot/tls.key
            {{- end }}
            {{- if $boot.privateCA }}
            - --boot-ca=/secrets/boot/ca.crt
            {{- end }}
            {{- if $redis.caSecretName }}
            - --store-ca=/secrets/redis/ca.crt
            {{- end }}
            {{- if .Values.server.policy }}
            - --policy=/policy/policy.yaml
            {{- end }}
            {{- range .Values.server.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            # With these two, client commands work through `kubectl exec`.
            - {name: BOOTSTORE_DATA_DIR, value: /data}
            - {name: BOOTSTORE_SERVER_CA, value: /secrets/internal/ca.crt}
            {{- with $redis.secretName }}
            - {name: BOOTSTORE_STORE, valueFrom: {secretKeyRef: {name: {{ quote . }}, key: url}}}
            {{- end }}
            {{- if ((.Values.server.resources).limits).memory }}
            - {{ include "bootstore.goMemLimit" . }}
            {{- end }}
            {{- range .Values.server.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 7440}
            - {name: rest, containerPort: 7441}
            - {name: boot, containerPort: 7442}
          readinessProbe: {httpGet: {path: /readyz, port: rest, scheme: HTTPS}, periodSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: rest, scheme: HTTPS}, periodSeconds: 20, timeoutSeconds: 5}
          resources: {{ toJson .Values.server.resources }}
          volumeMounts:
            - {name: data, mountPath: /data}
            {{- if $redis.secretName }}
            - {name: tmp, mountPath: /data/tmp}
            {{- end }}
            - {name: key, mountPath: /secrets/key, readOnly: true}
            - {name: internal, mountPath: /secrets/internal, readOnly: true}
            {{- if $boot.tlsSecretName }}
            - {name: boot, mountPath: /secrets/boot, readOnly: true}
            {{- end }}
            {{- if $redis.caSecretName }}
            - {name: redis, mountPath: /secrets/redis, readOnly: true}
            {{- end }}
            {{- if .Values.server.policy }}
            - {name: policy, mountPath: /policy, readOnly: true}
            {{- end }}
            {{- if $issuers }}
            - {name: auth, mountPath: /auth, readOnly: true}
            {{- end }}
      volumes:
        {{- if $redis.secretName }}
        - {name: data, emptyDir: {medium: Memory, sizeLimit: 1Mi}}
        # A restore keeps the backup here, still encrypted, while it checks it.
        - {name: tmp, emptyDir: {}}
        {{- else }}
        - {name: data, persistentVolumeClaim: {claimName: {{ quote $name }}}}
        {{- end }}
        - {name: key, secret: {secretName: {{ quote .Values.keySecretName }}, defaultMode: 0440}}
        - {{- include "bootstore.internalVolume" $self | nindent 10 }}
        {{- with $boot.tlsSecretName }}
        - {name: boot, secret: {secretName: {{ quote . }}, defaultMode: 0440}}
        {{- end }}
        {{- with $redis.caSecretName }}
        - {name: redis, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- if .Values.server.policy }}
        - {name: policy, configMap: {name: {{ quote $name }}}}
        {{- end }}
        {{- if $issuers }}
        - name: auth
          projected:
            sources:
              - configMap: {name: {{ include "bootstore.name" (list . "auth") | quote }}}
              - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: kube-root-ca.crt}]}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "bootstore.metadata" $self | nindent 2 }}
  annotations: {{- include "bootstore.allowScraping" 7441 | nindent 4 }}
spec:
  selector: {{- include "bootstore.labels" $self | nindent 4 }}
  ports:
    - {name: grpc, port: 7440}
    - {name: rest, port: 7441}
{{- /* In a registration, prepare-seed makes the claim, so that Gardener neither updates nor deletes it. */}}
{{- if not (or $redis.secretName $registered) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- include "bootstore.metadata" $self | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: {{ quote .Values.server.volume.size }}}}
  {{- with .Values.server.volume.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
{{- end }}
{{- with .Values.server.policy }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "bootstore.metadata" $self | nindent 2 }}
data:
  policy.yaml: {{ toYaml . | quote }}
{{- end }}
