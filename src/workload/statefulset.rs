//! StatefulSet.

use super::{Adapter, ClaimTemplate, Erasure, Group, Naming, Resize, Role, Sites, Traits, Workload, fingerprint};
use crate::api::{ClaimSpec, Labels, PodSpec, Selector, Sourced};
use crate::cluster::Endpoint;
use crate::json::Json;

pub const ADAPTERS: &[Adapter] =
    &[Adapter::new(Endpoint::new("apps/v1", "StatefulSet", "statefulsets"), Some("replicas"), read)];

fn read(object: Json<'_>) -> Workload<'_> {
    let (name, spec) = (object.dig(&["metadata", "name"]).text(), object.get("spec"));
    let (meta, pod) = (spec.dig(&["template", "metadata"]), spec.dig(&["template", "spec"]));
    let labels = Labels::read(meta.get("labels"));
    let identity = Selector::read(spec.get("selector")).unwrap_or_else(|| Selector::of(&labels));
    let templates = spec.get("volumeClaimTemplates").items();
    let mut claims: Vec<_> = templates
        .map(|claim| ClaimTemplate::named(claim.dig(&["metadata", "name"]).text(), ClaimSpec::read(claim)))
        .collect();
    let mut pod_spec = PodSpec::read(pod);
    // The controller replaces a volume that has the name of a claim template.
    for volume in pod.get("volumes").items() {
        let name = volume.get("name").text();
        if claims.iter().any(|claim| claim.name == name) {
            let replaced = volume.dig(&["persistentVolumeClaim", "claimName"]).text();
            pod_spec.shared_claims.retain(|claim| claim.value != replaced);
        } else {
            claims.extend(ClaimTemplate::ephemeral(name, volume.get("ephemeral")));
        }
    }

    let deletes = |when| {
        Some(spec.dig(&["persistentVolumeClaimRetentionPolicy", when])).filter(|policy| policy.text() == "Delete")
    };
    let (strategy, first) = (spec.get("updateStrategy"), spec.dig(&["ordinals", "start"]).count().unwrap_or(0));
    let restart_from = match strategy.get("type").text() {
        "OnDelete" => u32::MAX,
        _ => first + strategy.dig(&["rollingUpdate", "partition"]).count().unwrap_or(0),
    };
    let images = pod.get("containers").items().map(|container| container.get("image"));
    let group = Group {
        name: name.into(),
        role: Role::Replicated,
        replicas: Sourced::new(spec.get("replicas").count().unwrap_or(1), spec.get("replicas")),
        naming: Naming::Ordinal { set: name.into(), first, skipped: Vec::new() },
        pod: pod_spec,
        revision: fingerprint(images.chain([meta.dig(&["annotations", "kubectl.kubernetes.io/restartedAt"])])),
        claims,
        pins: Vec::new(),
        traits: Traits {
            restart_from,
            resize: Resize::Ignored,
            erasure: deletes("whenScaled").map(|setting| Erasure { setting: Some(setting), overrides_policy: false }),
            ..Traits::default()
        },
        // An empty selector would keep the pods away from every pod of the namespace.
        sites: (pod.exists() && !identity.0.is_empty())
            .then(|| Sites::native(pod, &["affinity"], &["topologySpreadConstraints"])),
        labels,
        identity,
    };
    Workload { is_database: false, erased_on_delete: deletes("whenDeleted"), ..Workload::database(vec![group]) }
}
