{{- if .Values.gardener.enabled }}
{{- $self := list . "gardener" }}
{{- $name := include "bootstore.name" $self }}
{{- $server := include "bootstore.name" (list . "server") }}
{{- $registered := include "bootstore.registered" . -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "bootstore.metadata" $self | nindent 2 }}
spec:
  replicas: {{ .Values.gardener.replicas }}
  selector:
    matchLabels: {{- include "bootstore.labels" $self | nindent 6 }}
  template:
    metadata:
      labels: {{- include "bootstore.labels" $self | nindent 8 }}
        networking.gardener.cloud/to-dns: allowed
        networking.gardener.cloud/to-runtime-apiserver: allowed
        networking.resources.gardener.cloud/to-{{ $server }}-tcp-7440: allowed
      annotations:
        {{- if not $registered }}
        checksum/internal: {{ include "bootstore.internal" . | sha256sum }}
        {{- end }}
        {{- if not (.Values.monitoring).enabled }}
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
        {{- end }}
    spec:
      {{- include "bootstore.pod" $self | nindent 6 }}
      serviceAccountName: {{ quote $name }}
      {{- if $registered }}
      initContainers:
        - {{- include "bootstore.prepareSeed" . | nindent 10 }}
      {{- end }}
      containers:
        - name: gardener
          {{- include "bootstore.container" . | nindent 10 }}
          command: [bootstore-gardener]
          args:
            - --server={{ $server }}.{{ include "bootstore.namespace" . }}.svc:7440
            - --server-ca=/secrets/internal/ca.crt
            {{- if .Values.gardener.tokenAudience }}
            - --token-file=/secrets/projected/token
            {{- else }}
            - --token-file=/secrets/internal/token
            {{- end }}
            - --webhook-addr=:9443
            - --webhook-cert-dir=/secrets/internal
            - --metrics-addr=:8080
            - --leader-elect
            {{- /* gardenlet looks for the heartbeat in the namespace that it made. */}}
            - --leader-election-namespace={{ .Release.Namespace }}
            - --deliver={{ .Values.gardener.deliver }}
            - --copies-only={{ not (include "bootstore.boot" . | fromJson).url }}
            - --providers-read-refs={{ .Values.gardener.providersReadRefs }}
            - --namespace-selector={{ .Values.gardener.namespaceSelector }}
            {{- range .Values.gardener.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- if ((.Values.gardener.resources).limits).memory }}
          env:
            - {{ include "bootstore.goMemLimit" . }}
          {{- end }}
          ports:
            - {name: webhook, containerPort: 9443}
            - {name: metrics, containerPort: 8080}
          readinessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 20, timeoutSeconds: 5}
          resources: {{ toJson .Values.gardener.resources }}
          volumeMounts:
            - {name: internal, mountPath: /secrets/internal, readOnly: true}
            {{- if .Values.gardener.tokenAudience }}
            - {name: token, mountPath: /secrets/projected, readOnly: true}
            {{- end }}
      volumes:
        {{- with .Values.gardener.tokenAudience }}
        - name: token
          projected:
            sources:
              - serviceAccountToken: {audience: {{ quote . }}, expirationSeconds: 3600, path: token}
        {{- end }}
        {{- if $registered }}
        # The pod would wait for a Secret that only it can make. So prepare-seed copies the files here.
        - {name: internal, emptyDir: {medium: Memory, sizeLimit: 1Mi}}
        {{- else }}
        - {{- include "bootstore.internalVolume" $self | nindent 10 }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "bootstore.metadata" $self | nindent 2 }}
  annotations:
    {{- /* The seed's API server may be outside the seed. */}}
    {{- include "bootstore.allow" (list "world-to" 9443) | nindent 4 }}
    {{- include "bootstore.allow" (list "all-webhook-targets-allowed" 9443) | nindent 4 }}
    {{- include "bootstore.allowScraping" 8080 | nindent 4 }}
spec:
  selector: {{- include "bootstore.labels" $self | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: 9443}
    - {name: metrics, port: 8080}
{{- end }}
