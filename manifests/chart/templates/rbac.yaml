apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "plimsoll.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "plimsoll.clusterMetadata" . | nindent 2 }}
rules:
  {{- if not .Values.tls.existingSecret }}
  # For caBundle.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [plimsoll]
    verbs: [get, patch]
  {{- end }}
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
    verbs: [get{{ if .Values.audit.enabled }}, list{{ end }}]
  {{- range .Files.Get "files/operators.yaml" | fromYamlArray }}
  {{- $verbs := concat (ternary (list "get") (list) .scale) (ternary (list "list") (list) $.Values.audit.enabled) }}
  {{- if $verbs }}
  - apiGroups: [{{ .group }}]
    resources:
      {{- toYaml .resources | nindent 6 }}
    verbs: [{{ join ", " $verbs }}]
  {{- end }}
  {{- end }}
  {{- if .Values.audit.enabled }}
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "plimsoll.clusterMetadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: plimsoll
subjects:
  - kind: ServiceAccount
    name: plimsoll
    namespace: {{ .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "plimsoll.metadata" . | nindent 2 }}
# Plimsoll creates these by server-side apply, for which create can be held to one name.
rules:
  {{- if not .Values.tls.existingSecret }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [plimsoll-tls]
    verbs: [get, create, patch]
  {{- end }}
  {{- if .Values.audit.enabled }}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [plimsoll-audit]
    verbs: [get, create, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "plimsoll.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: plimsoll
subjects:
  - kind: ServiceAccount
    name: plimsoll
    namespace: {{ .Release.Namespace }}
