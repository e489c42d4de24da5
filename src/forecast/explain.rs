//! Proofs in words: how many replicas fit, what stops the next, and the smallest change that helps.

use std::cmp::Reverse;

use super::filters::limit::{Limit, Rule};
use super::filters::resources::Dimension;
use super::problem::{Batch, Blocker, Part, Problem, merged};
use super::proof::Shortfall;
use super::state::State;
use super::{Cause, Doubt, Member, Obstacle, Shortage, Words};
use crate::api::{Bytes, Resource, Selector};
use crate::json::Json;
use crate::text::{counted, listed};

/// Obstacles for the replicas that no node is allowed for.
pub fn without_any_node<'a>(problem: &Problem<'a>) -> Vec<Obstacle<'a>> {
    let mut obstacles: Vec<Obstacle<'a>> = problem.stranded.clone();
    for (index, part) in problem.parts.iter().enumerate() {
        let hopeless = merged(problem.hopeless.iter().filter(|batch| batch.part == index));
        let (Some(batch), missing) = (hopeless.first(), hopeless.iter().map(|batch| batch.count).sum()) else {
            continue;
        };
        obstacles.push(match batch.excluded.last() {
            None | Some((Blocker::Selector | Blocker::Taint, _)) => {
                Obstacle::new(part.member, part.pin, missing, Cause::NoNode { selected: part.selected.count_ones(..) })
            }
            Some(_) => {
                let blockers = std::collections::BTreeMap::new();
                shortfall(
                    problem,
                    &problem.start,
                    &Shortfall { batch, missing, blockers, binding: None, lacks_volumes: false },
                )
            }
        });
    }
    obstacles
}

pub fn shortfall<'a>(problem: &Problem<'a>, state: &State, shortfall: &Shortfall<'_>) -> Obstacle<'a> {
    let (part, missing) = (&problem.parts[shortfall.batch.part], shortfall.missing);
    let want = shortfall.blockers.keys().find_map(|blocker| match blocker {
        Blocker::Volume(want) => problem.stock.wants.get(*want),
        _ => None,
    });
    let cause = match want.filter(|_| shortfall.lacks_volumes) {
        Some(want) => {
            let misplaced = Some(format!(
                "{}{}",
                nodes_closed(problem, shortfall),
                lacking_domains(problem, state, shortfall)
                    .map_or(String::new(), |(_, needs)| format!("; the spread needs {needs}"))
            ));
            Cause::Volumes(Shortage {
                template: want.template,
                free: 0,
                needed: missing,
                shared_with: Vec::new(),
                misplaced,
            })
        }
        None => {
            let (field, fix) = remedy(problem, state, shortfall);
            Cause::Crowded(Words {
                field,
                why: format!("{}; for the next, {}", progress(part, missing), nodes_closed(problem, shortfall)),
                fix,
            })
        }
    };
    Obstacle::new(part.member, part.pin, missing, cause)
}

pub fn is_same_shortage(a: &Obstacle<'_>, b: &Obstacle<'_>) -> bool {
    a.member == b.member && matches!((&a.cause, &b.cause), (Cause::Volumes(_), Cause::Volumes(_)))
}

pub fn overbooked<'a>(
    problem: &Problem<'a>,
    batch: &Batch,
    rivals: &[&Batch],
    blocker: Blocker,
    missing: i64,
) -> Obstacle<'a> {
    let part = &problem.parts[batch.part];
    let mut names: Vec<_> = rivals.iter().map(|rival| &problem.parts[rival.part].group.name).collect();
    names.dedup();
    let (names, pods) = (listed(names, 6), rivals.iter().map(|rival| rival.count).sum::<i64>());
    let why = format!(
        "the {pods} pods of {names} compete for the same nodes, and cannot all have one: {}",
        reason(problem, part, blocker)
    );
    let (field, fix) = match blocker {
        Blocker::Limit(limit) => {
            (problem.limits[limit].field, format!("add {}", more_domains(part, &problem.limits[limit], missing)))
        }
        _ => (part.group.pod.containers.field, more_room(problem, batch, missing)),
    };
    Obstacle::new(part.member, part.pin, missing.min(batch.count), Cause::Crowded(Words { field, why, fix }))
}

pub fn depends_on_order<'a>(problem: &Problem<'a>, shortfall: &Shortfall<'_>) -> Doubt<'a> {
    let part = &problem.parts[shortfall.batch.part];
    let why = format!(
        "it depends on the order and the scheduler's picks; in some, {}: {}",
        progress(part, shortfall.missing),
        nodes_closed(problem, shortfall)
    );
    Doubt::new(part.member, part.group.replicas.field, why, "add room, or give each component nodes of its own")
}

