# pingcap/tidb-operator#2638: nothing keeps two of three TiKV out of one zone.
apiVersion: pingcap.com/v1alpha1
kind: TidbCluster
metadata:
  name: one-zone
  namespace: db
spec:
  version: v8.5.2
  pd:
    replicas: 3
    storageClassName: local-storage
    requests: {storage: 10Gi}
  tikv:
    replicas: 3
    storageClassName: local-storage
    requests: {storage: 100Gi}
