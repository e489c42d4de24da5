use super::{Case, Cure, Report, Rule};
use crate::api::{NodeTerm, PodSpec, Selector};
use crate::cluster::{Kind, Kinds, Volume, reach};
use crate::forecast::{Cause, selected_nodes};
use crate::text::{counted, listed};

pub const RULE: Rule = Rule {
    name: "stranded-volume",
    summary: "A volume that lies where its pod may not run",
    documentation: r#"
**Denies** a placement under which a replica that has a claim cannot reach its volume. Typically a new selector leaves
out the zone of a disk, or a claim from an earlier database of the same name is bound to a node that is gone.

**Fix:** let the pods run where their volumes are. To move a replica, first remove it from the database in the way its
vendor describes, then delete its claim: that erases its copy of the data.
"#,
    rests_on: Kinds::of(&[Kind::Node, Kind::Claim, Kind::Volume]),
    check,
};

fn check(case: &Case<'_>, report: &mut Report<'_>) {
    let nodes = &case.scene.cluster.nodes;
    for (member, obstacle) in case.obstacles() {
        let Cause::Stranded(claims) = &obstacle.cause else { continue };
        let (group, pod) = (member.group, &member.group.pod);
        let places = claims.iter().map(|(_, claim, volume)| match &volume.affinity {
            Some(affinity) => format!("{claim} at {affinity}"),
            None => claim.to_string(),
        });
        let Some((template, _, first)) = claims.first() else { continue };
        let there = reach(nodes, first.affinity.as_deref());
        let (field, cause) = if there.is_clear() {
            (group.claims[*template].spec.class.field, "no node is left")
        } else if there.is_disjoint(&selected_nodes(nodes, pod, None)) {
            let broken =
                pod.node_selector.iter().find(|requirement| nodes.satisfying([&requirement.value]).is_disjoint(&there));
            let field = broken
                .map(|requirement| requirement.field)
                .or(pod.node_affinity.as_ref().map(|affinity| affinity.field));
            (field.unwrap_or(group.replicas.field), "the selector or affinity admits no node")
        } else {
            (pod.tolerations.field, "every node is tainted, cordoned or lacks a spread's label")
        };
        let cure = if claims.iter().all(|(.., volume)| new_node_could_reach(pod, volume)) {
            Cure::Nodes
        } else {
            Cure::Waiting
        };
        let message = format!(
            "{} of {} cannot reach a volume, as {cause} there: {}",
            counted(claims.len(), "replica"),
            group.name,
            listed(places, 3)
        );
        let fix = "let the pods run there, or remove these replicas from the database before you delete their claims";
        report.deny(field, message, fix).proven_by(member, obstacle, cure);
    }
}

/// An autoscaler can add a node to a zone that the pod may use, but cannot bring back a machine.
fn new_node_could_reach(pod: &PodSpec<'_>, volume: &Volume) -> bool {
    volume.affinity.iter().flat_map(|affinity| &affinity.0).any(|term| {
        let both = Selector(pod.plain_node_selector().0.into_iter().chain(term.labels.0.iter().cloned()).collect());
        let is_open = |own: &NodeTerm| !own.is_impossible_with(&both);
        term.labels.0.iter().all(|requirement| requirement.key.contains("zone") || requirement.key.contains("region"))
            && pod.node_affinity.as_ref().map_or_else(|| is_open(term), |affinity| affinity.0.iter().any(is_open))
    })
}
