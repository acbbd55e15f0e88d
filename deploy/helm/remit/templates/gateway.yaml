{{- if .Values.gateway.enabled }}
{{- $values := .Values.gateway }}
{{- $name := printf "%s-gateway" (include "remit.name" .) }}
{{- $gateway := dict "root" . "component" "gateway" "name" $name "values" $values }}

{{- if eq $values.tls.insecure (ne $values.tls.secretName "") }}
{{- fail "set either gateway.tls.secretName, or gateway.tls.insecure if something else encrypts the traffic" }}
{{- end }}
{{- if not $values.upstreams }}
{{- fail "set gateway.upstreams to the MCP servers behind the gateway" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "remit.metadata" $gateway | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  progressDeadlineSeconds: {{ add $values.startupSeconds 600 }}
  selector:
    matchLabels: {{- include "remit.selector" $gateway | nindent 6 }}
  template:
    metadata: {{- include "remit.podMetadata" $gateway | nindent 6 }}
    spec:
      {{- include "remit.podSettings" $gateway | nindent 6 }}
      containers:
        - name: gateway
          image: {{ $values.image | default (include "remit.image" .) | quote }}
          args:
            - mcp
            - --config=/etc/remit/gateway/gateway.yaml
            - --server={{ include "remit.name" . }}.{{ .Release.Namespace }}.svc:7411
            - --token-file=/etc/remit/key/token
            - --http=:7420
            - {{ required "set gateway.publicURL to where agents reach the gateway" $values.publicURL | print "--public-url=" | quote }}
            - {{ required "set gateway.oidcIssuer to whose tokens agents bring" $values.oidcIssuer | print "--oidc-issuer=" | quote }}
            {{- if $values.tls.insecure }}
            - --insecure-http
            {{- else }}
            - --tls-cert=/etc/remit/tls/tls.crt
            - --tls-key=/etc/remit/tls/tls.key
            {{- end }}
            {{- range $values.args }}
            - {{ quote . }}
            {{- end }}
          env:
            - {name: XDG_CONFIG_HOME, value: /data/config}
            - {name: XDG_CACHE_HOME, value: /data/cache}
            {{- include "remit.env" $gateway | nindent 12 }}
          ports:
            - {name: http, containerPort: 7420}
          {{- include "remit.containerSettings" $gateway | nindent 10 }}
          {{- include "remit.pauseBeforeStop" . | nindent 10 }}
          volumeMounts:
            - {name: config, mountPath: /etc/remit/gateway, readOnly: true}
            - {name: key, mountPath: /etc/remit/key, readOnly: true}
            {{- include "remit.volumeMounts" $gateway | nindent 12 }}
      volumes:
        - name: data
          {{- with $values.existingClaim }}
          persistentVolumeClaim: {claimName: {{ quote . }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        - name: config
          configMap: {name: {{ $name }}}
        - name: key
          secret:
            secretName: {{ required "set gateway.key.secretName to a Secret with an enforcer's key" $values.key.secretName | quote }}
            items: [{key: {{ quote $values.key.tokenKey }}, path: token}]
        {{- include "remit.volumes" $gateway | nindent 8 }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "remit.metadata" $gateway | nindent 2 }}
data:
  gateway.yaml: {{ dict "upstreams" $values.upstreams | toYaml | quote }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "remit.metadata" $gateway | nindent 2 }}
  annotations: {{- toYaml $values.service.annotations | nindent 4 }}
spec:
  type: {{ $values.service.type }}
  selector: {{- include "remit.selector" $gateway | nindent 4 }}
  sessionAffinity: ClientIP # Approval prompts and cancellations must reach the replica that has the call.
  ports:
    - {name: http, port: 7420, targetPort: http, appProtocol: {{ ternary "http" "https" $values.tls.insecure }}}
{{- include "remit.disruptionBudget" $gateway }}
{{- end }}
