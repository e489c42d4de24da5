{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "plimsoll.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "plimsoll.labels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 10250}]
      from: {{ toJson .Values.networkPolicy.webhookFrom }}
    - ports: [{port: 8080}]
      from: {{ toJson .Values.networkPolicy.adminFrom }}
{{- end }}
