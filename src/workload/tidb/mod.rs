//! TidbCluster, of TiDB Operator v1.

mod pd_config;
mod pod;

use compact_str::format_compact;
use serde_json::{Value, json};

pub(super) use pod::ports;

use super::{
    APP_COMPONENT, APP_INSTANCE, APP_MANAGED_BY, APP_NAME, Adapter, ClaimTemplate, DomainCap, Erasure, Group, Naming,
    Resize, Role, Sites, Traits, VendorScheduler, Workload, ZoneAwareness, fingerprint,
};
use crate::api::{ClaimSpec, HOSTNAME, Labels, Selector, Sourced, ZONE};
use crate::cluster::Endpoint;
use crate::json::Json;

pub const ADAPTERS: &[Adapter] = &[Adapter {
    redact: pd_config::redact,
    ..Adapter::new(Endpoint::new("pingcap.com/v1alpha1", "TidbCluster", "tidbclusters"), None, read)
}];

pub const SCHEDULER: VendorScheduler = VendorScheduler { name: "tidb-scheduler", deployment: "tidb-scheduler" };

const HA_KEY: &str = "pingcap.com/ha-topology-key";

fn read(object: Json<'_>) -> Workload<'_> {
    let spec = object.get("spec");
    let microservices = spec.get("pdms").items().filter(|_| spec.dig(&["pd", "mode"]).text() == "ms");
    // In the order in which the operator restarts them.
    let components = ["pd", "tiproxy", "tiflash", "tikv", "pump", "tidb", "ticdc"].map(|name| (name, spec.get(name)));
    let components = microservices.map(|service| (service.get("name").text(), service)).chain(components);
    let mut groups = Vec::with_capacity(4);
    groups.extend(components.filter(|(_, own)| own.exists()).map(|(name, own)| group(object, name, own)));
    if spec.get("pd").exists() || spec.get("acrossK8s").is_true() {
        groups.push(discovery(object));
    }
    Workload {
        zone_key: annotation(object, HA_KEY).filled().filter(|&key| key != HOSTNAME).unwrap_or(ZONE),
        erased_on_delete: Some(spec.get("pvReclaimPolicy")).filter(|policy| policy.text() == "Delete"),
        ..Workload::database(groups)
    }
}

fn annotation<'d>(object: Json<'d>, key: &'d str) -> Json<'d> {
    object.dig(&["metadata", "annotations", key])
}

pub(super) fn app_labels(instance: &str, component: &str) -> Labels {
    let pairs = [
        (APP_COMPONENT, component),
        (APP_INSTANCE, instance),
        (APP_MANAGED_BY, "tidb-operator"),
        (APP_NAME, "tidb-cluster"),
    ];
    Labels::of(&pairs)
}

pub(super) fn role(component: &str) -> Role {
    match component {
        "pd" | "dm-master" => Role::Quorum,
        "tikv" => Role::Replicated,
        "tiflash" | "pump" => Role::Data,
        _ => Role::Stateless,
    }
}

fn group<'d>(object: Json<'d>, component: &str, own: Json<'d>) -> Group<'d> {
    let (meta, spec) = (object.get("metadata"), object.get("spec"));
    let name = meta.get("name").text();
    // Helm and Argo CD set this label to their release's name, and the pods take it over.
    let fixed = app_labels(meta.dig(&["labels", APP_INSTANCE]).str().unwrap_or(name), component);
    let replicas = own.get("replicas").count().unwrap_or(0);
    let deleted_slots =
        ["pd", "tikv", "tidb", "tiflash"].into_iter().zip(DELETE_SLOTS).find(|(known, _)| *known == component);
    let skipped = deleted_slots.and_then(|(_, key)| serde_json::from_str(annotation(object, key).filled()?).ok());
    let identity = Selector::of(&fixed);
    Group {
        name: component.into(),
        role: role(component),
        replicas: Sourced::new(replicas, own.get("replicas")),
        naming: Naming::Ordinal {
            set: format_compact!("{name}-{component}"),
            first: 0,
            skipped: skipped.unwrap_or_default(),
        },
        pod: pod::read(spec, own, name, component),
        revision: fingerprint([own.get("version").or(spec.get("version")), own.get("image")]),
        claims: claims(component, own),
        pins: Vec::new(),
        traits: traits(object, component, own, replicas),
        sites: Some(Sites::inheriting(own, spec, spread_entry)),
        labels: Labels::read(spec.get("labels")).under(&Labels::read(own.get("labels"))).under(&fixed),
        identity,
    }
}

const DELETE_SLOTS: [&str; 4] = [
    "pd.tidb.pingcap.com/delete-slots",
    "tikv.tidb.pingcap.com/delete-slots",
    "tidb.tidb.pingcap.com/delete-slots",
    "tiflash.tidb.pingcap.com/delete-slots",
];

/// A Deployment of one pod, without which a new PD cannot start.
fn discovery(object: Json<'_>) -> Group<'_> {
    let own = object.dig(&["spec", "discovery"]);
    Group {
        replicas: Sourced::new(1, own),
        naming: Naming::Labelled { instance: "" },
        revision: 0,
        traits: Traits { is_helper: true, ..Traits::default() },
        sites: None,
        ..group(object, "discovery", own)
    }
}

fn claims<'d>(component: &str, own: Json<'d>) -> Vec<ClaimTemplate<'d>> {
    let class = own.get("storageClassName");
    let main = || ClaimSpec::plain(class, own.dig(&["requests", "storage"]));
    let mut claims = match component {
        "pd" | "tikv" => vec![ClaimTemplate::named(component, main())],
        "pump" => vec![ClaimTemplate::named("data", main())],
        _ => Vec::new(),
    };
    for (index, claim) in own.get("storageClaims").items().enumerate() {
        let spec = ClaimSpec::plain(claim.get("storageClassName"), claim.dig(&["resources", "requests", "storage"]));
        claims.push(ClaimTemplate::named(format_compact!("data{index}"), spec));
    }
    for volume in own.get("storageVolumes").items() {
        let own_class = volume.get("storageClassName");
        let spec =
            ClaimSpec::plain(if own_class.filled().is_some() { own_class } else { class }, volume.get("storageSize"));
        claims.push(ClaimTemplate::named(format_compact!("{component}-{}", volume.get("name").text()), spec));
    }
    claims.extend(ClaimTemplate::ephemeral_in(own.get("additionalVolumes")));
    claims
}

