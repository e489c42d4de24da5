apiVersion: pingcap.com/v1alpha1
kind: TidbCluster
metadata:
  name: orders
  namespace: db
spec:
  version: v8.5.2
  nodeSelector:
    pool: db
  pd:
    replicas: 3
    storageClassName: local-storage
    requests: {cpu: 2, memory: 4Gi, storage: 10Gi}
    config: |
      [replication]
      location-labels = ["zone", "host"]
  tikv:
    replicas: 3 # one for each zone
    storageClassName: local-storage
    requests: {cpu: 8, memory: 32Gi, storage: 100Gi}
    config: {}
  tidb:
    replicas: 2
    requests: {cpu: 2, memory: 8Gi}
    config: {}
