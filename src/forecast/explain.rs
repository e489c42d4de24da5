//! Proofs in words: how many replicas fit, and what stops the next.

use super::filters::limit::Rule;
use super::filters::resources::Dimension;
use super::problem::{Batch, Blocker, Part, Problem, merged};
use super::proof::Shortfall;
use super::remedy::{lacking_domains, more_domains, more_room, remedy};
use super::state::State;
use super::{Cause, Doubt, Member, Obstacle, Shortage, Words};
use crate::api::{Resource, Selector};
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
    format!("0/{} nodes are available: {reasons}", problem.cluster.nodes.count())
}

fn reason(problem: &Problem<'_>, part: &Part<'_>, blocker: Blocker) -> String {
    match blocker {
        Blocker::Selector => "didn't match the node selector or affinity".into(),
        Blocker::Taint => "had an untolerated taint or were cordoned".into(),
        Blocker::MissingKey(source) => format!("lack the label {}", part.spread_key(source).1),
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
