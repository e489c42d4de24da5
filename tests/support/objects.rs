//! Kubernetes objects in few words.

use serde_json::{Value, json};

pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const HOST: &str = "kubernetes.io/hostname";

/// `ZONE`, `HOST`, `REQUIRED` and `PREFERRED` stand for their long names.
#[track_caller]
pub fn yaml(text: &str) -> Value {
    let text = text
        .replace("ZONE", ZONE)
        .replace("HOST", HOST)
        .replace("REQUIRED", plimsoll::api::REQUIRED)
        .replace("PREFERRED", plimsoll::api::PREFERRED);
    plimsoll::manifest::read_document(&text).unwrap_or_else(|fault| panic!("{fault}: {text}")).root().to_value()
}

pub fn documents(text: &str) -> Vec<Value> {
    let mut all = Vec::new();
    plimsoll::manifest::read(text, &mut |doc| all.push(doc.root().to_value())).unwrap();
    all
}

pub fn example_text(name: &str) -> String {
    super::read(&format!("examples/{name}"))
}

pub fn example(name: &str) -> Vec<Value> {
    documents(&example_text(name))
}

pub fn list(items: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()
}

pub trait Edit: Sized {
    /// A JSON merge patch.
    fn merged(self, changes: &Value) -> Self;

    #[track_caller]
    fn with(self, changes: &str) -> Self {
        self.merged(&yaml(changes))
    }

    /// Changes to `spec`.
    #[track_caller]
    fn spec(self, changes: &str) -> Self {
        self.merged(&json!({"spec": yaml(changes)}))
    }

    /// Changes to `spec.template.spec`.
    #[track_caller]
    fn pod(self, changes: &str) -> Self {
        self.merged(&json!({"spec": {"template": {"spec": yaml(changes)}}}))
    }

    fn annotated(self, key: &str, value: &str) -> Self {
        self.merged(&json!({"metadata": {"annotations": {key: value}}}))
    }

    fn labelled(self, key: &str, value: &str) -> Self {
        self.merged(&json!({"metadata": {"labels": {key: value}}}))
    }

    fn database(self) -> Self {
        self.labelled("plimsoll.dev/database", "true")
    }
}

impl Edit for Value {
    fn merged(mut self, changes: &Value) -> Self {
        json_patch::merge(&mut self, changes);
        self
    }
}

pub fn object(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}})
}

/// In the namespace `db`.
pub fn namespaced(api_version: &str, kind: &str, name: &str) -> Value {
    object(api_version, kind, name).merged(&json!({"metadata": {"namespace": "db"}}))
}

/// Without a zone label if `zone` is empty.
pub fn node(name: &str, zone: &str) -> Value {
    let room = json!({"cpu": "16", "memory": "64Gi", "pods": "110"});
    let labels = json!({HOST: name, ZONE: (!zone.is_empty()).then_some(zone)});
    object("v1", "Node", name)
        .merged(&json!({"metadata": {"labels": labels}, "status": {"allocatable": room, "capacity": room}}))
}

/// `n0`, `n1` and so on, one for each letter, which is its zone.
pub fn nodes(zones: &str) -> Vec<Value> {
    zones.chars().enumerate().map(|(index, zone)| node(&format!("n{index}"), &format!("zone-{zone}"))).collect()
}

pub fn class(name: &str, provisioner: &str) -> Value {
    object("storage.k8s.io/v1", "StorageClass", name)
        .merged(&json!({"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"}))
}

pub fn local_class() -> Value {
    class("local", "kubernetes.io/no-provisioner")
}

pub fn csi_node(node: &str, driver: &str) -> Value {
    object("storage.k8s.io/v1", "CSINode", node)
        .merged(&json!({"spec": {"drivers": [{"name": driver, "nodeID": node, "topologyKeys": [ZONE]}]}}))
}

