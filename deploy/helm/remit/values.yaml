# docs/operator/deploy.md has examples. No value holds a secret: each names a Secret that you create in the release's namespace.

image:
  # Required. Remit publishes no image, so these name your copy of what `make image` builds.
  repository: ""
  tag: ""
  # In place of the tag: sha256:...
  digest: ""
  pullPolicy: IfNotPresent
  # The names of Secrets.
  pullSecrets: []

# More than one needs PostgreSQL.
replicas: 1

postgres:
  # A Secret with the database's postgres:// URL. Without one, the store is a file on the volume below.
  secretName: ""
  urlKey: url

# Unused with PostgreSQL. It must be a disk, and not a network file system. `helm uninstall` leaves it in place.
volume:
  size: 10Gi
  # Empty means the cluster's default.
  storageClass: ""
  # A PersistentVolumeClaim to use in place of a new one.
  existingClaim: ""

# The bundle's files, from path to text. With none, every call is denied until `remit bundle push`.
# On PostgreSQL they count only for an empty store.
policies: {}

# Set either secretName or insecure.
tls:
  # A Secret with tls.crt and tls.key. A renewal needs no restart.
  secretName: ""
  # Whether the gateway, and commands in the pod, trust that Secret's ca.crt in place of the public roots.
  privateCA: false
  # The name that they expect in the certificate. Empty means SERVICE.NAMESPACE.svc.
  serverName: ""
  # Serve without TLS, where a mesh encrypts the traffic.
  insecure: false

# Where people reach the console, for the links in approval requests and for signing in.
publicURL: ""

# Further flags of `remit serve`.
args: []
# Further variables, as in a container. Take a secret's value from valueFrom.secretKeyRef.
env: []
# The names of Secrets to mount, each at /etc/remit/secrets/NAME.
secrets: []

# How long a start may take. It includes checking a store file, and any migration.
startupSeconds: 1800

service:
  type: ClusterIP
  annotations: {}

# GOMEMLIMIT is set a fifth below the memory limit, which must be in Mi or Gi.
resources:
  requests: {cpu: 500m, memory: 512Mi}
  limits: {memory: 1Gi}

# It applies to more than one replica. A budget for a single replica would only block the draining of its node.
disruptionBudget:
  maxUnavailable: 1

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}

# The MCP gateway, `remit mcp --http`. The keys that it shares with the server mean the same.
gateway:
  enabled: false
  replicas: 1

  # Required. Where agents reach the gateway, such as https://tools.example.com/mcp.
  publicURL: ""
  # Required. Whose tokens the agents bring.
  oidcIssuer: ""
  # Required. The upstreams of gateway.yaml. An edit needs no restart.
  upstreams: {}

  key:
    # Required. A Secret with a Remit key that has the enforcer role.
    secretName: ""
    tokenKey: token

  # Set either secretName or insecure.
  tls:
    secretName: ""
    insecure: false

  # An image that is built on Remit's and adds programs, for upstreams with a `command`. Empty means Remit's own.
  image: ""
  # A PersistentVolumeClaim for logins to hosted servers, and for reports that wait while Remit is down. Replicas must
  # share it. Without one, those are lost with the pod.
  existingClaim: ""

  args: []
  env: []
  secrets: []
  startupSeconds: 120
  service:
    type: ClusterIP
    annotations: {}
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 1Gi}
  disruptionBudget:
    maxUnavailable: 1
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
