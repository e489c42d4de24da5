# pingcap/tidb-operator#129: a class that waits for a pod, on storage that has no topology.
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: shared
provisioner: nfs.csi.k8s.io
volumeBindingMode: WaitForFirstConsumer
