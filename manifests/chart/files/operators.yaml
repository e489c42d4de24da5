# The custom resources that Plimsoll judges. A test holds this to the adapters in the program.
- group: pingcap.com
  version: v1alpha1
  scale: false
  resources: [tidbclusters]
- group: apps.nebula-graph.io
  version: v1alpha1
  scale: false
  resources: [nebulaclusters]
- group: core.pingcap.com
  version: v1alpha1
  scale: true
  resources:
    - pdgroups
    - tikvgroups
    - tidbgroups
    - tiflashgroups
    - ticdcgroups
    - tiproxygroups
    - tsogroups
    - schedulinggroups
    - schedulergroups
    - routergroups
    - resourcemanagergroups
    - tikvworkergroups
    - dmgroups
    - dmworkergroups
- group: postgresql.cnpg.io
  version: v1
  scale: true
  resources: [clusters]
