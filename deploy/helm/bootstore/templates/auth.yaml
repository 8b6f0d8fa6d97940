{{- $auth := .Values.server.auth | default dict }}
{{- $files := $auth.files | default dict }}
{{- $audiences := list }}
{{- range $auth.issuers }}
  {{- $audiences = append $audiences .audience }}
  {{- range compact (list .caFile .jwksFile) }}
    {{- if not (or (hasKey $files .) (eq . "kube-root-ca.crt")) }}
      {{- fail (printf "an issuer names the file %q, which is not in server.auth.files" .) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- with .Values.gardener.tokenAudience }}
  {{- if not (has . $audiences) }}
    {{- fail "gardener.tokenAudience needs an issuer with that audience in server.auth.issuers" }}
  {{- end }}
{{- end }}
{{- with $auth.issuers }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "bootstore.metadata" (list $ "auth") | nindent 2 }}
data:
  auth.yaml: {{ toYaml (dict "issuers" .) | quote }}
  {{- range $name, $text := $files }}
  {{ quote $name }}: {{ toJson $text }}
  {{- end }}
{{- end }}
