//! Which patches a database gets: all of them if that fits, else as many hard ones as do.

use super::record::{Constraint, PatchKind, ReplacedScheduler};
use crate::api::{DEFAULT_SCHEDULER, HOSTNAME, PodTerm};
use crate::cluster::Kind;
use crate::forecast::{Census, Demand, Forecast, Scene, Verdict, usable_nodes};
use crate::json::Json;
use crate::request::Request;
use crate::workload::{Group, Role, vendor_scheduler};

/// Each further trial is a forecast, and an object sets the number of its components.
const MOST_TRIALS: usize = 12;

pub struct Chosen {
    pub schedulers: Vec<ReplacedScheduler>,
    pub constraints: Vec<Constraint>,
}

/// `None` if pods already run that a patch would restart, unless that is allowed.
pub fn patches(scene: Scene<'_>, request: Request<'_>, may_restart: bool) -> Option<Chosen> {
    let (subject, workload) = (request.subject, request.subject.workload()?);
    // A create can be that of a live database, whose pods were orphaned a moment before.
    if !may_restart
        && workload
            .groups
            .iter()
            .any(|group| Census::take(scene.cluster, subject.namespace, group, None).running().next().is_some())
    {
        return None;
    }
    let (mut groups, mut schedulers) = (workload.groups.clone(), Vec::<ReplacedScheduler>::new());
    for group in
        groups.iter_mut().filter(|_| PatchKind::Scheduler.is_wanted(subject) && !scene.unknown.contains(Kind::Lease))
    {
        let scheduler = &mut group.pod.scheduler;
        if vendor_scheduler(scheduler).is_some() && scene.cluster.schedulers.liveness(scheduler).is_dead() {
            let name = std::mem::replace(&mut scheduler.value, DEFAULT_SCHEDULER.into());
            let replaced = ReplacedScheduler { field: scheduler.field.path_from(subject.object), name };
            if !schedulers.contains(&replaced) {
                schedulers.push(replaced);
            }
        }
    }
    let wanted = |(kind, key)| groups.iter().filter_map(move |group| candidate(scene, group, kind, key));
    let kinds = [(PatchKind::Affinity, HOSTNAME), (PatchKind::Zones, workload.zone_key)].into_iter();
    let mut constraints: Vec<Constraint> = kinds.filter(|(kind, _)| kind.is_wanted(subject)).flat_map(wanted).collect();
    weaken(&mut constraints, |hard| {
        let mut groups = groups.clone();
        for constraint in hard {
            groups
                .iter_mut()
                .filter(|group| group.name == constraint.component)
                .for_each(|group| constraint.add_to(group));
        }
        let old = request.old.and_then(|old| old.workload());
        let own = groups.iter().zip(&workload.groups).map(|(group, written)| {
            let old = old.and_then(|old| old.group(&group.name));
            Demand { group, old, restarts: group.restarts_after(old.unwrap_or(written)) }
        });
        Forecast::trial(scene, subject.namespace, &own.chain(request.companions.iter().copied()).collect::<Vec<_>>())
    });
    let is_built_in = |constraint: &Constraint| {
        let built_in =
            workload.group(&constraint.component).and_then(|group| group.sites.as_ref()?.built_in_apart.as_ref());
        !constraint.hard && built_in.is_some_and(|built_in| built_in.key == constraint.key)
    };
    constraints.retain(|constraint| !is_built_in(constraint));
    Some(Chosen { schedulers, constraints })
}

/// Leaves hard only constraints that fit together. Preferences are never checked, as they stop no pod.
fn weaken(constraints: &mut [Constraint], trial: impl Fn(&[&Constraint]) -> Verdict) {
    let hard: Vec<usize> = (0..constraints.len()).filter(|&index| constraints[index].hard).collect();
    let verdict = |indexes: &[usize]| trial(&indexes.iter().map(|&index| &constraints[index]).collect::<Vec<_>>());
    if hard.is_empty() || verdict(&hard) == Verdict::Fits {
        return;
    }
    let mut kept = Vec::new();
    for &index in hard.iter().take(if verdict(&[]) == Verdict::Stuck { 0 } else { MOST_TRIALS }) {
        kept.push(index);
        if verdict(&kept) != Verdict::Fits {
            kept.pop();
        }
    }
    for index in hard.into_iter().filter(|index| !kept.contains(index)) {
        (constraints[index].hard, constraints[index].honor) = (false, false);
    }
}

/// The strongest constraint of a kind that a group may get, fit or not.
fn candidate(scene: Scene<'_>, group: &Group<'_>, patch: PatchKind, key: &str) -> Option<Constraint> {
    let sites = group.sites.as_ref().filter(|_| group.pod.node_name.is_none() && !has_spoken(group, key, |_| false))?;
    let (cluster, replicas) = (scene.cluster, group.wanted() as usize);
    let nodes = usable_nodes(cluster, &group.pod);
    let holds_state = group.role != Role::Stateless && replicas > 0;
    let (hard, honor) = if patch == PatchKind::Affinity {
        // On a single node it would fit one replica, and then refuse the second. A replacement needs a node too.
        let needed = if group.traits.surges { replicas + 1 } else { 2 };
        (holds_state && nodes.count_ones(..) >= needed, false)
    } else {
        let zones = cluster.nodes.domains(key).touching(&nodes).len();
        if zones < 2 || group.pod.scheduler.value != DEFAULT_SCHEDULER || !group.pins.is_empty() {
            return None;
        }
        // Otherwise, with one zone down, a healthy pod could not restart.
        let honor = sites.has_taints_policy && cluster.is_at_least(26);
        let hard = holds_state && cluster.is_at_least(19) && (honor || replicas <= zones);
        (hard, hard && honor)
    };
    Some(Constraint { component: group.name.clone(), patch, key: key.into(), hard, honor, carried: false })
}

/// Whether the user has said how this group spreads over `key`, in a field that is not ours.
pub fn has_spoken(group: &Group<'_>, key: &str, is_ours: impl Fn(Json<'_>) -> bool) -> bool {
    let pod = &group.pod;
    let parts_own_pods = |term: &PodTerm| term.key == key && term.selects(&group.labels);
    let built_in = group.sites.as_ref().and_then(|sites| sites.built_in_apart.as_ref());
    pod.apart.iter().chain(&pod.rather_apart).any(|term| parts_own_pods(term) && !is_ours(term.field))
        || pod.spreads.iter().any(|spread| spread.term.key == key && !is_ours(spread.field))
        || built_in.is_some_and(|built_in| built_in.chosen && built_in.key == key)
}
