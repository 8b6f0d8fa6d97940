{{- /*
The boot URL on the seed's Istio ingress gateway. The gateway logs the path of every request that it decrypts, and
links are credentials. So it routes by SNI alone, and TLS runs from the machine to the server.
boot.yaml refuses a missing URL or certificate.
*/}}
{{- $boot := include "bootstore.boot" . | fromJson }}
{{- if and ($boot.istio).enabled $boot.url }}
{{- $istio := $boot.istio }}
{{- $self := list . "boot" }}
{{- $name := include "bootstore.name" $self }}
{{- $url := urlParse $boot.url }}
{{- $host := $url.hostname }}
{{- /* Gardener lets the gateway reach the pods only if the route has the Service's full name, and a port number. */}}
{{- $service := printf "%s.%s.svc.cluster.local" $name (include "bootstore.namespace" .) }}

{{- if not (and $istio.namespace $istio.selector) }}
  {{- fail "boot.istio needs the gateway's namespace and pod labels: set boot.istio.namespace and boot.istio.selector" }}
{{- end }}
{{- if not (regexMatch "^([a-z0-9]([a-z0-9-]*[a-z0-9])?\\.)+[a-z]([a-z0-9-]*[a-z0-9])?$" $host) }}
  {{- fail (printf "the Istio gateway routes by name: boot.url needs a full DNS name in lower case, not %s" $host) }}
{{- end }}
{{- if not (has $url.host (list $host (print $host ":443"))) }}
  {{- fail "the Istio gateway listens on port 443: remove the port from boot.url" }}
{{- end -}}

apiVersion: networking.istio.io/v1beta1
kind: Gateway
metadata: {{- include "bootstore.metadata" $self | nindent 2 }}
spec:
  selector: {{ toJson $istio.selector }}
  servers:
    - hosts: [{{ quote $host }}]
      port: {name: tls, number: 443, protocol: TLS}
      tls: {mode: PASSTHROUGH}
---
apiVersion: networking.istio.io/v1beta1
kind: VirtualService
metadata: {{- include "bootstore.metadata" $self | nindent 2 }}
spec:
  exportTo: [{{ quote $istio.namespace }}]
  gateways: [{{ quote $name }}]
  hosts: [{{ quote $host }}]
  tls:
    - match:
        - {port: 443, sniHosts: [{{ quote $host }}]}
      route:
        - destination: {host: {{ quote $service }}, port: {number: 443}}
---
apiVersion: networking.istio.io/v1beta1
kind: DestinationRule
metadata: {{- include "bootstore.metadata" $self | nindent 2 }}
spec:
  exportTo: [{{ quote $istio.namespace }}]
  host: {{ quote $service }}
  trafficPolicy:
    # The stream is the machine's own TLS. The gateway must not wrap it in a second one.
    tls: {mode: DISABLE}
{{- end }}
