{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "plimsoll.monitoringMetadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "plimsoll.labels" . | nindent 6 }}
  endpoints:
    - port: admin
      # An audit finding's namespace is the database's, not Plimsoll's.
      honorLabels: true
{{- end }}
{{- if .Values.monitoring.alertRules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "plimsoll.monitoringMetadata" . | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: plimsoll-dashboard
  namespace: {{ .Release.Namespace }}
  labels:
    {{- merge (dict "grafana_dashboard" "1") .Values.monitoring.labels (include "plimsoll.labels" . | fromYaml) | toYaml | nindent 4 }}
data:
  plimsoll.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