pub fn undecided<'a>(problem: &Problem<'a>, part: usize) -> Doubt<'a> {
    let group = problem.parts[part].group;
    let why = format!("room for {} is tight, and not every order of placement could be tried", group.name);
    Doubt::new(
        problem.parts[part].member,
        group.replicas.field,
        why,
        "add room, or give each component nodes of its own",
    )
}

pub fn needs_preemption<'a>(member: &Member<'a>, obstacle: &Obstacle<'_>) -> Doubt<'a> {
    let why = format!(
        "{} of {} can run only by preempting pods of lower priority",
        counted(obstacle.missing, "replica"),
        member.group.name
    );
    Doubt::new(
        obstacle.member,
        member.group.pod.priority_class.field,
        why,
        "add room, unless those pods may be evicted",
    )
}

fn progress(part: &Part<'_>, missing: i64) -> String {
    let (group, wanted) = (part.group, i64::from(part.group.wanted()));
    match part.pin {
        Some(pin) => format!(
            "{} of {} pinned to {} cannot be placed",
            counted(missing, "replica"),
            group.name,
            Selector::of(&group.pins[pin].labels)
        ),
        None => format!("{} of {wanted} {} replicas fit", (wanted - missing).max(0), group.name),
    }
}

/// As in a `FailedScheduling` event.
fn nodes_closed(problem: &Problem<'_>, shortfall: &Shortfall<'_>) -> String {
    let part = &problem.parts[shortfall.batch.part];
    let mut reasons: Vec<(String, usize)> = Vec::new();
    for (blocker, nodes) in shortfall
        .blockers
        .iter()
        .map(|(blocker, nodes)| (*blocker, *nodes))
        .chain(shortfall.batch.excluded.iter().copied())
    {
        let text = reason(problem, part, blocker);
        match reasons.iter_mut().find(|(known, _)| *known == text) {
            Some((_, known)) => *known += nodes,
            None => reasons.push((text, nodes)),
        }
    }
    let reasons = listed(reasons.iter().map(|(text, nodes)| format!("{nodes} {text}")), 5);
    format!("0/{} nodes are available: {reasons}", problem.cluster.nodes.topology().count)
}

fn reason(problem: &Problem<'_>, part: &Part<'_>, blocker: Blocker) -> String {
    match blocker {
        Blocker::Selector => "didn't match the node selector or affinity".into(),
        Blocker::Taint => "had an untolerated taint or were cordoned".into(),
        Blocker::MissingKey(source) => format!("lack the label {}", missing_key(part, source).1),
        Blocker::Provisioning(_) => "can have no volume of that class and size".into(),
        Blocker::BoundVolume => "had a volume node affinity conflict".into(),
        Blocker::Volume(_) => "didn't find a persistent volume to bind".into(),
        Blocker::Resource(dimension) => match &problem.room.dimensions[dimension] {
            Dimension::Resource(Resource::Pods) => "Too many pods".into(),
            Dimension::Resource(resource) => format!("Insufficient {}", resource.name()),
            Dimension::Attachments(_) => "exceed max volume count".into(),
        },
        Blocker::Limit(limit) => match problem.limits[limit].rule {
            Rule::Apart => "didn't match pod anti-affinity rules".into(),
            Rule::Together => "didn't match pod affinity rules".into(),
            Rule::Port(port) => format!("didn't have free ports ({port})"),
            Rule::Spread { .. } => "didn't match pod topology spread constraints".into(),
            Rule::Cap { .. } => {
                format!("are at {}'s cap for one {}", part.group.pod.scheduler.value, problem.limits[limit].domains.key)
            }
        },
    }
}

fn missing_key<'a>(part: &Part<'a>, source: Option<usize>) -> (Json<'a>, &'a str) {
    let (pod, cap) = (&part.group.pod, part.group.traits.domain_cap.as_ref());
    let of_cap = (pod.scheduler.field, cap.map_or("", |(_, cap)| cap.key.as_str()));
    source.map_or(of_cap, |index| (pod.spreads[index].field, &pod.spreads[index].term.key))
}

fn remedy<'a>(problem: &Problem<'a>, state: &State, shortfall: &Shortfall<'_>) -> (Json<'a>, String) {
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
            let (field, key) = missing_key(part, source);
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

fn more_domains(part: &Part<'_>, limit: &Limit<'_>, missing: i64) -> String {
    match limit.domains.per_node && (limit.domains.key == crate::api::HOSTNAME || matches!(limit.rule, Rule::Port(_))) {
        true => format!("{}{}", counted(missing, "more node"), with_labels(part)),
        false => format!("nodes{} in {} of {}", with_labels(part), counted(missing, "more value"), limit.domains.key),
    }
}

fn more_room(problem: &Problem<'_>, batch: &Batch, missing: i64) -> String {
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
fn lacking_domains<'p, 'a>(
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
