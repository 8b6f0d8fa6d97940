# "A registration" is an install by gardenlet, from deploy/extension.yaml.

image:
  # Build it from deploy/Dockerfile, and push it where the seed can pull.
  repository: bootstore
  # By default the chart's appVersion.
  tag: ""
  pullSecrets: []

# A Secret with the key `master.key`, from `bootstore keygen`. You create it, except in a registration without Redis.
# The chart only mounts it, so no upgrade, sync or uninstall can replace or remove it.
keySecretName: bootstore-key

server:
  # More than one needs Redis.
  replicas: 1
  redis:
    # A Secret whose key `url` is the value of --store. Without it the store is on a volume.
    secretName: ""
    # A Secret whose key `ca.crt` is the private CA of a rediss:// URL.
    caSecretName: ""
  # A registration reads these only when it makes the volume.
  volume:
    size: 1Gi
    storageClassName: ""
  # For a Redis within the seed, add Gardener's label networking.resources.gardener.cloud/to-SERVICE-tcp-PORT: allowed.
  podLabels: {}
  # Region rules, as in docs/gardener.md.
  policy: {}
  # Whose JSON Web Tokens are accepted, as in docs/identity.md. A change needs no restart.
  auth:
    issuers: []
    # The text of each file that a caFile or jwksFile names. The cluster's own CA is there as kube-root-ca.crt.
    files: {}
  extraArgs: []
  # Further variables of the container, such as OTEL_EXPORTER_OTLP_ENDPOINT for traces.
  extraEnv: []
  # The requests are from `make sizing`. If you add limits.memory, it also becomes GOMEMLIMIT.
  resources:
    requests: {cpu: 8m, memory: 53Mi}

# What machines fetch from. Only this port is exposed. Copies need none of it.
boot:
  # The address that machines see. Stubs hold it for months, so use a name that will last.
  # In a registration with Istio, the default is https://bootstore.INGRESS_DOMAIN_OF_THE_SEED.
  url: ""
  # In a registration, the seeds that machines cannot reach. They get no boot URL, and deliver copies.
  exceptSeeds: []
  # A kubernetes.io/tls Secret for that name. Without it, a registration makes a private CA and a certificate.
  tlsSecretName: ""
  # Whether that Secret has a `ca.crt` that machines do not trust yet. Stubs then carry it.
  privateCA: false
  service:
    type: ClusterIP
    annotations: {}
  # The seed's Istio ingress gateway, which passes TLS through to the server.
  istio:
    enabled: false
    # The gateway's namespace and pod labels: `sni.ingress` in gardenlet's configuration, and the role that it adds.
    # Helm merges your labels with these. To remove one, set it to null.
    namespace: istio-ingress
    selector: {app: istio-ingressgateway, istio: ingressgateway, istio-role: seed}
  # For a cluster with an Ingress controller. A seed has none from Gardener v1.155.
  ingress:
    enabled: false
    className: ""
    # The controller must speak HTTPS to the Service, and must not log paths: links are credentials.
    # With only these annotations, nginx does not verify the server's certificate.
    annotations:
      nginx.ingress.kubernetes.io/backend-protocol: HTTPS
      nginx.ingress.kubernetes.io/enable-access-log: "false"

# The reconciler. gardenlet adds what it knows of the seed to this key.
gardener:
  enabled: true
  replicas: 2
  # copy or stub.
  deliver: copy
  providersReadRefs: false
  # One label. gardener.cloud/role=shoot covers a whole seed.
  namespaceSelector: bootstore.extensions.gardener.cloud/enabled=true
  # If set, the reconciler signs in with a projected token for this audience, and the server accepts no static one from it.
  # server.auth.issuers then needs a rule that gives its service account the role write in all clusters.
  tokenAudience: ""
  extraArgs: []
  # The requests are from `make sizing`. If you add limits.memory, it also becomes GOMEMLIMIT.
  resources:
    requests: {cpu: 6m, memory: 80Mi}

# ServiceMonitors and alerting rules for a seed's Prometheus. Needs the Prometheus operator's CRDs.
# While this is off, the pods have prometheus.io annotations instead.
monitoring:
  enabled: false

# Needs the VerticalPodAutoscaler CRD.
vpa:
  enabled: false
  minAllowed: {memory: 24Mi}

priorityClassName: ""
nodeSelector: {}
tolerations: []
