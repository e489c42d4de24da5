apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../manifests
  - certificates.yaml
components:
  - ../mounted
patches:
  - target: {group: admissionregistration.k8s.io}
    patch: |
      - op: add
        path: /metadata/annotations
        value: {cert-manager.io/inject-ca-from: plimsoll-system/plimsoll-serving}
