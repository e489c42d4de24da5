apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "plimsoll.configurationMetadata" . | nindent 2 }}
webhooks:
  - name: mutate.plimsoll.dev
    {{- include "plimsoll.webhook" (dict "root" . "path" "/mutate") | nindent 4 }}
    rules:
      {{- range .Files.Get "files/operators.yaml" | fromYamlArray }}
      {{- include "plimsoll.rule" (omit . "scale") | nindent 6 }}
      {{- end }}
  - name: mutate-statefulsets.plimsoll.dev
    {{- include "plimsoll.webhook" (dict "root" . "path" "/mutate") | nindent 4 }}
    objectSelector:
      matchLabels:
        plimsoll.dev/database: "true"
    rules:
      {{- include "plimsoll.rule" (dict "group" "apps" "version" "v1" "resources" (list "statefulsets")) | nindent 6 }}
