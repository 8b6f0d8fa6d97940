{{- if not (include "bootstore.registered" .) -}}
apiVersion: v1
kind: Secret
metadata: {{- include "bootstore.metadata" (list . "internal") | nindent 2 }}
data: {{ include "bootstore.internal" . }}
{{- end }}
