{{/*
The list of webhooks. One covers the namespaces that the selector matches. The other covers those of the remaining
Shoots that have the extension, which gardenlet labels. No namespace matches both.
*/}}
{{- define "bootstore.webhooks" -}}
{{- $label := splitList "=" .Values.gardener.namespaceSelector -}}
- name: workers.bootstore.extensions.gardener.cloud
  namespaceSelector:
    matchLabels: {{ dict (first $label) (last $label) | toJson }}
  {{- include "bootstore.webhookFields" . | nindent 2 }}
- name: extension-workers.bootstore.extensions.gardener.cloud
  namespaceSelector:
    matchLabels: {extensions.gardener.cloud/bootstore: "true"}
    matchExpressions:
      - {key: {{ first $label | quote }}, operator: NotIn, values: [{{ last $label | quote }}]}
  {{- include "bootstore.webhookFields" . | nindent 2 }}
{{- end }}

{{- define "bootstore.webhookFields" -}}
admissionReviewVersions: [v1]
failurePolicy: Ignore
sideEffects: NoneOnDryRun
timeoutSeconds: 10
rules:
  - {apiGroups: [extensions.gardener.cloud], apiVersions: [v1alpha1], resources: [workers], operations: [CREATE, UPDATE]}
clientConfig:
  service:
    namespace: {{ include "bootstore.namespace" . | quote }}
    name: {{ include "bootstore.name" (list . "gardener") | quote }}
    path: /mutate-worker
  {{- if not (include "bootstore.registered" .) }}
  caBundle: {{ get (include "bootstore.internal" . | fromJson) "ca.crt" }}
  {{- end }}
{{- end }}

{{/*
The name of the webhook configuration. In a registration, Gardener must not update that object, since it would remove
the CA that prepare-seed adds. So other content gets another name, and Gardener replaces the object.
*/}}
{{- define "bootstore.webhookName" -}}
{{ include "bootstore.name" (list . "gardener") }}
{{- if include "bootstore.registered" . }}-{{ include "bootstore.webhooks" . | sha256sum | trunc 8 }}{{ end }}
{{- end }}
