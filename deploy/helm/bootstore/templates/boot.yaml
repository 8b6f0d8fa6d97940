{{- $boot := include "bootstore.boot" . | fromJson }}
{{- $exposed := or ($boot.istio).enabled $boot.ingress.enabled (ne $boot.service.type "ClusterIP") }}
{{- /* A registration's values hold for all seeds. Those without a boot URL deliver copies. */}}
{{- $stubs := and .Values.gardener.enabled (eq .Values.gardener.deliver "stub") (not (include "bootstore.registered" .)) }}
{{- if and (or $exposed $stubs) (not $boot.url) }}
  {{- fail "machines need boot.url" }}
{{- end }}
{{- if and (or $exposed $boot.privateCA) (not $boot.tlsSecretName) }}
  {{- fail "machines need a certificate for boot.url: set boot.tlsSecretName" }}
{{- end -}}
apiVersion: v1
kind: Service
metadata: {{- include "bootstore.metadata" (list . "boot") | nindent 2 }}
  annotations: {{- include "bootstore.allow" (list "world-to" 7442) | nindent 4 }}
    {{- if ($boot.istio).enabled }}
    # A seed's Istio sees only what is exported to it.
    networking.istio.io/exportTo: {{ quote $boot.istio.namespace }}
    {{- end }}
    {{- with $boot.service.annotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  type: {{ $boot.service.type }}
  selector: {{- include "bootstore.labels" (list . "server") | nindent 4 }}
  ports:
    - {name: boot, port: 443, targetPort: 7442, appProtocol: https}
{{- if $boot.ingress.enabled }}
{{- $url := urlParse $boot.url }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "bootstore.metadata" (list . "boot") | nindent 2 }}
  annotations: {{ toJson $boot.ingress.annotations }}
spec:
  {{- with $boot.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - {hosts: [{{ quote $url.hostname }}], secretName: {{ quote $boot.tlsSecretName }}}
  rules:
    - host: {{ quote $url.hostname }}
      http:
        paths:
          - path: {{ $url.path | default "/" | quote }}
            pathType: Prefix
            backend: {service: {name: {{ include "bootstore.name" (list . "boot") | quote }}, port: {name: boot}}}
{{- end }}
