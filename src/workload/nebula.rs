//! NebulaCluster.

use compact_str::format_compact;
use serde_json::json;

use super::{
    APP_COMPONENT, APP_MANAGED_BY, APP_NAME, Adapter, ClaimTemplate, Erasure, Group, Naming, Role, Sites, Traits,
    VendorScheduler, Workload, ZoneAwareness, fingerprint,
};
use crate::api::{ClaimSpec, Container, Labels, Name, PodSpec, PodTerm, Selector, Sourced, Spread, Stage};
use crate::cluster::Endpoint;
use crate::json::Json;

pub const ADAPTERS: &[Adapter] =
    &[Adapter::new(Endpoint::new("apps.nebula-graph.io/v1alpha1", "NebulaCluster", "nebulaclusters"), None, read)];

pub const SCHEDULER: VendorScheduler = VendorScheduler { name: "nebula-scheduler", deployment: "nebula" };

fn read(object: Json<'_>) -> Workload<'_> {
    let components = [("metad", Role::Quorum), ("storaged", Role::Replicated), ("graphd", Role::Stateless)];
    let present = components.into_iter().filter(|(component, _)| object.dig(&["spec", component]).exists());
    Workload::database(present.map(|(component, role)| group(object, component, role)).collect())
}

fn group<'d>(object: Json<'d>, component: &'static str, role: Role) -> Group<'d> {
    let (name, spec) = (object.dig(&["metadata", "name"]).text(), object.get("spec"));
    let own = spec.get(component);
    let fixed = Labels::of(&[
        ("app.kubernetes.io/cluster", name),
        (APP_COMPONENT, component),
        (APP_MANAGED_BY, "nebula-operator"),
        (APP_NAME, "nebula-graph"),
    ]);
    // A component's labels may replace the operator's, yet its spread keeps selecting the operator's.
    let labels = fixed.clone().under(&Labels::read(own.get("labels")));
    let as_written: Vec<_> = fixed.iter().map(|(key, value)| (key, labels.get(key).unwrap_or(value))).collect();
    let identity = Selector::of(&Labels::of(&as_written));
    let pod = pod(spec, own, component, &fixed);
    let zone_list = spec.dig(&["metad", "config", "zone_list"]);
    let zones = zone_list.filled().filter(|_| component == "storaged");
    let reclaim = Some(spec.get("enablePVReclaim")).filter(|setting| setting.is_true());
    Group {
        name: component.into(),
        role,
        replicas: Sourced::new(own.get("replicas").count().unwrap_or(1), own.get("replicas")),
        naming: Naming::ordinals(format_compact!("{name}-{component}")),
        revision: fingerprint([own.get("image"), own.get("version")]),
        claims: claims(spec, own, component),
        pins: Vec::new(),
        traits: Traits {
            suspended: spec.get("suspend").is_true(),
            erasure: reclaim.map(|setting| Erasure { setting: Some(setting), overrides_policy: true }),
            zones: zones.map(|list| {
                Sourced::new(ZoneAwareness::Listed(list.split(',').map(|zone| zone.trim().into()).collect()), zone_list)
            }),
            unmodelled_scheduler: (role != Role::Quorum && !pod.spreads.is_empty()).then_some(SCHEDULER.name),
            ..Traits::default()
        },
        sites: Some(Sites::inheriting(
            own,
            spec,
            |_, _, key| json!({"topologyKey": key, "whenUnsatisfiable": "DoNotSchedule"}),
        )),
        pod,
        labels,
        identity,
    }
}

fn pod<'d>(spec: Json<'d>, own: Json<'d>, component: &str, fixed: &Labels) -> PodSpec<'d> {
    let if_filled = |key| own.get(key).or_if_empty(spec.get(key));
    let mut pod = PodSpec::new(own);
    pod.add_node_selector(spec.get("nodeSelector"));
    pod.add_node_selector(own.get("nodeSelector"));
    pod.set_affinity(own.get("affinity").or(spec.get("affinity")));
    pod.set_tolerations(if_filled("tolerations"));
    pod.set_scheduler(spec.get("schedulerName"));
    pod.add_shared_claims(own.get("volumes"));
    for entry in if_filled("topologySpreadConstraints").items() {
        let term = PodTerm::new(entry.get("topologyKey").text(), Selector::of(fixed));
        pod.spreads.push(Sourced::new(Spread { hard: Spread::read(entry).hard, ..Spread::hard(term) }, entry));
    }
    pod.containers.field = own.get("resources");
    let containers = &mut pod.containers.value;
    containers.list.push(Container::new(component, Stage::Main, own.get("resources")));
    if spec.get("enableBR").is_true() {
        containers.list.push(Container::new("ng-agent", Stage::Main, spec.dig(&["agent", "resources"])));
    }
    containers.merge(own.get("initContainers"), own.get("sidecarContainers"), false);
    pod
}

fn claims<'d>(spec: Json<'d>, own: Json<'d>, component: &str) -> Vec<ClaimTemplate<'d>> {
    let template = |suffix: &str, claim: Json<'d>, empty_is_default: bool| {
        let mut spec =
            ClaimSpec::plain(claim.get("storageClassName"), claim.dig(&["resources", "requests", "storage"]));
        spec.class.value.take_if(|class| empty_is_default && class.is_empty());
        claim.exists().then(|| ClaimTemplate::named(format_compact!("{component}-{suffix}"), spec))
    };
    let data = own.get("dataVolumeClaims").items().enumerate().filter_map(|(index, claim)| {
        template(&if index == 0 { Name::from("data") } else { format_compact!("data-{index}") }, claim, false)
    });
    let coredump = spec.dig(&["coredumpPreservation", "volumeSpecs"]);
    let single = [("data", own.get("dataVolumeClaim")), ("log", own.get("logVolumeClaim")), ("coredump", coredump)];
    let single = single.into_iter().filter_map(|(suffix, claim)| template(suffix, claim, true));
    data.chain(single).chain(ClaimTemplate::ephemeral_in(own.get("volumes"))).collect()
}
