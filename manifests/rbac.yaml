# Written by scripts/render-manifests from chart/templates/rbac.yaml.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: plimsoll
  namespace: plimsoll-system
  labels:
    app.kubernetes.io/name: plimsoll
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: plimsoll
  labels:
    app.kubernetes.io/name: plimsoll
rules:
  # For caBundle.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [plimsoll]
    verbs: [get, patch]
  # What scheduling depends on.
  - apiGroups: [""]
    resources: [namespaces, nodes, pods, persistentvolumes, persistentvolumeclaims, resourcequotas, limitranges]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csidrivers, csinodes, csistoragecapacities]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  # Whether a scheduler is alive.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, watch]
  # Whether nodes can still appear.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cluster-autoscaler-status]
    verbs: [list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list, watch]
  # Which permission a dead scheduler lacks.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # get: the object behind a write to /scale. list: the audit.
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list]
  - apiGroups: [pingcap.com]
    resources:
      - tidbclusters
    verbs: [list]
  - apiGroups: [apps.nebula-graph.io]
    resources:
      - nebulaclusters
    verbs: [list]
  - apiGroups: [core.pingcap.com]
    resources:
      - pdgroups
      - tikvgroups
      - tidbgroups
      - tiflashgroups
      - ticdcgroups
      - tiproxygroups
      - tsogroups
      - schedulinggroups
      - schedulergroups
      - routergroups
      - resourcemanagergroups
      - tikvworkergroups
      - dmgroups
      - dmworkergroups
    verbs: [get, list]
  - apiGroups: [postgresql.cnpg.io]
    resources:
      - clusters
    verbs: [get, list]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: plimsoll
  labels:
    app.kubernetes.io/name: plimsoll
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: plimsoll
subjects:
  - kind: ServiceAccount
    name: plimsoll
    namespace: plimsoll-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: plimsoll
  namespace: plimsoll-system
  labels:
    app.kubernetes.io/name: plimsoll
# Plimsoll creates these by server-side apply, for which create can be held to one name.
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [plimsoll-tls]
    verbs: [get, create, patch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [plimsoll-audit]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: plimsoll
  namespace: plimsoll-system
  labels:
    app.kubernetes.io/name: plimsoll
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: plimsoll
subjects:
  - kind: ServiceAccount
    name: plimsoll
    namespace: plimsoll-system
