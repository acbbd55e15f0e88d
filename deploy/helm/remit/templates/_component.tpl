{{/*
What the server and the gateway have in common. Each template here takes a component, which is a dict of:
  root       the chart's context
  component  "server" or "gateway"
  name       the name of its Deployment and Service
  values     its part of the values
*/}}

{{- define "remit.selector" -}}
app.kubernetes.io/name: remit
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .component }}
{{- end }}

{{- define "remit.metadata" -}}
name: {{ .name }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "remit.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .root.Release.Service }}
  helm.sh/chart: {{ .root.Chart.Name }}-{{ .root.Chart.Version }}
{{- end }}

{{- define "remit.podMetadata" -}}
labels: {{- merge (include "remit.selector" . | fromYaml) .values.podLabels | toYaml | nindent 2 }}
annotations: {{- toYaml .values.podAnnotations | nindent 2 }}
{{- end }}

{{- define "remit.podSettings" -}}
automountServiceAccountToken: false
# Remit reads variables that start with REMIT_, as those for a Service named remit would.
enableServiceLinks: false
terminationGracePeriodSeconds: 30
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with .root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
nodeSelector: {{- toYaml .values.nodeSelector | nindent 2 }}
tolerations: {{- toYaml .values.tolerations | nindent 2 }}
affinity: {{- toYaml .values.affinity | nindent 2 }}
topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "remit.selector" . | nindent 8 }}
{{- end }}

{{- define "remit.containerSettings" -}}
{{- $scheme := ternary "HTTP" "HTTPS" .values.tls.insecure -}}
imagePullPolicy: {{ .root.Values.image.pullPolicy }}
resources: {{- toYaml .values.resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
startupProbe:
  httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: {{ div .values.startupSeconds 2 }}
livenessProbe:
  httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: {{ eq .component "server" | ternary "/readyz" "/healthz" }}, port: http, scheme: {{ $scheme }}}
  periodSeconds: 5
  timeoutSeconds: 3
{{- end }}

{{/* A stopping pod refuses new requests at once, so it first waits until the Service has stopped sending it any. */}}
{{- define "remit.pauseBeforeStop" -}}
lifecycle:
  preStop:
    sleep: {seconds: 5}
{{- end }}

{{/* The first variables tell commands how to reach the server: the gateway, and those of `kubectl exec`. */}}
{{- define "remit.env" -}}
{{- $tls := .root.Values.tls -}}
{{- if $tls.insecure -}}
- name: REMIT_INSECURE
  value: "true"
{{- else -}}
- name: REMIT_TLS_SERVER_NAME
  value: {{ $tls.serverName | default (printf "%s.%s.svc" (include "remit.name" .root) .root.Release.Namespace) | quote }}
{{- end }}
{{- if $tls.privateCA }}
- name: REMIT_TLS_CA
  value: /etc/remit/ca/ca.crt
{{- end }}
{{- with dig "limits" "memory" "" .values.resources }}
{{- $mebibytes := mul (regexFind "[0-9]+" .) (hasSuffix "Gi" . | ternary 1024 1) }}
- name: GOMEMLIMIT
  value: {{ div (mul $mebibytes 4) 5 }}MiB
{{- end }}
{{- with .values.env }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "remit.volumeMounts" -}}
- {name: data, mountPath: /data}
- {name: tmp, mountPath: /tmp}
{{- if .values.tls.secretName }}
- {name: tls, mountPath: /etc/remit/tls, readOnly: true}
{{- end }}
{{- if .root.Values.tls.privateCA }}
- {name: ca, mountPath: /etc/remit/ca, readOnly: true}
{{- end }}
{{- range $index, $name := .values.secrets }}
- {name: secret-{{ $index }}, mountPath: /etc/remit/secrets/{{ $name }}, readOnly: true}
{{- end }}
{{- end }}

{{/* The component adds the volume named data. */}}
{{- define "remit.volumes" -}}
- name: tmp
  emptyDir: {}
{{- with .values.tls.secretName }}
- name: tls
  secret: {secretName: {{ quote . }}}
{{- end }}
{{- if .root.Values.tls.privateCA }}
- name: ca
  secret:
    secretName: {{ quote .root.Values.tls.secretName }}
    items: [{key: ca.crt, path: ca.crt}]
{{- end }}
{{- range $index, $name := .values.secrets }}
- name: secret-{{ $index }}
  secret: {secretName: {{ quote $name }}}
{{- end }}
{{- end }}

{{- define "remit.disruptionBudget" -}}
{{- if gt (int .values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "remit.metadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ .values.disruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "remit.selector" . | nindent 6 }}
{{- end }}
{{- end }}
