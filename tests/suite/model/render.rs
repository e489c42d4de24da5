//! A model as Kubernetes objects.

use plimsoll::api::REQUIRED;
use plimsoll::forecast::{Demand, Forecast, Scene, Verdict};
use plimsoll::workload::Subject;
use serde_json::{Value, json};

use super::{Group, Key, Model, Placement, Target, Template};
use crate::admit::{World, doc};
use crate::support::objects::*;

fn key(key: Key) -> &'static str {
    match key {
        Key::Host => HOST,
        Key::Zone => ZONE,
        Key::Rack => "rack",
    }
}

fn term((topology, target): (Key, Target)) -> Value {
    let labels = match target {
        Target::Group(group) => json!({"app": format!("g{group}")}),
        Target::AllGroups => json!({"part-of": "db"}),
        Target::Web => json!({"app": "web"}),
    };
    json!({"topologyKey": key(topology), "labelSelector": {"matchLabels": labels}})
}

fn pod_spec(template: &Template) -> Value {
    let spread = |spread: &super::Spread| {
        term((spread.key, spread.target)).merged(&json!({
            "maxSkew": spread.skew,
            "whenUnsatisfiable": "DoNotSchedule",
            "minDomains": spread.min_domains,
            "nodeTaintsPolicy": spread.honors_taints.then_some("Honor"),
            "nodeAffinityPolicy": spread.ignores_selector.then_some("Ignore"),
            "matchLabelKeys": spread.by_revision.then_some(["controller-revision-hash"]),
        }))
    };
    let resources = json!({"requests": {"cpu": template.cpu}, "limits": (template.gpu > 0).then(|| json!({"example.com/gpu": template.gpu}))});
    let ports = template.has_port.then(|| json!([{"containerPort": 80, "hostPort": 80}]));
    json!({
        "containers": [{"name": "main", "image": "example/db", "resources": resources, "ports": ports}],
        "nodeSelector": template.pool.map(|pool| json!({"pool": format!("p{pool}")})),
        "tolerations": template.tolerates.then(|| json!([{"key": "dedicated", "operator": "Exists"}])),
        "affinity": {
            "podAntiAffinity": {REQUIRED: template.apart.iter().copied().map(term).collect::<Value>()},
            "podAffinity": {REQUIRED: template.together.into_iter().map(term).collect::<Value>()},
        },
        "topologySpreadConstraints": template.spreads.iter().map(spread).collect::<Value>(),
    })
}

fn labels(group: usize) -> Value {
    json!({"app": format!("g{group}"), "part-of": "db"})
}

/// The name, class and size of each claim template.
fn templates(group: &Group) -> impl Iterator<Item = (String, &'static str, String)> {
    let local =
        group.local.iter().enumerate().map(|(index, size)| (format!("local{index}"), "local", format!("{size}Gi")));
    local.chain(group.zonal.then(|| ("disk".into(), "gp3", "1Gi".into())))
}

impl Model {
    pub fn cluster(&self) -> Vec<Value> {
        let mut objects = vec![local_class(), class("gp3", "ebs.csi.aws.com")];
        for (index, own) in self.nodes.iter().enumerate() {
            let (name, room) = (format!("n{index}"), json!({"cpu": own.cpu, "example.com/gpu": own.gpu}));
            objects.push(node(&name, &own.zone.map_or(String::new(), |zone| format!("z{zone}"))).merged(&json!({
                "metadata": {"labels": {"rack": format!("r{}", own.rack), "pool": format!("p{}", own.pool)}},
                "spec": {"taints": own.tainted.then(|| json!([{"key": "dedicated", "effect": "NoSchedule"}]))},
                "status": {"allocatable": room, "capacity": room},
            })));
            objects.push(csi_node(&name, "ebs.csi.aws.com").spec(&format!(
                "drivers: [{{name: ebs.csi.aws.com, nodeID: {name}, allocatable: {{count: {}}}}}]",
                own.attach_limit
            )));
            let volumes = own.volumes.iter().enumerate();
            objects.extend(volumes.map(|(position, size)| {
                volume(&format!("{name}-{position}"), "local", &format!("{size}Gi"), (HOST, &name))
            }));
        }
        objects.extend(self.web.iter().enumerate().map(|(index, web)| {
            let (apart, spreads) = (web.repels.into_iter().collect(), Vec::new());
            let template = Template {
                cpu: web.cpu,
                gpu: 0,
                pool: None,
                tolerates: true,
                has_port: web.has_port,
                apart,
                together: None,
                spreads,
            };
            pod(&format!("web-{index}"), &format!("n{}", web.node), json!({"app": "web"}))
                .merged(&json!({"spec": pod_spec(&template)}))
        }));
        objects
    }

