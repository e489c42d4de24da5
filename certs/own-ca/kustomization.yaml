# Needs ca.crt, tls.crt and tls.key in this folder; see ../README.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../manifests
components:
  - ../mounted
secretGenerator:
  - name: plimsoll-serving
    namespace: plimsoll-system
    type: kubernetes.io/tls
    files: [ca.crt, tls.crt, tls.key]
    options: {disableNameSuffixHash: true}
replacements:
  - source: {kind: Secret, name: plimsoll-serving, fieldPath: "data.[ca.crt]"}
    targets:
      - select: {kind: MutatingWebhookConfiguration}
        fieldPaths:
          - webhooks.0.clientConfig.caBundle
          - webhooks.1.clientConfig.caBundle
        options: {create: true}
      - select: {kind: ValidatingWebhookConfiguration}
        fieldPaths:
          - webhooks.0.clientConfig.caBundle
        options: {create: true}
