{{- /*
A value turns this on, not .Capabilities: Gardener's chart renderer does not tell a chart which APIs the seed has.
Each Prometheus of a seed takes the objects that have its name in the label `prometheus`, from every namespace.
*/}}
{{- if (.Values.monitoring).enabled }}
{{- $server := list . "server" -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "bootstore.metadata" $server | nindent 2 }}
    prometheus: seed
spec:
  selector:
    matchLabels: {{- include "bootstore.labels" $server | nindent 6 }}
  endpoints:
    - port: rest
      scheme: https
      tlsConfig:
        serverName: {{ include "bootstore.name" $server }}.{{ include "bootstore.namespace" . }}.svc
        ca:
          secret: {name: {{ include "bootstore.name" (list . "internal") | quote }}, key: ca.crt}
{{- if .Values.gardener.enabled }}
{{- $reconciler := list . "gardener" }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "bootstore.metadata" $reconciler | nindent 2 }}
    prometheus: seed
spec:
  selector:
    matchLabels: {{- include "bootstore.labels" $reconciler | nindent 6 }}
  endpoints:
    - {port: metrics, scheme: http}
{{- end }}
---
# The seed Prometheus has no Alertmanager. The aggregate one has, but network policies keep it from extensions.
# So it copies the metrics from the seed Prometheus, and gets the rules too.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "bootstore.metadata" (list . "aggregate") | nindent 2 }}
    prometheus: aggregate
spec:
  namespaceSelector: {matchNames: [garden]}
  selector:
    matchLabels: {app: prometheus, role: monitoring, name: seed}
  endpoints:
    - port: web
      path: /federate
      honorLabels: true
      params:
        match[]: ['{__name__=~"bootstore_.+",__name__!~".+_bucket",namespace="{{ include "bootstore.namespace" . }}"}']

{{- /* The seed's Alertmanager groups alerts by `service`, and drops those without a `visibility`. */}}
{{- $alerts := .Files.Get "alerts.yaml" | fromYaml }}
{{- range $group := $alerts.groups }}
  {{- range $rule := $group.rules }}
    {{- $_ := merge $rule.labels (dict "service" "bootstore" "type" "seed" "visibility" "operator") }}
  {{- end }}
{{- end }}
{{- range $prometheus := list "seed" "aggregate" }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "bootstore.metadata" (list $ $prometheus) | nindent 2 }}
    prometheus: {{ $prometheus }}
spec: {{- toYaml $alerts | nindent 2 }}
{{- end }}
{{- end }}
