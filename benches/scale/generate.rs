//! A seeded cluster that is uneven in the ways that real ones are, and workloads to judge on it.

use std::io::{BufWriter, Write};
use std::path::Path;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::objects::*;

pub const PODS_PER_NODE: usize = 30;
const DRIVER: &str = "ebs.csi.aws.com";
const NAMESPACES: usize = 60;

#[derive(Clone, Copy)]
pub struct Varied {
    pub nodes: usize,
    /// Pods of 10 KiB, with environment and managed fields, and not of a few hundred bytes.
    pub realistic_pods: bool,
}

fn node_name(index: usize) -> String {
    format!("ip-10-{}-{}-17.eu-west-1.compute.internal", index / 250, index % 250)
}

fn disks_on(node: usize) -> usize {
    Rng::with_seed(!(node as u64)).usize(..=8)
}

impl Varied {
    fn owner_of(self, pod: usize) -> usize {
        Rng::with_seed(pod as u64).usize(..self.nodes * PODS_PER_NODE / 25 + 1)
    }

    /// The namespace and name of a pod's claim. Every third disk of a node is taken, by its pod of that number.
    fn claim_of(self, pod: usize) -> Option<(String, String)> {
        let (disk, owner) = (pod / self.nodes, self.owner_of(pod));
        (disk % 3 == 1 && disk < disks_on(pod % self.nodes))
            .then(|| (format!("team-{}", owner % NAMESPACES), format!("data-service-{owner}-{pod}")))
    }

    /// A local volume, and its claim if it has one.
    pub fn disk(self, node: usize, disk: usize) -> Vec<Value> {
        let (name, pod) = (format!("local-pv-{node}-{disk}"), node + disk * self.nodes);
        let size = format!("{}Gi", Rng::with_seed(u64::MAX / 2 + pod as u64).usize(50..2000));
        let volume = volume(&name, "local", &size, (HOST, &node_name(node)));
        let Some((namespace, holder)) = self.claim_of(pod) else { return vec![volume] };
        let bound = json!({"metadata": {"namespace": namespace, "labels": self.pod(pod, 0)["metadata"]["labels"]}, "spec": {"volumeName": name}});
        vec![
            volume.merged(&json!({"spec": {"claimRef": {"namespace": namespace, "name": holder, "uid": "1"}}})),
            claim(&holder, "local", &size).merged(&bound),
        ]
    }

    pub fn node(self, index: usize) -> Value {
        let rng = &mut Rng::with_seed(index as u64);
        let (zone, cpu) = (["a", "a", "b", "b", "c"][rng.usize(..5)], [8, 16, 16, 32, 64][rng.usize(..5)]);
        let mut labels = json!({"pool": (["db", "db", "web", "batch"][rng.usize(..4)]), "rack": format!("{zone}{}", rng.usize(..self.nodes / 15 + 1)), "example.com/id": format!("i-{index:017x}")});
        for key in 0..20 {
            labels[format!("feature.node.example.com/capability-{key}")] = format!("v{}", rng.usize(..=key)).into();
        }
        let room = json!({"cpu": cpu, "memory": format!("{}Gi", cpu * 4), "ephemeral-storage": "100Gi"});
        let taints = (rng.usize(..10) == 0)
            .then(|| json!([{"key": format!("team-{}", rng.usize(..5)), "effect": "NoSchedule"}]));
        node(&node_name(index), &format!("zone-{zone}")).merged(&json!({
            "metadata": {"labels": labels},
            "spec": {"taints": taints, "unschedulable": rng.usize(..200) == 0},
            "status": {"allocatable": room, "capacity": room},
        }))
    }

    /// A tenth belong to StatefulSets and have a label of their own; a tenth have anti-affinity.
    pub fn pod(self, index: usize, generation: usize) -> Value {
        let owner = self.owner_of(index);
        let (app, name) = (format!("service-{owner}"), format!("service-{owner}-7d9f8b6c5d-{index:06}"));
        let labels = json!({
            "app.kubernetes.io/name": app,
            "app.kubernetes.io/instance": format!("{app}-prod"),
            "app.kubernetes.io/component": (["api", "worker", "tikv", "cache"][owner % 4]),
            "app.kubernetes.io/managed-by": "Helm",
            "pod-template-hash": format!("{:010x}", owner * 7919 + generation),
            "team": format!("team-{}", owner % NAMESPACES),
            "statefulset.kubernetes.io/pod-name": owner.is_multiple_of(10).then_some(&name),
        });
        let term = json!({"topologyKey": HOST, "labelSelector": {"matchLabels": {"app.kubernetes.io/name": app}}});
        let requests = json!({"cpu": format!("{}m", 20 + (owner + generation) % 40 * 10), "memory": format!("{}Mi", 64 << (owner % 5))});
        let mut pod = pod(&name, &node_name(index % self.nodes), labels).merged(&json!({
            "metadata": {"namespace": format!("team-{}", owner % NAMESPACES)},
            "spec": {
                "containers": [{"name": "main", "image": "example/app", "resources": {"requests": requests}}],
                "affinity": (owner % 10 == 1).then(|| json!({"podAntiAffinity": {plimsoll::api::REQUIRED: [term]}})),
                "volumes": self.claim_of(index).map(|(_, claim)| json!([{"name": "data", "persistentVolumeClaim": {"claimName": claim}}])),
                "automountServiceAccountToken": false,
            },
        }));
        if self.realistic_pods {
            let names = || (0..55).map(|key| format!("SETTING_NUMBER_{key}"));
            pod["spec"]["containers"][0]["env"] = names()
                .map(|name| json!({"name": name, "value": format!("https://{app}.example.com/{name}")}))
                .collect();
            let owned: Value = names()
                .map(|name| (format!("k:{{\"name\":\"{name}\"}}"), json!({".": {}, "f:name": {}, "f:value": {}})))
                .collect();
            let fields = json!({"f:spec": {"f:containers": {"k:{\"name\":\"main\"}": {"f:env": owned}}}});
            pod["metadata"]["managedFields"] = json!([{"manager": "controller", "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1", "fieldsV1": fields}]);
        }
        pod
    }

