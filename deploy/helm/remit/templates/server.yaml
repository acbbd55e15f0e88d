{{- $name := include "remit.name" . }}
{{- $server := dict "root" . "component" "server" "name" $name "values" .Values }}
{{- $postgres := .Values.postgres.secretName }}
{{- $policies := .Values.policies | default (dict "deny.cedar" "forbid (principal, action, resource);\n") }}

{{- if and (gt (int .Values.replicas) 1) (not $postgres) }}
{{- fail "more than one replica needs postgres.secretName, since only one server can use a store file" }}
{{- end }}
{{- if eq .Values.tls.insecure (ne .Values.tls.secretName "") }}
{{- fail "set either tls.secretName, or tls.insecure if something else encrypts the traffic" }}
{{- end }}
{{- if and .Values.tls.privateCA .Values.tls.insecure }}
{{- fail "tls.privateCA needs tls.secretName" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "remit.metadata" $server | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  progressDeadlineSeconds: {{ add .Values.startupSeconds 600 }}
  strategy:
    {{- if $postgres }}
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- else }}
    type: Recreate # The old server must let go of the file first.
    {{- end }}
  selector:
    matchLabels: {{- include "remit.selector" $server | nindent 6 }}
  template:
    metadata: {{- include "remit.podMetadata" $server | nindent 6 }}
    spec:
      {{- include "remit.podSettings" $server | nindent 6 }}
      containers:
        - name: remit
          image: {{ include "remit.image" . | quote }}
          args:
            - serve
            - --policies=/policies
            - --data=/data
            - --grpc=:7411
            - --http=:7412
            - --log-format=json
            {{- if .Values.tls.secretName }}
            - --tls-cert=/etc/remit/tls/tls.crt
            - --tls-key=/etc/remit/tls/tls.key
            {{- end }}
            {{- with .Values.publicURL }}
            - {{ print "--public-url=" . | quote }}
            {{- end }}
            {{- range .Values.args }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- if $postgres }}
            - name: REMIT_STORE
              valueFrom:
                secretKeyRef: {name: {{ quote $postgres }}, key: {{ quote .Values.postgres.urlKey }}}
            {{- end }}
            {{- include "remit.env" $server | nindent 12 }}
          ports:
            - {name: grpc, containerPort: 7411}
            - {name: http, containerPort: 7412}
          {{- include "remit.containerSettings" $server | nindent 10 }}
          {{- if $postgres }}
          {{- include "remit.pauseBeforeStop" . | nindent 10 }}
          {{- end }}
          volumeMounts:
            - {name: policies, mountPath: /policies, readOnly: true}
            {{- include "remit.volumeMounts" $server | nindent 12 }}
      volumes:
        - name: data
          {{- if $postgres }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim: {claimName: {{ .Values.volume.existingClaim | default $name | quote }}}
          {{- end }}
        - name: policies
          configMap:
            name: {{ $name }}
            items:
              {{- range $path, $_ := $policies }}
              - {key: {{ include "remit.policyKey" $path | quote }}, path: {{ toJson $path }}}
              {{- end }}
        {{- include "remit.volumes" $server | nindent 8 }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "remit.metadata" $server | nindent 2 }}
data:
  {{- range $path, $text := $policies }}
  {{ include "remit.policyKey" $path | quote }}: {{ quote $text }}
  {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "remit.metadata" $server | nindent 2 }}
  annotations: {{- toYaml .Values.service.annotations | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "remit.selector" $server | nindent 4 }}
  ports:
    - {name: grpc, port: 7411, targetPort: grpc, appProtocol: {{ ternary "grpc" "tls" .Values.tls.insecure }}}
    - {name: http, port: 7412, targetPort: http, appProtocol: {{ ternary "http" "https" .Values.tls.insecure }}}
{{- if not (or $postgres .Values.volume.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "remit.metadata" $server | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.volume.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ .Values.volume.size }}}
{{- end }}
{{- include "remit.disruptionBudget" $server }}
