# The scheduler of the third incident: installed, but without the right to list csinodes.
apiVersion: v1
kind: Namespace
metadata: {name: tidb-admin}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tidb-scheduler
  namespace: tidb-admin
  labels: {app.kubernetes.io/component: scheduler}
spec:
  replicas: 0
  selector:
    matchLabels: {app: tidb-scheduler}
  template:
    metadata:
      labels: {app: tidb-scheduler}
    spec:
      serviceAccountName: tidb-scheduler
      containers: [{name: scheduler, image: example/scheduler}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: tidb-scheduler}
rules:
  - apiGroups: ["", apps, policy]
    resources: ["*"]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csidrivers, csistoragecapacities]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: tidb-scheduler}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tidb-scheduler}
subjects: [{kind: ServiceAccount, name: tidb-scheduler, namespace: tidb-admin}]
