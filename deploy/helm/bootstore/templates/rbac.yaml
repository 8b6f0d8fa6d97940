{{- if .Values.gardener.enabled }}
{{- $self := list . "gardener" }}
{{- $name := include "bootstore.name" $self -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "bootstore.metadata" $self | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ quote $name }}
  labels: {{- include "bootstore.labels" $self | nindent 4 }}
rules:
  - {apiGroups: [extensions.gardener.cloud], resources: [workers], verbs: [get, list, watch, patch]}
  - {apiGroups: [extensions.gardener.cloud], resources: [clusters], verbs: [get, list, watch]}
  - {apiGroups: [extensions.gardener.cloud], resources: [extensions, extensions/status], verbs: [get, list, watch, update, patch]}
  # A Worker names the Lease of the reconciler that claimed it, which may run in another namespace.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: [workers.extensions.gardener.cloud], verbs: [get]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
  # RBAC cannot narrow this to the namespaces with a label, or to names with a prefix.
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  {{- if include "bootstore.registered" . }}
  # prepare-seed puts the CA into the webhook configuration.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ include "bootstore.webhookName" . | quote }}]
    verbs: [get, update]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ quote $name }}
  labels: {{- include "bootstore.labels" $self | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $name }}}
subjects:
  - {kind: ServiceAccount, namespace: {{ include "bootstore.namespace" . | quote }}, name: {{ quote $name }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ quote $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "bootstore.labels" $self | nindent 4 }}
rules:
  # One Lease elects the leader. One is Gardener's heartbeat. The others are named after namespace selectors.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch, create, update, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ quote $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "bootstore.labels" $self | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ quote $name }}}
subjects:
  - {kind: ServiceAccount, namespace: {{ include "bootstore.namespace" . | quote }}, name: {{ quote $name }}}
{{- end }}
