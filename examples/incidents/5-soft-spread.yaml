# vesoft-inc/nebula-operator#425: ScheduleAnyway left 10, 10 and 8 pods in three zones.
apiVersion: apps.nebula-graph.io/v1alpha1
kind: NebulaCluster
metadata:
  name: uneven
  namespace: db
spec:
  topologySpreadConstraints:
    - topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: ScheduleAnyway
  graphd:
    replicas: 28
  metad:
    replicas: 3
    dataVolumeClaim:
      storageClassName: local-storage
      resources: {requests: {storage: 10Gi}}
  storaged:
    replicas: 3
    dataVolumeClaims:
      - storageClassName: local-storage
        resources: {requests: {storage: 100Gi}}
