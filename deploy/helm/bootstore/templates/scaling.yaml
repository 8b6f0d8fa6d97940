{{- range $component := ternary (list "server" "gardener") (list "server") .Values.gardener.enabled }}
{{- $self := list $ $component }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "bootstore.metadata" $self | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "bootstore.labels" $self | nindent 6 }}
{{- if $.Values.vpa.enabled }}
---
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata: {{- include "bootstore.metadata" $self | nindent 2 }}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "bootstore.name" $self | quote }}}
  resourcePolicy:
    containerPolicies:
      - {containerName: "*", controlledValues: RequestsOnly, minAllowed: {{ toJson $.Values.vpa.minAllowed }}}
{{- end }}
{{- end }}
