{{/* The server's name. It leaves room in 63 characters for a suffix such as "-gateway". */}}
{{- define "remit.name" -}}
{{- $name := ternary .Release.Name (printf "%s-remit" .Release.Name) (contains "remit" .Release.Name) -}}
{{- $name | trunc 54 | trimSuffix "-" -}}
{{- end }}

{{- define "remit.image" -}}
{{- $repository := required "set image.repository to your copy of the image that `make image` builds" .Values.image.repository -}}
{{- if .Values.image.digest -}}
{{ $repository }}@{{ .Values.image.digest }}
{{- else -}}
{{ $repository }}:{{ required "set image.tag or image.digest" .Values.image.tag }}
{{- end -}}
{{- end }}

{{/* A ConfigMap's key cannot hold a slash, so each file of the bundle gets a key that is made from its path. */}}
{{- define "remit.policyKey" -}}
{{ regexReplaceAll "[^A-Za-z0-9_.-]" (base .) "_" | trunc 200 }}-{{ sha256sum . | trunc 12 }}
{{- end }}
