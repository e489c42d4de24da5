use std::collections::BTreeSet;

use super::{Case, Cure, Report, Rule};
use crate::api::{PodSpec, Requirement, Selector, Sourced};
use crate::cluster::{Cluster, Kind, Kinds, NodeSet, Nodes};
use crate::forecast::{Cause, MOST_PARTS, Tolerated, Words, selected_nodes};
use crate::text::{counted, listed, similar_to};
use crate::workload::Pin;

pub const RULE: Rule = Rule {
    name: "no-matching-node",
    summary: "A selector, affinity or taints that leave no node",
    documentation: r#"
**Denies** a pod that no node is open to: its `nodeSelector`, required node affinity or pinned topology matches none, or
all that match have a taint that it does not tolerate. It shows the nearest labels.

A term that can match nothing is denied on any cluster, with an autoscaler too. That is a term without expressions
(pingcap/tidb-operator#516), or one that contradicts itself or the selector. An empty `nodeSelector` is harmless.

**Warns** when the pods run now and could not come back from a restart, and of a listed topology without
nodes that no replica is pinned to yet.

**Fix:** correct the label, label a node, or add the toleration.
"#,
    rests_on: Kinds::of(&[Kind::Node, Kind::Namespace]),
    check,
};

/// Nodes of one pool have the same labels, so a sample shows the keys in use.
const NODES_SAMPLED: usize = 200;

fn check(case: &Case<'_>, report: &mut Report<'_>) {
    let cluster = case.scene.cluster;
    for (index, member) in case.active_members() {
        let (group, pod) = (member.group, &member.group.pod);
        if let Some(words) = impossible_term(pod) {
            let finding = report.deny(words.field, words.why, words.fix).of(member).intrinsic();
            (finding.is_stuck, finding.extent) = (true, member.to_place().into());
            continue;
        }
        for (_, obstacle) in case
            .obstacles()
            .filter(|(_, obstacle)| obstacle.member == index && matches!(obstacle.cause, Cause::NoNode { .. }))
        {
            let words = explain(cluster, pod, obstacle.pin.map(|pin| &group.pins[pin]));
            report.deny(words.field, format!("{}: {}", group.name, words.why), words.fix).proven_by(
                member,
                obstacle,
                Cure::Nodes,
            );
        }
        let is_named = |pin| case.obstacles().any(|(_, known)| known.member == index && known.pin == Some(pin));
        for (_, pin) in group.pins.iter().enumerate().filter(|(pin, _)| !is_named(*pin)).take(MOST_PARTS) {
            if !cluster.nodes.is_empty() && selected_nodes(&cluster.nodes, pod, Some(pin)).is_clear() {
                let words = explain(cluster, pod, Some(pin));
                let message =
                    format!("a later replica of {} would be pinned where it cannot run: {}", group.name, words.why);
                report.warn(words.field, message, words.fix).of(member);
            }
        }
        if member.to_place() == 0 && group.pins.is_empty() && selected_nodes(&cluster.nodes, pod, None).is_clear() {
            let words = explain(cluster, pod, None);
            report
                .warn(words.field, format!("{} runs, but could not restart: {}", group.name, words.why), words.fix)
                .of(member);
        }
    }
}

fn impossible_term<'a>(pod: &PodSpec<'a>) -> Option<Words<'a>> {
    let affinity = pod.node_affinity.as_ref()?;
    let selector = pod.plain_node_selector();
    let (why, fix) = if affinity.0.iter().all(|term| term.is_empty()) {
        (
            "a required node affinity without expressions matches no node, on any cluster".to_owned(),
            "remove it, or give it an expression",
        )
    } else if affinity.0.iter().all(|term| term.is_impossible_with(&selector)) {
        let also =
            if selector.0.is_empty() { String::new() } else { format!(" together with the selector {selector}") };
        (
            format!("no node can ever match {}{also}", affinity.value),
            "remove one of the requirements that contradict each other",
        )
    } else {
        return None;
    };
    Some(Words { field: affinity.field, why, fix: fix.into() })
}

