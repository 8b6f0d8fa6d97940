{{/*
What differs when gardenlet installs the chart, for a registration.

gardenlet renders the chart again and again, without `lookup`, so the result must hold no secret and nothing random.
It gives the chart a namespace with a random suffix, and deletes that with the registration.
*/}}

{{/* "true" if gardenlet renders the chart, and else empty. */}}
{{- define "bootstore.registered" -}}
{{ if hasKey .Values.gardener "version" }}true{{ end }}
{{- end }}

{{/* What the objects are named after. A registration has fixed names, so that a later one finds its data. */}}
{{- define "bootstore.release" -}}
{{ if include "bootstore.registered" . }}bootstore{{ else }}{{ .Release.Name }}{{ end }}
{{- end }}

{{/* Where the pods, the Secrets and the volume are. */}}
{{- define "bootstore.namespace" -}}
{{ if include "bootstore.registered" . }}bootstore{{ else }}{{ .Release.Namespace }}{{ end }}
{{- end }}

{{/*
The values under `boot` as they hold for this seed, as JSON.
If prepare-seed must make the certificate, `certificateHost` is the name in it.
*/}}
{{- define "bootstore.boot" -}}
{{- $boot := deepCopy .Values.boot }}
{{- if include "bootstore.registered" . }}
  {{- $seed := .Values.gardener.seed | default dict }}
  {{- if and (not $boot.url) ($boot.istio).enabled $seed.ingressDomain }}
    {{- $_ := set $boot "url" (print "https://bootstore." $seed.ingressDomain) }}
  {{- end }}
  {{- if or (not $boot.url) (has $seed.name ($boot.exceptSeeds | default list)) }}
    {{- $boot = dict "service" (dict "type" "ClusterIP") "ingress" dict }}
  {{- else if not $boot.tlsSecretName }}
    {{- /* Each name has a Secret of its own, so none is ever replaced. */}}
    {{- $host := (urlParse $boot.url).hostname }}
    {{- $_ := set $boot "certificateHost" $host }}
    {{- $_ := set $boot "tlsSecretName" (print "bootstore-boot-" (sha256sum $host | trunc 8)) }}
    {{- $_ := set $boot "privateCA" true }}
  {{- end }}
{{- end }}
{{- toJson $boot }}
{{- end }}

{{/* The reconciler's init container, which makes what the chart cannot. */}}
{{- define "bootstore.prepareSeed" -}}
{{- $boot := include "bootstore.boot" . | fromJson -}}
name: prepare-seed
{{ include "bootstore.image" . }}
command: [bootstore-gardener]
args:
  - prepare-seed
  - --credentials-dir=/secrets/internal
  - --webhook-configuration={{ include "bootstore.webhookName" . }}
  {{- /* Redis may have data already, or serve other seeds too. Only its owner knows the key. */}}
  {{- if not .Values.server.redis.secretName }}
  - {{ print "--key-secret=" .Values.keySecretName | quote }}
  - {{ print "--volume-size=" .Values.server.volume.size | quote }}
  - {{ print "--volume-class=" .Values.server.volume.storageClassName | quote }}
  {{- end }}
  {{- with $boot.certificateHost }}
  - --boot-host={{ . }}
  - --boot-secret={{ $boot.tlsSecretName }}
  {{- end }}
resources: {{ toJson .Values.gardener.resources }}
volumeMounts:
  - {name: internal, mountPath: /secrets/internal}
{{- end }}
