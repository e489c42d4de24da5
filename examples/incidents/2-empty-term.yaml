# pingcap/tidb-operator#516: a required node affinity term without expressions matches no node.
apiVersion: pingcap.com/v1alpha1
kind: TidbCluster
metadata:
  name: empty-term
  namespace: db
spec:
  version: v8.5.2
  pd:
    replicas: 3
    storageClassName: local-storage
    requests: {storage: 10Gi}
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions: []
  tikv:
    replicas: 3
    storageClassName: local-storage
    requests: {storage: 100Gi}