fn explain<'a>(cluster: &Cluster, pod: &PodSpec<'a>, pin: Option<&Sourced<'a, Pin>>) -> Words<'a> {
    let (nodes, total) = (&cluster.nodes, cluster.nodes.count());
    let selected = selected_nodes(nodes, pod, pin.map(|pin| &pin.value));
    let pinned = pin.map(|pin| Selector::of(&pin.labels)).unwrap_or_default();
    if !selected.is_clear() {
        return untolerated(cluster, pod, &selected, &pinned);
    }
    if let Some(name) = pod.node_name.as_ref().filter(|name| nodes.id(name).is_none()) {
        return Words {
            field: name.field,
            why: format!("there is no node {}", name.value),
            fix: "name a node that exists".into(),
        };
    }
    let own = pod.node_selector.iter().map(|requirement| (&requirement.value, requirement.field));
    let affinity = pod.node_affinity.iter().flat_map(|affinity| {
        affinity
            .0
            .iter()
            .filter(|_| nodes.selected_by(affinity).is_clear())
            .flat_map(|term| &term.labels.0)
            .map(|requirement| (requirement, affinity.field))
    });
    let mut all = pin
        .into_iter()
        .flat_map(|pin| pinned.0.iter().map(|requirement| (requirement, pin.field)))
        .chain(own)
        .chain(affinity);
    if let Some((requirement, field)) = all.find(|(requirement, _)| nodes.satisfying([*requirement]).is_clear()) {
        let why = format!("none of the {total} nodes matches {requirement}; {}", nearest(nodes, requirement));
        let fix = if pinned.0.contains(requirement) {
            "remove this topology from the list, or add a node to it"
        } else {
            "correct it, or label a node"
        };
        return Words { field, why, fix: fix.into() };
    }
    let selector = Selector(pod.plain_node_selector().0.into_iter().chain(pinned.0).collect());
    let parts = (!selector.0.is_empty()).then(|| selector.to_string()).into_iter();
    let parts = parts
        .chain(pod.node_affinity.iter().map(|affinity| affinity.to_string()))
        .chain(pod.node_name.iter().map(|name| format!("the name {}", name.value)));
    let fields = pin.map(|pin| pin.field).or(pod.node_affinity.as_ref().map(|affinity| affinity.field));
    Words {
        field: fields
            .or(pod.node_selector.last().map(|requirement| requirement.field))
            .unwrap_or(pod.tolerations.field),
        why: format!("none of the {total} nodes matches all of {}", parts.collect::<Vec<_>>().join(" and ")),
        fix: "drop one of the requirements, or add a node that meets them all".into(),
    }
}

fn nearest(nodes: &Nodes, requirement: &Requirement) -> String {
    let (domains, wanted) =
        (nodes.domains(&requirement.key), requirement.values.first().map_or("", |value| value.as_str()));
    if !domains.values.is_empty() {
        let values = || domains.values.iter().map(|value| value.as_str());
        let near = similar_to(wanted, values().take(NODES_SAMPLED));
        let ordered = near.iter().copied().chain(values().filter(|value| !near.contains(value)));
        return format!("its values are {}", listed(ordered, 4));
    }
    let sample =
        nodes.slots().iter().step_by(nodes.slots().len() / NODES_SAMPLED + 1).filter_map(|node| node.traits.as_ref());
    let labels: BTreeSet<(&str, &str)> = sample.flat_map(|traits| traits.labels.iter()).collect();
    let keys = similar_to(&requirement.key, labels.iter().map(|(key, _)| *key).collect::<BTreeSet<_>>());
    let near = labels
        .iter()
        .filter(|(key, value)| keys.first() == Some(key) || (*value == wanted && !["true", ""].contains(value)));
    match listed(near.map(|(key, value)| format!("{key}={value}")), 3) {
        near if near.is_empty() => format!("no node has the label {}", requirement.key),
        near => format!("the nearest labels are {near}"),
    }
}

fn untolerated<'a>(cluster: &Cluster, pod: &PodSpec<'a>, selected: &NodeSet, pinned: &Selector) -> Words<'a> {
    let groups = cluster.nodes.tainted().iter().filter(|group| !group.nodes.is_disjoint(selected));
    let causes = groups.map(|group| {
        let nodes = group.nodes.intersection_count(selected);
        Tolerated::untolerated(pod, group)
            .next()
            .map_or_else(|| format!("{nodes} cordoned"), |taint| format!("{nodes} with the taint {taint}"))
    });
    let place = if pinned.0.is_empty() { String::new() } else { format!(" in {pinned}") };
    let why = format!(
        "of {}{place}, none is usable: {}",
        counted(selected.count_ones(..), "matching node"),
        listed(causes, 3)
    );
    Words { field: pod.tolerations.field, why, fix: "add a toleration, or free a node of its taint or cordon".into() }
}
