//! CloudNativePG's Cluster.

use serde_json::Value;

use super::sites::native_spread;
use super::{
    APP_COMPONENT, APP_INSTANCE, APP_MANAGED_BY, APP_NAME, Adapter, BuiltInApart, ClaimTemplate, Erasure, Group,
    Naming, Resize, Role, Sites, Source, Traits, Workload, fingerprint,
};
use crate::api::{
    ClaimSpec, Container, HOSTNAME, Labels, Operator, PodSpec, PodTerm, Requirement, Selector, Sourced, Stage,
};
use crate::cluster::Endpoint;
use crate::json::Json;

pub const ADAPTERS: &[Adapter] =
    &[Adapter::new(Endpoint::new("postgresql.cnpg.io/v1", "Cluster", "clusters"), Some("instances"), read)];

const CLUSTER: &str = "cnpg.io/cluster";
const POD_ROLE: &str = "cnpg.io/podRole";

fn read(object: Json<'_>) -> Workload<'_> {
    let (meta, spec) = (object.get("metadata"), object.get("spec"));
    let (name, affinity) = (meta.get("name").text(), spec.get("affinity"));
    let fixed = Labels::of(&[(CLUSTER, name), (POD_ROLE, "instance")]);
    let identity = Selector::of(&fixed);
    let app = [
        (APP_NAME, "postgresql"),
        (APP_INSTANCE, name),
        (APP_COMPONENT, "database"),
        (APP_MANAGED_BY, "cloudnative-pg"),
    ];

    let mut pod = PodSpec::new(spec);
    pod.add_node_selector(affinity.get("nodeSelector"));
    pod.add_affinities(
        affinity.get("nodeAffinity"),
        affinity.get("additionalPodAffinity"),
        affinity.get("additionalPodAntiAffinity"),
    );
    pod.set_tolerations(affinity.get("tolerations"));
    pod.set_spreads(spec.get("topologySpreadConstraints"));
    pod.set_scheduler(spec.get("schedulerName"));
    pod.set_priority_class(spec.get("priorityClassName"));
    pod.containers.field = spec.get("resources");
    pod.containers.value.list.push(Container::new("postgres", Stage::Main, spec.get("resources")));

    let (key, kind) = (affinity.get("topologyKey").filled().unwrap_or(HOSTNAME), affinity.get("podAntiAffinityType"));
    let enabled = affinity.get("enablePodAntiAffinity").bool().unwrap_or(true);
    if enabled && kind.text() == "required" {
        pod.apart.push(Sourced::new(PodTerm::new(key, identity.clone()), kind));
    }
    let built_in = match enabled {
        true => BuiltInApart { key: key.into(), chosen: key != HOSTNAME || is_users_own(kind, meta) },
        false => BuiltInApart { key: HOSTNAME.into(), chosen: true },
    };

    // The manual's ways to shrink a volume, or to grow one that cannot expand, begin with one of these.
    let keeps_claims = spec.dig(&["storage", "resizeInUseVolumes"]).bool() == Some(false)
        || meta.dig(&["annotations", "cnpg.io/validation"]).text() == "disabled";
    let group = Group {
        name: name.into(),
        role: Role::Data,
        replicas: Sourced::new(spec.get("instances").count().unwrap_or(1), spec.get("instances")),
        labels: Labels::read(spec.dig(&["inheritedMetadata", "labels"])).under(&Labels::of(&app)).under(&fixed),
        identity,
        naming: Naming::Labelled { instance: "cnpg.io/instanceName" },
        pod,
        revision: fingerprint([spec.get("imageName")]),
        claims: claims(spec, name),
        pins: Vec::new(),
        traits: Traits {
            suspended: meta.dig(&["annotations", "cnpg.io/hibernation"]).text() == "on",
            resize: if keeps_claims { Resize::Ignored } else { Resize::InPlace },
            erasure: Some(Erasure { setting: None, overrides_policy: false }),
            ..Traits::default()
        },
        sites: spec.exists().then(|| Sites {
            anti_affinity_key: "additionalPodAntiAffinity",
            built_in_apart: Some(built_in),
            spread_entry,
            ..Sites::native(spec, &["affinity"], &["topologySpreadConstraints"])
        }),
    };
    Workload::database(vec![group])
}

/// The operator's own webhook fills in `preferred`, before or after ours. Field ownership is settled
/// before any webhook runs, so a value that has an owner, or stands in a file, is the user's.
fn is_users_own(kind: Json<'_>, meta: Json<'_>) -> bool {
    kind.exists()
        && (kind.doc().is_manifest() || meta.unrecorded("managedFields").contains("\"f:podAntiAffinityType\""))
}

/// An instance's volume is bound for the Job that prepares it, which has no pod role. The Job must
/// count itself, or it could put the volume into a zone where the instance may not follow.
fn spread_entry(_: &Group<'_>, name: &str, key: &str) -> Value {
    let no_pooler = Requirement { operator: Operator::NotIn, ..Requirement::equal(POD_ROLE, "pooler") };
    native_spread(key, &Selector(vec![Requirement::equal(CLUSTER, name), no_pooler]))
}

fn claims<'d>(spec: Json<'d>, name: &str) -> Vec<ClaimTemplate<'d>> {
    let claim = |role: &str, tablespace: Option<&str>, storage: Json<'d>| {
        let template = storage.get("pvcTemplate");
        let class = storage.get("storageClass").or(template.get("storageClassName"));
        let size = Some(storage.get("size")).filter(|size| !size.scalar().is_empty());
        let size = size.unwrap_or_else(|| template.dig(&["resources", "requests", "storage"]));
        let mut labels = vec![Requirement::equal(CLUSTER, name), Requirement::equal("cnpg.io/pvcRole", role)];
        labels.extend(tablespace.map(|name| Requirement::equal("cnpg.io/tablespaceName", name)));
        let (name, source) = (tablespace.unwrap_or(role).into(), Source::Labelled(Selector(labels)));
        storage.exists().then(|| ClaimTemplate { name, source, spec: ClaimSpec::read_spec(template, class, size) })
    };
    let tablespaces = spec.get("tablespaces").items();
    let tablespaces =
        tablespaces.map(|space| claim("PG_TABLESPACE", Some(space.get("name").text()), space.get("storage")));
    let scratch = ClaimTemplate::ephemeral("scratch-data", spec.get("ephemeralVolumeSource"));
    let fixed = [claim("PG_DATA", None, spec.get("storage")), claim("PG_WAL", None, spec.get("walStorage")), scratch];
    fixed.into_iter().chain(tablespaces).flatten().collect()
}
