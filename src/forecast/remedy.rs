//! The smallest change that would let the replicas fit.

use std::cmp::Reverse;

use super::filters::limit::{Limit, Rule};
use super::filters::resources::Dimension;
use super::problem::{Batch, Blocker, Part, Problem};
use super::proof::Shortfall;
use super::state::State;
use crate::api::{Bytes, Resource, Selector};
use crate::json::Json;
use crate::text::{counted, listed};

pub fn remedy<'a>(problem: &Problem<'a>, state: &State, shortfall: &Shortfall<'_>) -> (Json<'a>, String) {
    let (batch, missing) = (shortfall.batch, shortfall.missing);
    let part = &problem.parts[batch.part];
    if let Some((limit, needs)) = lacking_domains(problem, state, shortfall) {
        return (
            limit.field,
            format!(
                "make room for {needs}, such as one more node{} there; or loosen the constraint",
                with_labels(part)
            ),
        );
    }
    let commonest = shortfall
        .blockers
        .iter()
        .max_by_key(|&(blocker, nodes)| (!matches!(blocker, Blocker::Volume(_)), nodes, Reverse(blocker)));
    let blocker =
        shortfall.binding.as_ref().map(|(limit, _)| Blocker::Limit(*limit)).or(commonest.map(|(blocker, _)| *blocker));
    match blocker.or(batch.excluded.last().map(|(blocker, _)| *blocker)) {
        Some(Blocker::Limit(limit)) => (problem.limits[limit].field, loosen(part, &problem.limits[limit], missing)),
        Some(Blocker::Resource(dimension)) => {
            let most = batch.allowed.ones().map(|node| state.free(problem, node, dimension)).max().unwrap_or(0).max(0);
            let fix = match &problem.room.dimensions[dimension] {
                Dimension::Resource(resource) if *resource != Resource::Pods && most < batch.need[dimension] => {
                    format!(
                        "a replica asks for {} {}, and no usable node has more than {} free: ask for less, or {}",
                        resource.show(batch.need[dimension]),
                        resource.name(),
                        resource.show(most),
                        more_room(problem, batch, missing),
                    )
                }
                _ => more_room(problem, batch, missing),
            };
            (part.group.pod.containers.field, fix)
        }
        Some(Blocker::MissingKey(source)) => {
            let (field, key) = part.spread_key(source);
            (field, format!("label the nodes with {key}, or spread over a label that they have"))
        }
        Some(Blocker::Provisioning(template)) => {
            let claim = &part.group.claims[template].spec;
            (
                claim.class.field,
                format!(
                    "use a class whose allowedTopologies and capacity allow {} on a node{}",
                    Bytes(*claim.size),
                    with_labels(part)
                ),
            )
        }
        _ => (part.group.replicas.field, "let the pods run on a node that can reach their volumes".into()),
    }
}

fn loosen(part: &Part<'_>, limit: &Limit<'_>, missing: i64) -> String {
    let add = more_domains(part, limit, missing);
    match limit.rule {
        Rule::Together if limit.is_own() => {
            format!("make room for all replicas in one {}, or drop the pod affinity", limit.domains.key)
        }
        Rule::Together => {
            format!("start the pods that it selects in a {} with room, or correct its selector", limit.domains.key)
        }
        Rule::Apart => format!("add {add}, run fewer replicas, or make the anti-affinity preferred"),
        Rule::Port(port) => format!("add {add} where port {port} is free, or do without host ports"),
        Rule::Cap { .. } => format!("add {add}, or use default-scheduler"),
        Rule::Spread { has_min_domains: false, .. } => format!(
            "only {} of {} count: lower minDomains, or add more",
            counted(limit.eligible.len(), "value"),
            limit.domains.key
        ),
        Rule::Spread { .. } => format!("make room in the emptiest {}, or raise maxSkew", limit.domains.key),
    }
}

fn with_labels(part: &Part<'_>) -> String {
    let pod = &part.group.pod;
    let mut selector = pod.plain_node_selector();
    selector.0.extend(part.pin.into_iter().flat_map(|pin| Selector::of(&part.group.pins[pin].labels).0));
    match (selector.0.is_empty(), &pod.node_affinity) {
        (true, None) => String::new(),
        (true, Some(affinity)) => format!(" with {}", affinity.value),
        (false, None) => format!(" with {selector}"),
        (false, Some(affinity)) => format!(" with {selector} and {}", affinity.value),
    }
}

pub fn more_domains(part: &Part<'_>, limit: &Limit<'_>, missing: i64) -> String {
    match limit.domains.per_node && (limit.domains.key == crate::api::HOSTNAME || matches!(limit.rule, Rule::Port(_))) {
        true => format!("{}{}", counted(missing, "more node"), with_labels(part)),
        false => format!("nodes{} in {} of {}", with_labels(part), counted(missing, "more value"), limit.domains.key),
    }
}

pub fn more_room(problem: &Problem<'_>, batch: &Batch, missing: i64) -> String {
    let amount = |(dimension, &need): (&Dimension, &i64)| match dimension {
        Dimension::Resource(Resource::Pods) => None,
        Dimension::Resource(resource) => (need > 0).then(|| format!("{} {}", resource.show(need), resource.name())),
        Dimension::Attachments(_) => (need > 0).then(|| counted(need, "volume")),
    };
    let each = listed(problem.room.dimensions.iter().zip(&batch.need).filter_map(amount), 4);
    let each = if each.is_empty() { each } else { format!(" ({each} each)") };
    let place = match with_labels(&problem.parts[batch.part]) {
        _ if batch.excluded.iter().any(|(blocker, _)| *blocker == Blocker::BoundVolume) => {
            " where their volumes are".to_owned()
        }
        labels if labels.is_empty() => labels,
        labels => format!(" on nodes{labels}"),
    };
    format!("make room for {}{each}{place}", counted(missing, "more replica"))
}

/// The domains that hold a spread down, and by how many places: "2 more replicas in zone-c".
pub fn lacking_domains<'p, 'a>(
    problem: &'p Problem<'a>,
    state: &State,
    shortfall: &Shortfall<'_>,
) -> Option<(&'p Limit<'a>, String)> {
    let (index, places) = shortfall.binding.as_ref()?;
    let limit = &problem.limits[*index];
    let Rule::Spread { skew, has_min_domains: true } = limit.rule else { return None };
    let count = |domain: usize| state.count(*index, domain);
    let own = problem.batches().filter(|batch| batch.part == limit.part).map(|batch| batch.count).sum::<i64>();
    // The lowest level that every domain must reach, for the others to take the rest above it.
    let takes = |level: i64| {
        let taken =
            |&domain: &usize| places[domain].max(level - count(domain)).min(level + skew - count(domain)).max(0);
        limit.eligible.iter().map(taken).sum::<i64>()
    };
    let (mut low, mut high) = (0, own + state.total(*index));
    while low < high {
        let middle = low.midpoint(high);
        if takes(middle) >= own { high = middle } else { low = middle + 1 }
    }
    let lack = |&domain: &usize| {
        let more = low - count(domain) - places[domain];
        (more > 0).then(|| format!("{} in {}", counted(more, "more replica"), limit.domains.values[domain]))
    };
    Some((limit, listed(limit.eligible.iter().filter_map(lack), 3))).filter(|(_, needs)| !needs.is_empty())
}
