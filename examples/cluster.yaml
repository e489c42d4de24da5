# A small cluster to try Plimsoll on: five nodes in three zones, with local disks and EBS.
apiVersion: v1
kind: Namespace
metadata: {name: db}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: local-storage}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: gp3
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
provisioner: ebs.csi.aws.com
volumeBindingMode: WaitForFirstConsumer
allowVolumeExpansion: true
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: kube-scheduler, namespace: kube-system}
spec: {holderIdentity: kube-scheduler, renewTime: "2027-01-01T00:00:00.000000Z"}
---
apiVersion: v1
kind: Node
metadata:
  name: node-a1
  labels: {kubernetes.io/hostname: node-a1, topology.kubernetes.io/zone: zone-a, pool: db}
status:
  allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: node-a1}
spec:
  drivers: [{name: ebs.csi.aws.com, nodeID: node-a1, topologyKeys: [topology.kubernetes.io/zone]}]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: node-a1-small}
spec:
  capacity: {storage: 20Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: local-storage
  local: {path: /mnt/disks/small}
  nodeAffinity:
    required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-a1]}]}]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: node-a1-large}
spec:
  capacity: {storage: 200Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: local-storage
  local: {path: /mnt/disks/large}
  nodeAffinity:
    required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-a1]}]}]}
---
apiVersion: v1
kind: Node
metadata:
  name: node-a2
  labels: {kubernetes.io/hostname: node-a2, topology.kubernetes.io/zone: zone-a, pool: db}
status:
  allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: node-a2}
spec:
  drivers: [{name: ebs.csi.aws.com, nodeID: node-a2, topologyKeys: [topology.kubernetes.io/zone]}]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: node-a2-small}
spec:
  capacity: {storage: 20Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: local-storage
  local: {path: /mnt/disks/small}
  nodeAffinity:
    required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-a2]}]}]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: node-a2-large}
spec:
  capacity: {storage: 200Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: local-storage
  local: {path: /mnt/disks/large}
  nodeAffinity:
    required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-a2]}]}]}
---
apiVersion: v1
kind: Node
metadata:
  name: node-b1
  labels: {kubernetes.io/hostname: node-b1, topology.kubernetes.io/zone: zone-b, pool: db}
status:
  allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: node-b1}
spec:
  drivers: [{name: ebs.csi.aws.com, nodeID: node-b1, topologyKeys: [topology.kubernetes.io/zone]}]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: node-b1-small}
spec:
  capacity: {storage: 20Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: local-storage
  local: {path: /mnt/disks/small}
  nodeAffinity:
    required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-b1]}]}]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: node-b1-large}
spec:
  capacity: {storage: 200Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: local-storage
  local: {path: /mnt/disks/large}
  nodeAffinity:
    required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-b1]}]}]}
---
apiVersion: v1
kind: Node
metadata:
  name: node-b2
  labels: {kubernetes.io/hostname: node-b2, topology.kubernetes.io/zone: zone-b, pool: db}
status:
  allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: node-b2}
spec:
  drivers: [{name: ebs.csi.aws.com, nodeID: node-b2, topologyKeys: [topology.kubernetes.io/zone]}]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: node-b2-small}
spec:
  capacity: {storage: 20Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: local-storage
  local: {path: /mnt/disks/small}
  nodeAffinity:
    required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-b2]}]}]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: node-b2-large}
spec:
  capacity: {storage: 200Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: local-storage
  local: {path: /mnt/disks/large}
  nodeAffinity:
    required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-b2]}]}]}
---
apiVersion: v1
kind: Node
metadata:
  name: node-c1
  labels: {kubernetes.io/hostname: node-c1, topology.kubernetes.io/zone: zone-c, pool: db}
status:
  allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: node-c1}
spec:
  drivers: [{name: ebs.csi.aws.com, nodeID: node-c1, topologyKeys: [topology.kubernetes.io/zone]}]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: node-c1-small}
spec:
  capacity: {storage: 20Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: local-storage
  local: {path: /mnt/disks/small}
  nodeAffinity:
    required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-c1]}]}]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: node-c1-large}
spec:
  capacity: {storage: 200Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: local-storage
  local: {path: /mnt/disks/large}
  nodeAffinity:
    required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node-c1]}]}]}
