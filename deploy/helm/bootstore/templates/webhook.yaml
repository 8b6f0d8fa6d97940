{{- if .Values.gardener.enabled -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ include "bootstore.webhookName" . | quote }}
  labels: {{- include "bootstore.labels" (list . "gardener") | nindent 4 }}
  {{- if include "bootstore.registered" . }}
  # Gardener creates and deletes this object, but does not update it.
  annotations: {resources.gardener.cloud/ignore: "true"}
  {{- end }}
webhooks: {{- include "bootstore.webhooks" . | nindent 2 }}
{{- end }}