/// A volume of `class` that nodes with this label reach.
pub fn volume(name: &str, class: &str, size: &str, (key, value): (&str, &str)) -> Value {
    let term = json!({"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]});
    let source = if key == HOST {
        json!({"local": {"path": "/mnt/disk"}})
    } else {
        json!({"csi": {"driver": "ebs.csi.aws.com", "volumeHandle": name}})
    };
    let spec = json!({
        "capacity": {"storage": size},
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": class,
        "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
    });
    object("v1", "PersistentVolume", name).merged(&json!({"spec": spec.merged(&source)}))
}

pub fn claim_spec(class: &str, size: &str) -> Value {
    json!({"accessModes": ["ReadWriteOnce"], "storageClassName": class, "resources": {"requests": {"storage": size}}})
}

pub fn claim(name: &str, class: &str, size: &str) -> Value {
    namespaced("v1", "PersistentVolumeClaim", name).merged(&json!({"spec": claim_spec(class, size)}))
}

/// A claim and the volume that it is bound to.
pub fn bound(name: &str, class: &str, size: &str, place: (&str, &str)) -> [Value; 2] {
    let claim = claim(name, class, size).merged(&json!({"spec": {"volumeName": format!("pv-{name}")}, "status": {"phase": "Bound", "capacity": {"storage": size}}}));
    let spec =
        json!({"persistentVolumeReclaimPolicy": "Delete", "claimRef": {"namespace": "db", "name": name, "uid": "1"}});
    [claim, volume(&format!("pv-{name}"), class, size, place).merged(&json!({"spec": spec}))]
}

/// Pending if `node` is empty.
pub fn pod(name: &str, node: &str, labels: Value) -> Value {
    let spec = json!({"nodeName": (!node.is_empty()).then_some(node), "containers": [{"name": "main", "image": "example/app"}]});
    namespaced("v1", "Pod", name).merged(&json!({"metadata": {"labels": labels}, "spec": spec}))
}

pub fn lease(name: &str, time: &str) -> Value {
    namespaced("coordination.k8s.io/v1", "Lease", name)
        .merged(&json!({"spec": {"renewTime": format!("2027-01-01T{time}:00.000000Z")}}))
}

pub fn statefulset(name: &str, replicas: u32) -> Value {
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "main", "image": "example/db"}]}});
    // Without a kubelet no pod turns ready, which an ordered StatefulSet would wait for.
    let spec = json!({"replicas": replicas, "serviceName": name, "podManagementPolicy": "Parallel", "selector": {"matchLabels": {"app": name}}, "template": template});
    namespaced("apps/v1", "StatefulSet", name).merged(&json!({"spec": spec}))
}

pub fn with_claim(statefulset: Value, class: &str, size: &str) -> Value {
    statefulset.merged(
        &json!({"spec": {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim_spec(class, size)}]}}),
    )
}

pub fn tidb(class: &str) -> Value {
    let config = "[replication]\nlocation-labels = [\"zone\"]";
    namespaced("pingcap.com/v1alpha1", "TidbCluster", "demo").merged(&json!({"spec": {
        "version": "v8.5.2",
        "pd": {"replicas": 3, "storageClassName": class, "requests": {"storage": "1Gi"}, "config": config},
        "tikv": {"replicas": 3, "storageClassName": class, "requests": {"storage": "10Gi"}},
        "tidb": {"replicas": 2},
    }}))
}

pub fn nebula(class: &str) -> Value {
    let disk = json!({"storageClassName": class, "resources": {"requests": {"storage": "10Gi"}}});
    namespaced("apps.nebula-graph.io/v1alpha1", "NebulaCluster", "graph").merged(&json!({"spec": {
        "metad": {"replicas": 3, "dataVolumeClaim": disk},
        "storaged": {"replicas": 3, "dataVolumeClaims": [disk]},
        "graphd": {"replicas": 2},
    }}))
}

pub fn tikv_group(class: &str) -> Value {
    let template = json!({"spec": {"volumes": [{"name": "data", "storage": "10Gi", "storageClassName": class}]}});
    namespaced("core.pingcap.com/v1alpha1", "TiKVGroup", "store")
        .merged(&json!({"spec": {"cluster": {"name": "demo"}, "replicas": 3, "template": template}}))
}

pub fn postgres(class: &str) -> Value {
    namespaced("postgresql.cnpg.io/v1", "Cluster", "pg")
        .merged(&json!({"spec": {"instances": 3, "storage": {"size": "10Gi", "storageClass": class}}}))
}

pub fn review(object: &Value, old: Option<&Value>) -> Value {
    let request = json!({
        "uid": "1b7f",
        "name": object["metadata"]["name"],
        "namespace": object["metadata"]["namespace"],
        "operation": if old.is_some() { "UPDATE" } else { "CREATE" },
        "userInfo": {"username": "dba"},
        "object": object,
        "oldObject": old,
    });
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
}
