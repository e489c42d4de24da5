# Serves the Secret plimsoll-serving, and takes away the rights that self-made certificates need.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment, name: plimsoll}
    patch: |
      - {op: test, path: /spec/template/spec/containers/0/args/1, value: --tls-secret=plimsoll-tls}
      - {op: replace, path: /spec/template/spec/containers/0/args/1, value: --tls-cert=/etc/plimsoll-tls/tls.crt}
      - {op: add, path: /spec/template/spec/containers/0/args/2, value: --tls-key=/etc/plimsoll-tls/tls.key}
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: {name: tls, mountPath: /etc/plimsoll-tls, readOnly: true}
      - op: add
        path: /spec/template/spec/volumes/-
        value: {name: tls, secret: {secretName: plimsoll-serving}}
  - target: {kind: Role, name: plimsoll}
    patch: |
      - {op: test, path: /rules/0/resources/0, value: secrets}
      - {op: remove, path: /rules/0}
  - target: {kind: ClusterRole, name: plimsoll}
    patch: |
      - {op: test, path: /rules/0/apiGroups/0, value: admissionregistration.k8s.io}
      - {op: remove, path: /rules/0}
