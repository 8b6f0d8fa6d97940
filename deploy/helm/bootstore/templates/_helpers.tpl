{{/* The name of a component's objects. Takes (list $ "server"). */}}
{{- define "bootstore.name" -}}
{{ include "bootstore.release" (first .) }}{{ if ne (last .) "server" }}-{{ last . }}{{ end }}
{{- end }}

{{- define "bootstore.labels" -}}
app.kubernetes.io/name: bootstore
app.kubernetes.io/instance: {{ include "bootstore.release" (first .) | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "bootstore.metadata" -}}
name: {{ include "bootstore.name" . | quote }}
namespace: {{ include "bootstore.namespace" (first .) | quote }}
labels: {{- include "bootstore.labels" . | nindent 2 }}
{{- end }}

{{/* The fields that both pods have. */}}
{{- define "bootstore.pod" -}}
{{- $values := (first .).Values -}}
enableServiceLinks: false
securityContext: {runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
priorityClassName: {{ $values.priorityClassName | quote }}
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
{{- with $values.image.pullSecrets }}
imagePullSecrets:
{{- range . }}
  - name: {{ quote . }}
{{- end }}
{{- end }}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "bootstore.labels" . | nindent 8 }}
{{- end }}

{{/* The fields that every container has. */}}
{{- define "bootstore.image" -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
{{- end }}

{{/* The fields of a container that serves. The pause lets endpoints drain before SIGTERM. */}}
{{- define "bootstore.container" -}}
{{ include "bootstore.image" . }}
lifecycle: {preStop: {sleep: {seconds: 5}}}
{{- end }}

{{/* The variable that makes Go collect garbage harder as a container nears its memory limit. */}}
{{- define "bootstore.goMemLimit" -}}
{name: GOMEMLIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}}
{{- end }}

{{/* A Service's annotation by which Gardener lets a kind of client reach a port. Takes (list KIND PORT). */}}
{{- define "bootstore.allow" -}}
networking.resources.gardener.cloud/from-{{ first . }}-ports: '[{"protocol":"TCP","port":{{ last . }}}]'
{{- end }}

{{/*
A Service's annotations by which Gardener lets the seed Prometheus reach a port. Takes the port.
That Prometheus runs in the namespace garden, and its pod label knows other namespaces only as "extensions".
*/}}
{{- define "bootstore.allowScraping" -}}
{{ include "bootstore.allow" (list "all-seed-scrape-targets-allowed" .) }}
networking.resources.gardener.cloud/namespace-selectors: '[{"matchLabels":{"kubernetes.io/metadata.name":"garden"}}]'
networking.resources.gardener.cloud/pod-label-selector-namespace-alias: extensions
{{- end }}

{{/*
The data of a Helm install's internal Secret, as JSON: certificates and the reconciler's token.
They are made once. No machine depends on them, so new ones only restart the pods.
*/}}
{{- define "bootstore.internal" -}}
{{- if not .Values.internal }}
  {{- $data := (lookup "v1" "Secret" .Release.Namespace (include "bootstore.name" (list . "internal"))).data }}
  {{- if not $data }}
    {{- $ca := genCA "bootstore" 3650 }}
    {{- $data = dict "ca.crt" (b64enc $ca.Cert) "token" (randAlphaNum 48 | b64enc) }}
    {{- range $component := list "server" "gardener" }}
      {{- $host := printf "%s.%s.svc" (include "bootstore.name" (list $ $component)) $.Release.Namespace }}
      {{- $cert := genSignedCert $component (list "127.0.0.1") (list $host "localhost") 3650 $ca }}
      {{- $_ := set $data (print $component ".crt") (b64enc $cert.Cert) }}
      {{- $_ := set $data (print $component ".key") (b64enc $cert.Key) }}
    {{- end }}
  {{- end }}
  {{- $_ := set .Values "internal" $data }}
{{- end }}
{{- toJson .Values.internal }}
{{- end }}

{{/* The volume with a component's own part of the internal Secret. */}}
{{- define "bootstore.internalVolume" -}}
name: internal
secret:
  secretName: {{ include "bootstore.name" (list (first .) "internal") | quote }}
  defaultMode: 0440
  items:
    - {key: ca.crt, path: ca.crt}
    - {key: token, path: token}
    - {key: {{ last . }}.crt, path: tls.crt}
    - {key: {{ last . }}.key, path: tls.key}
{{- end }}
