{{- if include "bootstore.registered" . }}
{{- if not .Values.gardener.enabled }}
  {{- fail "a registration needs the reconciler: remove gardener.enabled from its values" }}
{{- end }}
{{- $self := list . "prepare-seed" -}}
# The key and the volume are in this namespace, which outlasts the registration.
apiVersion: v1
kind: Namespace
metadata:
  name: {{ include "bootstore.namespace" . }}
  labels:
    # With this label Gardener manages the network policies, as in the namespace that gardenlet made.
    gardener.cloud/role: extension
    pod-security.kubernetes.io/enforce: baseline
  annotations: {resources.gardener.cloud/keep-object: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "bootstore.metadata" $self | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "bootstore.metadata" $self | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "bootstore.name" $self }}}
subjects:
  - kind: ServiceAccount
    namespace: {{ include "bootstore.namespace" . }}
    name: {{ include "bootstore.name" (list . "gardener") }}
{{- end }}