    pub fn pods(self) -> impl Iterator<Item = Value> {
        (0..self.nodes * PODS_PER_NODE).map(move |index| self.pod(index, 0))
    }

    /// Everything but the pods.
    pub fn infrastructure(self) -> impl Iterator<Item = Value> {
        let namespaces = (0..NAMESPACES).map(|index| object("v1", "Namespace", &format!("team-{index}")));
        let per_node = (0..self.nodes).flat_map(move |index| {
            let name = node_name(index);
            let driver = json!({"name": DRIVER, "nodeID": name, "topologyKeys": [ZONE], "allocatable": {"count": 25}});
            [self.node(index), csi_node(&name, DRIVER).merged(&json!({"spec": {"drivers": [driver]}}))]
                .into_iter()
                .chain((0..disks_on(index)).flat_map(move |disk| self.disk(index, disk)))
        });
        namespaces.chain([local_class(), class("gp3", DRIVER)]).chain(per_node)
    }

    /// With a stored database for every 50 nodes.
    pub fn write(self, path: &Path) -> std::io::Result<()> {
        let databases = (0..self.nodes / 50)
            .map(|index| small_database().merged(&json!({"metadata": {"name": format!("db-{index}")}})));
        let mut out = BufWriter::new(std::fs::File::create(path)?);
        self.infrastructure().chain(self.pods()).chain(databases).try_for_each(|object| writeln!(out, "{object}"))?;
        out.flush()
    }
}

fn apart(component: &str, key: &str) -> String {
    format!(
        "{{topologyKey: {key}, labelSelector: {{matchLabels: {{app.kubernetes.io/instance: demo, app.kubernetes.io/component: {component}}}}}}}"
    )
}

/// A TidbCluster that leaves placement to the patches.
pub fn bare_database() -> Value {
    let sized = "{requests: {cpu: 2, memory: 8Gi}}";
    tidb("local")
        .spec(&format!("{{nodeSelector: {{pool: db}}, pd: {sized}, tikv: {sized}, tidb: {sized}}}"))
        .spec("{tikv: {replicas: 6, requests: {storage: 100Gi}}, tidb: {replicas: 3}}")
}

/// The same with host anti-affinity and a zone spread: 3 PD, 6 TiKV and 3 TiDB.
pub fn small_database() -> Value {
    let own = |database: Value, component: &&str| {
        database.spec(&format!(
            "{component}: {{affinity: {{podAntiAffinity: {{REQUIRED: [{}]}}}}}}",
            apart(component, HOST)
        ))
    };
    ["pd", "tikv", "tidb"].iter().fold(bare_database(), own).spec("topologySpreadConstraints: [{topologyKey: ZONE}]")
}

pub fn wide_database() -> Value {
    small_database().spec("tikv: {replicas: 500}")
}

pub fn stuck_database() -> Value {
    small_database().spec("tikv: {requests: {memory: 300Gi}}")
}

pub fn volumeless_database() -> Value {
    small_database().spec("tikv: {requests: {storage: 3Ti}}")
}

pub fn constrained_database() -> Value {
    let features =
        "{key: feature.node.example.com/capability-5, operator: NotIn, values: [v0]}, {key: rack, operator: Exists}";
    let (nodes, pods) = (
        format!("{{REQUIRED: {{nodeSelectorTerms: [{{matchExpressions: [{features}]}}]}}}}"),
        [apart("tikv", HOST), apart("tikv", "rack"), apart("pd", HOST)].join(", "),
    );
    let spreads = "[{topologyKey: ZONE}, {topologyKey: HOST}]";
    small_database().spec(&format!("tikv: {{replicas: 24, hostNetwork: true, topologySpreadConstraints: {spreads}, affinity: {{nodeAffinity: {nodes}, podAntiAffinity: {{REQUIRED: [{pods}]}}}}}}"))
}
