//! The groups of TiDB Operator v2. Each is an object of its own, and all have the same shape.

use super::{Adapter, ClaimTemplate, Erasure, Group, Naming, Pin, Sites, Source, Traits, Workload, fingerprint, tidb};
use crate::api::{ClaimSpec, Container, HostPort, Labels, PodSpec, Requirement, Resources, Selector, Sourced, Stage};
use crate::cluster::Endpoint;
use crate::json::Json;

macro_rules! adapters {
    ($(($kind:literal, $plural:literal, $component:literal)),* $(,)?) => {
        &[$(Adapter::new(
            Endpoint::new("core.pingcap.com/v1alpha1", $kind, $plural),
            Some("replicas"),
            |object| read(object, $component),
        )),*]
    };
}

pub const ADAPTERS: &[Adapter] = adapters![
    ("PDGroup", "pdgroups", "pd"),
    ("TiKVGroup", "tikvgroups", "tikv"),
    ("TiDBGroup", "tidbgroups", "tidb"),
    ("TiFlashGroup", "tiflashgroups", "tiflash"),
    ("TiCDCGroup", "ticdcgroups", "ticdc"),
    ("TiProxyGroup", "tiproxygroups", "tiproxy"),
    ("TSOGroup", "tsogroups", "tso"),
    ("SchedulingGroup", "schedulinggroups", "scheduling"),
    ("SchedulerGroup", "schedulergroups", "scheduler"),
    ("RouterGroup", "routergroups", "router"),
    ("ResourceManagerGroup", "resourcemanagergroups", "resource-manager"),
    ("TiKVWorkerGroup", "tikvworkergroups", "tikv-worker"),
    ("DMGroup", "dmgroups", "dm-master"),
    ("DMWorkerGroup", "dmworkergroups", "dm-worker"),
];

fn read<'d>(object: Json<'d>, component: &'static str) -> Workload<'d> {
    let (name, spec) = (object.dig(&["metadata", "name"]).text(), object.get("spec"));
    let (cluster, template) = (spec.dig(&["cluster", "name"]).text(), spec.dig(&["template", "spec"]));
    let overlay = template.dig(&["overlay", "pod"]);
    let fixed = Labels::of(&[
        ("pingcap.com/cluster", cluster),
        ("pingcap.com/component", component),
        ("pingcap.com/group", name),
    ]);
    let identity = Selector::of(&fixed);
    let mut labels = match component {
        "pd" | "tikv" | "tidb" | "tiflash" | "ticdc" | "tiproxy" => tidb::app_labels(cluster, component).under(&fixed),
        _ => fixed,
    };
    labels.set("pingcap.com/managed-by", "tidb-operator");

    let claim = |volume: Json<'d>| {
        let (name, mut claims) = (volume.get("name").text(), identity.clone());
        claims.0.push(Requirement::equal("pingcap.com/volume-name", name));
        let spec = ClaimSpec::plain(volume.get("storageClassName"), volume.get("storage"));
        ClaimTemplate { name: name.into(), source: Source::Labelled(claims), spec }
    };
    let ephemeral = ClaimTemplate::ephemeral_in(overlay.dig(&["spec", "volumes"]));
    let policy = spec.get("schedulePolicies").items().find(|policy| policy.get("type").text() == "EvenlySpread");
    let pins = policy.into_iter().flat_map(|policy| policy.dig(&["evenlySpread", "topologies"]).items()).map(|entry| {
        let pin = Pin { labels: Labels::read(entry.get("topology")), weight: entry.get("weight").count().unwrap_or(1) };
        Sourced::new(pin, entry.get("topology"))
    });
    let (affinity, spread) =
        (&["overlay", "pod", "spec", "affinity"], &["overlay", "pod", "spec", "topologySpreadConstraints"]);
    let restarts_by_replacing = matches!(component, "tidb" | "ticdc" | "tiproxy" | "tikv-worker");
    let group = Group {
        name: name.into(),
        role: tidb::role(component),
        replicas: Sourced::new(spec.get("replicas").count().unwrap_or(1), spec.get("replicas")),
        labels: labels.under(&Labels::read(overlay.dig(&["metadata", "labels"]))),
        naming: Naming::Labelled { instance: "pingcap.com/instance" },
        pod: pod(template, overlay.get("spec"), component),
        revision: fingerprint([template.get("version"), template.get("image")]),
        claims: template.get("volumes").items().map(claim).chain(ephemeral).collect(),
        pins: pins.collect(),
        traits: Traits {
            copies: (component == "tikv")
                .then_some((3, "PD's replication.max-replicas, unless it was changed or other groups hold stores")),
            erasure: Some(Erasure { setting: None, overrides_policy: false }),
            restarts_by_replacing,
            surges: restarts_by_replacing && spec.get("maxSurge").count() != Some(0),
            ..Traits::default()
        },
        sites: template.exists().then(|| Sites::native(template, affinity, spread)),
        identity,
    };
    Workload { part_of: Some(cluster.into()), ..Workload::database(vec![group]) }
}

fn pod<'d>(template: Json<'d>, overlay: Json<'d>, component: &str) -> PodSpec<'d> {
    let mut pod = PodSpec::read(overlay);
    let (amounts, host_network) = (Resources::read(template.get("resources")), overlay.get("hostNetwork").is_true());
    pod.containers.field = template.get("resources");
    let containers = &mut pod.containers.value;
    containers.list = vec![Container {
        name: component.into(),
        stage: Stage::Main,
        requests: amounts.clone(),
        limits: amounts,
        implicit: false,
    }];
    containers.host_ports.clear();
    containers.merge(overlay.get("initContainers"), overlay.get("containers"), host_network);
    if host_network {
        let own = template.dig(&["server", "ports"]).entries().filter_map(|port| port.get("port").count());
        let own: Vec<u32> = own.collect();
        let ports = if own.is_empty() { tidb::ports(component) } else { &own };
        containers.host_ports.extend(ports.iter().map(|&port| HostPort::tcp(port)));
    }
    pod
}
