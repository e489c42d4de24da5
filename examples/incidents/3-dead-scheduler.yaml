# pingcap/tidb-operator#1282: tidb-scheduler may not list csinodes. Behind that, the volumes are too small.
apiVersion: pingcap.com/v1alpha1
kind: TidbCluster
metadata:
  name: no-events
  namespace: db
spec:
  version: v8.5.2
  schedulerName: tidb-scheduler
  pd:
    replicas: 3
    storageClassName: local-storage
    requests: {storage: 10Gi}
  tikv:
    replicas: 3
    storageClassName: local-storage
    requests: {storage: 500Gi}
