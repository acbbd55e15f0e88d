image:
  digest: sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
  pullSecrets: [registry]
policies:
  tools/für alle.yaml: "name: x # \"quoted\", {{ not a template }}\r\n"
  tools_für alle.yaml: ""
secrets: [database.ca]
service: {type: LoadBalancer, annotations: {example.com/internal: "true"}}
disruptionBudget: {maxUnavailable: 34%}
podAnnotations: {prometheus.io/scrape: "true"}
podLabels: {team: platform}
nodeSelector: {kubernetes.io/arch: arm64}
tolerations: [{key: dedicated, operator: Exists}]
affinity:
  nodeAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 1, preference: {matchExpressions: [{key: disk, operator: Exists}]}}
gateway:
  image: registry.example.com/tools:1
  existingClaim: logins
  resources: {limits: {memory: 300Mi}}
  tls: {secretName: "", insecure: true}
