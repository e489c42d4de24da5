{{- define "plimsoll.labels" -}}
app.kubernetes.io/name: plimsoll
{{- end }}

{{/* One Plimsoll serves a whole cluster, so names do not depend on the release. */}}
{{- define "plimsoll.metadata" -}}
name: plimsoll
namespace: {{ .Release.Namespace }}
labels:
  {{- include "plimsoll.labels" . | nindent 2 }}
{{- end }}

{{- define "plimsoll.clusterMetadata" -}}
name: plimsoll
labels:
  {{- include "plimsoll.labels" . | nindent 2 }}
{{- end }}

{{- define "plimsoll.monitoringMetadata" -}}
{{ include "plimsoll.metadata" . }}
  {{- with .Values.monitoring.labels }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{- define "plimsoll.configurationMetadata" -}}
{{ include "plimsoll.clusterMetadata" . }}
{{- with .Values.tls.certManagerCertificate }}
annotations:
  cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/{{ . }}
{{- end }}
{{- end }}

{{/* What all webhooks share. Takes the root context and the path. */}}
{{- define "plimsoll.webhook" -}}
{{- $ := .root -}}
admissionReviewVersions: [v1]
sideEffects: None
failurePolicy: {{ $.Values.webhook.failurePolicy }}
timeoutSeconds: {{ $.Values.webhook.timeoutSeconds }}
clientConfig:
  service:
    name: plimsoll
    namespace: {{ $.Release.Namespace }}
    path: {{ .path }}
    port: {{ $.Values.service.port }}
  {{- if $.Values.tls.caBundle }}
  caBundle: {{ b64enc $.Values.tls.caBundle }}
  {{- end }}
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ append $.Values.webhook.excludedNamespaces $.Release.Namespace | uniq | toJson }}
matchConditions:
  # Nobody reads a warning to these, and they are never denied.
  - name: not-from-kubernetes-itself
    expression: >-
      !request.userInfo.username.matches('^system:(kube-controller-manager|kube-scheduler|serviceaccount:kube-system:(persistent-volume-binder|generic-garbage-collector|horizontal-pod-autoscaler|(statefulset|pvc-protection|expand|ephemeral-volume)-controller))$')
  # Leaves out status, finalizers, the binding of a claim, and whatever is being deleted.
  - name: changes-what-is-judged
    expression: >-
      request.operation == 'CREATE' || (!has(object.metadata.deletionTimestamp) && (
      !has(object.spec) || !has(oldObject.spec) || object.spec != oldObject.spec ||
      (request.resource.resource != 'persistentvolumeclaims' && (
      (has(object.metadata.labels) ? object.metadata.labels : {}) != (has(oldObject.metadata.labels) ? oldObject.metadata.labels : {}) ||
      (has(object.metadata.annotations) ? object.metadata.annotations : {}) != (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {})))))
{{- end }}

{{- define "plimsoll.rule" -}}
- apiGroups: [{{ quote .group }}]
  apiVersions: [{{ .version }}]
  operations: [CREATE, UPDATE]
  resources:
    {{- range .resources }}
    - {{ . }}
    {{- if $.scale }}
    - {{ . }}/scale
    {{- end }}
    {{- end }}
{{- end }}
