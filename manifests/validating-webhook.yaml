# Written by scripts/render-manifests from chart/templates/validating-webhook.yaml.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: plimsoll
  labels:
    app.kubernetes.io/name: plimsoll
webhooks:
  - name: validate.plimsoll.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 3
    clientConfig:
      service:
        name: plimsoll
        namespace: plimsoll-system
        path: /validate
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kube-public","kube-node-lease","plimsoll-system"]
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
    rules:
      - apiGroups: ["storage.k8s.io"]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources:
          - storageclasses
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources:
          - persistentvolumeclaims
      - apiGroups: ["apps"]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources:
          - statefulsets
          - statefulsets/scale
      - apiGroups: ["pingcap.com"]
        apiVersions: [v1alpha1]
        operations: [CREATE, UPDATE]
        resources:
          - tidbclusters
      - apiGroups: ["apps.nebula-graph.io"]
        apiVersions: [v1alpha1]
        operations: [CREATE, UPDATE]
        resources:
          - nebulaclusters
      - apiGroups: ["core.pingcap.com"]
        apiVersions: [v1alpha1]
        operations: [CREATE, UPDATE]
        resources:
          - pdgroups
          - pdgroups/scale
          - tikvgroups
          - tikvgroups/scale
          - tidbgroups
          - tidbgroups/scale
          - tiflashgroups
          - tiflashgroups/scale
          - ticdcgroups
          - ticdcgroups/scale
          - tiproxygroups
          - tiproxygroups/scale
          - tsogroups
          - tsogroups/scale
          - schedulinggroups
          - schedulinggroups/scale
          - schedulergroups
          - schedulergroups/scale
          - routergroups
          - routergroups/scale
          - resourcemanagergroups
          - resourcemanagergroups/scale
          - tikvworkergroups
          - tikvworkergroups/scale
          - dmgroups
          - dmgroups/scale
          - dmworkergroups
          - dmworkergroups/scale
      - apiGroups: ["postgresql.cnpg.io"]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources:
          - clusters
          - clusters/scale
