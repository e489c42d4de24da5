image:
  repository: plimsoll
  # The chart's appVersion, if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 2

# Enough for 5,000 nodes and 150,000 pods; see docs/performance.md. A CPU limit would only add latency.
resources:
  requests:
    cpu: 50m
    memory: 128Mi
  limits:
    memory: 256Mi

priorityClassName: ""
nodeSelector: {}
tolerations: []
podAnnotations: {}
# text or json
logFormat: json

# The settings file; see docs/settings.md.
settings:
  mode: enforce

webhook:
  # With Fail, nothing that Plimsoll judges can be written while it is down.
  failurePolicy: Ignore
  timeoutSeconds: 3
  # Never sent to Plimsoll. Its own namespace is always added.
  excludedNamespaces:
    - kube-system
    - kube-public
    - kube-node-lease

service:
  port: 443

tls:
  # A Secret with tls.crt and tls.key. If empty, Plimsoll makes and rotates its own certificates.
  existingSecret: ""
  # With existingSecret: the CA in PEM form, or else the cert-manager Certificate to take it from.
  caBundle: ""
  certManagerCertificate: ""
  # A ConfigMap with ca.crt. If set, only clients with a certificate from that CA are served.
  clientCAConfigMap: ""

audit:
  enabled: true
  interval: 5m

networkPolicy:
  enabled: false
  # Who may reach the webhook and the admin port, as NetworkPolicy peers. If empty, anyone.
  webhookFrom: []
  adminFrom: []

monitoring:
  serviceMonitor: false
  alertRules: false
  dashboard: false
  # Added to those three, for the selectors of Prometheus and Grafana.
  labels: {}
