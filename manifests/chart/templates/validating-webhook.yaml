apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "plimsoll.configurationMetadata" . | nindent 2 }}
webhooks:
  - name: validate.plimsoll.dev
    {{- include "plimsoll.webhook" (dict "root" . "path" "/validate") | nindent 4 }}
    rules:
      {{- include "plimsoll.rule" (dict "group" "storage.k8s.io" "version" "v1" "resources" (list "storageclasses")) | nindent 6 }}
      {{- include "plimsoll.rule" (dict "group" "" "version" "v1" "resources" (list "persistentvolumeclaims")) | nindent 6 }}
      {{- include "plimsoll.rule" (dict "group" "apps" "version" "v1" "resources" (list "statefulsets") "scale" true) | nindent 6 }}
      {{- range .Files.Get "files/operators.yaml" | fromYamlArray }}
      {{- include "plimsoll.rule" . | nindent 6 }}
      {{- end }}
