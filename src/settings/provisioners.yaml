# What is known of each provisioner; docs/settings.md explains the keys.
# A fact stands here only if the driver's source or manual states it, since denials rest on it.
# The one exception is a reach of zone or node: that only ever leads to a warning.

# Amazon
- {name: ebs.csi.aws.com, csi: true, reach: zone, writeMany: block}
- {name: ebs.csi.eks.amazonaws.com, reach: zone}
- {name: kubernetes.io/aws-ebs, reach: zone, servedBy: ebs.csi.aws.com, since: "1.23"}
- name: efs.csi.aws.com
  csi: true
  reach: everywhere
  except: [{parameter: enforceZoneAffinity, contains: "true", reach: zone}]
- {name: fsx.csi.aws.com, csi: true}

# Google
- {name: pd.csi.storage.gke.io, csi: true, reach: zone}
- {name: kubernetes.io/gce-pd, reach: zone, servedBy: pd.csi.storage.gke.io, since: "1.23"}
- {name: filestore.csi.storage.gke.io, csi: true, reach: placed, minimum: 100Gi}

# Azure
- name: disk.csi.azure.com
  csi: true
  reach: zone
  writeMany: block
  except: &zone-redundant
    - {parameter: skuName, contains: ZRS, reach: placed}
    - {parameter: storageAccountType, contains: ZRS, reach: placed}
- {name: kubernetes.io/azure-disk, reach: zone, except: *zone-redundant, servedBy: disk.csi.azure.com, since: "1.23"}
- {name: file.csi.azure.com, csi: true}
- {name: kubernetes.io/azure-file, servedBy: file.csi.azure.com, since: "1.24"}
- {name: blob.csi.azure.com, csi: true}

# Other clouds
- name: diskplugin.csi.alibabacloud.com
  csi: true
  reach: zone
  writeMany: block
  minimum: 20Gi
  except: [{parameter: type, contains: regional, reach: region}]
- {name: nasplugin.csi.alibabacloud.com, csi: true}
- {name: local.csi.alibaba.com, csi: true, reach: node}
- {name: com.tencent.cloud.csi.cbs, csi: true, reach: zone}
- {name: csi.hetzner.cloud, csi: true, reach: zone, writeMany: never, minimum: 10G}
- {name: dobs.csi.digitalocean.com, csi: true, reach: region, writeMany: never, minimum: 1Gi}
- {name: linodebs.csi.linode.com, csi: true, reach: region, writeMany: never, minimum: 10Gi}
- {name: block.csi.vultr.com, csi: true, reach: region, minimum: 10G}
- {name: csi.scaleway.com, csi: true, reach: zone}
- {name: blockvolume.csi.oraclecloud.com, csi: true, reach: zone}
- {name: vpc.block.csi.ibm.io, csi: true, reach: zone}
- {name: block.csi.ibm.com, csi: true}
- {name: cinder.csi.openstack.org, csi: true, reach: zone}
- {name: kubernetes.io/cinder, reach: zone, servedBy: cinder.csi.openstack.org, since: "1.21"}
- {name: manila.csi.openstack.org, csi: true}
- {name: csi.vsphere.vmware.com, csi: true}
- {name: kubernetes.io/vsphere-volume, servedBy: csi.vsphere.vmware.com, since: "1.25"}

# Network storage
- {name: nfs.csi.k8s.io, csi: true, reach: everywhere}
- {name: "*nfs-subdir-external-provisioner", reach: everywhere}
- {name: smb.csi.k8s.io, csi: true}
- name: "*rbd.csi.ceph.com"
  csi: true
  reach: everywhere
  writeMany: block
  except: [{parameter: topologyConstrainedPools, reach: zone}]
- {name: "*cephfs.csi.ceph.com", csi: true}
- name: driver.longhorn.io
  csi: true
  reach: placed
  except: [{parameter: dataLocality, contains: strict-local, reach: node}]
- {name: io.openebs.csi-mayastor, csi: true, reach: placed}
- {name: cstor.csi.openebs.io, csi: true}
- name: linstor.csi.linbit.com
  csi: true
  reach: placed
  except:
    - {parameter: allowRemoteVolumeAccess, contains: "false", reach: node}
    - {parameter: linstor.csi.linbit.com/allowRemoteVolumeAccess, contains: "false", reach: node}
- {name: pxd.portworx.com, csi: true}
- {name: kubernetes.io/portworx-volume, servedBy: pxd.portworx.com, since: "1.33"}
- {name: csi.trident.netapp.io, csi: true}
- {name: csi.juicefs.com, csi: true}

# Disks of the node
- {name: topolvm.io, csi: true, reach: node, writeMany: never}
- {name: topolvm.cybozu.com, csi: true, reach: node, writeMany: never}
- {name: openebs.io/local, reach: node, writeMany: never, needsNode: true}
- {name: local.csi.openebs.io, csi: true, reach: node, writeMany: never}
- {name: zfs.csi.openebs.io, csi: true, reach: node, writeMany: never}
- {name: rancher.io/local-path, reach: node, needsNode: true}
- {name: "*local-path-provisioner", reach: node, needsNode: true}
- {name: directpv-min-io, csi: true, reach: node, writeMany: never}