fn traits<'d>(object: Json<'d>, component: &str, own: Json<'d>, replicas: u32) -> Traits<'d> {
    let spec = object.get("spec");
    let fails_over = matches!(component, "pd" | "tikv" | "tidb" | "tiflash");
    let replaces = spec.get("enablePVCReplace").is_true() && matches!(component, "pd" | "tikv" | "tidb");
    let reclaim = Some(spec.get("enablePVReclaim")).filter(|setting| setting.is_true());
    let mut traits = Traits {
        suspended: own.get("suspendAction").or(spec.get("suspendAction")).get("suspendStatefulSet").is_true(),
        spares: if fails_over { own.get("maxFailoverCount").count().unwrap_or(3) } else { 0 },
        resize: if replaces { Resize::Replaces } else { Resize::InPlace },
        surges: replaces && component != "tidb" && own.get("spareVolReplaceReplicas").count() != Some(0),
        erasure: reclaim.map(|setting| Erasure { setting: Some(setting), overrides_policy: true }),
        ..Traits::default()
    };
    let cap = |most, after_domains| {
        let key = annotation(object, HA_KEY).filled().unwrap_or(HOSTNAME).into();
        Some((SCHEDULER.name, DomainCap { key, most, after_domains }))
    };
    if component == "pd" {
        traits.domain_cap = cap(replicas.div_ceil(2).saturating_sub(1).max(1), 0);
        if replicas > 1 && annotation(object, "tidb.pingcap.com/force-upgrade").text() != "true" {
            traits.held_while_pending =
                Some("annotate the cluster with tidb.pingcap.com/force-upgrade=true until PD runs");
        }
    }
    if component == "tikv" {
        traits.domain_cap = if replicas >= 3 { cap(replicas.div_ceil(3), 3) } else { None };
        // With members elsewhere, this object does not show all stores or PD's settings.
        let is_whole = spec.get("pd").exists()
            && spec.dig(&["cluster", "name"]).filled().is_none()
            && spec.get("pdAddresses").items().next().is_none()
            && !spec.get("acrossK8s").is_true();
        if is_whole {
            let config = spec.dig(&["pd", "config"]);
            let replication = pd_config::Replication::read(config);
            traits.copies = Some((replication.max_replicas, "replication.max-replicas in spec.pd.config"));
            let advice = "set replication.location-labels = [\"zone\", \"host\"], with pd-ctl once PD has started";
            traits.zones =
                replication.location_labels.is_empty().then(|| Sourced::new(ZoneAwareness::Blind(advice), config));
        }
    }
    traits
}

/// The operator's selector takes the object's name for the instance, which the pods may not have.
fn spread_entry(group: &Group<'_>, name: &str, key: &str) -> Value {
    let mut entry = json!({"topologyKey": key, "maxSkew": 1});
    if let Some(instance) = group.labels.get(APP_INSTANCE).filter(|&instance| instance != name) {
        entry["matchLabels"] = json!({APP_INSTANCE: instance});
    }
    entry
}