    pub fn statefulsets(&self) -> Vec<Value> {
        let set = |(index, group): (usize, &Group)| {
            let claims: Value = templates(group)
                .map(|(name, class, size)| json!({"metadata": {"name": name}, "spec": claim_spec(class, &size)}))
                .collect();
            let template = json!({"metadata": {"labels": labels(index)}, "spec": pod_spec(&group.template)});
            statefulset(&format!("g{index}"), group.replicas as u32)
                .merged(&json!({"spec": {"template": template, "volumeClaimTemplates": claims}}))
        };
        self.groups.iter().enumerate().map(set).collect()
    }

    /// The cluster with the earlier pods and claims of `start` in it.
    pub fn world(&self, start: &Placement) -> World {
        let mut world = World::new(self.cluster());
        for (&(group, ordinal), &(node, _)) in &start.pods {
            let (before, name) = (&self.before.as_ref().unwrap()[group], format!("g{group}-{ordinal}"));
            let volumes: Value = templates(before).map(|(claim, ..)| json!({"name": claim, "persistentVolumeClaim": {"claimName": format!("{claim}-{name}")}})).collect();
            let spec = pod_spec(&before.template).merged(&json!({"volumes": volumes}));
            world.objects.push(
                pod(&name, &format!("n{node}"), labels(group))
                    .labelled("controller-revision-hash", "earlier")
                    .merged(&json!({"spec": spec})),
            );
        }
        for (&(group, ordinal), (node, picks)) in &start.claims {
            for (index, (template, class, size)) in templates(&self.groups[group]).enumerate() {
                let name = format!("{template}-g{group}-{ordinal}");
                let [claim, disk] =
                    bound(&name, class, &size, (ZONE, &format!("z{}", self.nodes[*node].zone.unwrap_or(0))));
                world = match picks.get(index).map(|pick| format!("n{node}-{pick}")) {
                    Some(local) => world
                        .edit("PersistentVolume", &local, "spec: {claimRef: {uid: '1'}}")
                        .and([claim.spec(&format!("volumeName: {local}"))]),
                    None if self.nodes[*node].zone.is_none() => world.and([claim, disk.spec("nodeAffinity: null")]),
                    None => world.and([claim, disk]),
                };
            }
        }
        world
    }

    /// All groups forecast together, as the components of one database are.
    pub fn forecast(&self, world: &World) -> Verdict {
        let (snapshot, settings) = world.load();
        let earlier = self
            .earlier()
            .filter(|_| !self.only_claims_remain)
            .map(|earlier| earlier.statefulsets())
            .unwrap_or_default();
        let docs: Vec<_> = self.statefulsets().iter().chain(&earlier).map(doc).collect();
        let subjects: Vec<_> = docs.iter().map(|doc| Subject::read(doc.root(), "db", &settings).unwrap()).collect();
        let (new, old) = subjects.split_at(self.groups.len());
        let demands = new
            .iter()
            .enumerate()
            .flat_map(|(index, new)| Demand::all(new.workload().unwrap(), old.get(index).and_then(Subject::workload)));
        Forecast::new(Scene::new(&snapshot.cluster, &settings), "db", &demands.collect::<Vec<_>>()).verdict()
    }
}
