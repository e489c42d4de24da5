//! Necessary conditions for parts that compete for the same volumes, resources or nodes.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::cluster::NodeSet;
use crate::forecast::filters::limit::{Limit, Rule};
use crate::forecast::problem::{Batch, Blocker, Problem};
use crate::forecast::state::State;
use crate::forecast::{Cause, Obstacle, Shortage, explain};

fn union_of<'b>(problem: &Problem<'_>, batches: impl IntoIterator<Item = &'b Batch>) -> NodeSet {
    let mut nodes = problem.cluster.nodes.none();
    batches.into_iter().for_each(|batch| nodes.union_with(&batch.allowed));
    nodes
}

/// Hall's condition: the claims that only certain volumes suit must not outnumber those volumes.
pub fn volume_shortages<'a>(problem: &Problem<'a>, batches: &[Batch]) -> Vec<Obstacle<'a>> {
    let wants = &problem.stock.wants;
    let mut order: Vec<usize> = (0..wants.len()).filter(|&want| wants[want].provisioned_on.is_none()).collect();
    order.sort_by_key(|&want| Reverse(*wants[want].spec.size));
    let (mut lacking, mut obstacles) = (vec![0; wants.len()], Vec::new());
    for (position, &index) in order.iter().enumerate() {
        let (want, all) = (&wants[index], || batches.iter().chain(&problem.hopeless));
        let rivals: Vec<usize> =
            order[..=position].iter().copied().filter(|&other| wants[other].is_within(want)).collect();
        let claims = |want| all().filter(|batch| batch.wants.contains(&want)).map(|batch| batch.count).sum::<i64>();
        // A larger claim that is already reported takes no volume here.
        let needed: i64 = rivals.iter().map(|&rival| claims(rival) - lacking[rival]).sum();
        let nodes = union_of(problem, all().filter(|batch| batch.wants.iter().any(|want| rivals.contains(want))));
        let mut free = 0;
        for (shelf, _) in want
            .supply
            .shelves
            .iter()
            .enumerate()
            .filter(|(_, shelf)| shelf.nodes.iter().any(|&node| nodes.contains(node)))
        {
            free += want.on_shelf(shelf);
            if free >= needed {
                break;
            }
        }
        if free < needed {
            lacking[index] = needed - free;
            let others =
                rivals.iter().filter(|&&rival| claims(rival) > lacking[rival]).map(|&rival| wants[rival].member);
            let mut shared_with: Vec<_> = others.filter(|&member| member != want.member).collect();
            shared_with.dedup();
            let shortage = Shortage { template: want.template, free, needed, shared_with, misplaced: None };
            obstacles.push(Obstacle::new(
                want.member,
                None,
                (needed - free).min(claims(index)),
                Cause::Volumes(shortage),
            ));
        }
    }
    obstacles
}

/// Batches that each fit alone, but not side by side.
pub fn overbooking<'a>(problem: &Problem<'a>, state: &State, batches: &[Batch]) -> Option<Obstacle<'a>> {
    let by_resources = problem.parts.iter().enumerate().find_map(|(index, part)| {
        let batch = batches.iter().find(|batch| batch.part == index)?;
        let inside: Vec<&Batch> = batches.iter().filter(|other| other.allowed.is_subset(&part.allowed)).collect();
        let (blocker, missing) = lack_of_resources(problem, state, batch, &inside)?;
        Some(explain::overbooked(problem, batch, &inside, blocker, missing))
    });
    by_resources.or_else(|| (0..problem.limits.len()).find_map(|limit| lack_of_domains(problem, state, batches, limit)))
}

fn lack_of_resources(problem: &Problem<'_>, state: &State, batch: &Batch, inside: &[&Batch]) -> Option<(Blocker, i64)> {
    let nodes = union_of(problem, inside.iter().copied());
    (0..batch.need.len()).filter(|&dimension| batch.need[dimension] > 0).find_map(|dimension| {
        let need = i128::from(batch.need[dimension]);
        let free = || nodes.ones().map(|node| i128::from(state.free(problem, node, dimension).max(0)));
        let asked = |unit: i128| {
            inside.iter().map(|other| i128::from(other.need[dimension]) / unit * i128::from(other.count)).sum::<i128>()
        };
        // In plain amounts, and in slots of this batch's size, which also counts what is lost to rounding.
        let by_amount = (asked(1) - free().sum::<i128>() + need - 1) / need;
        let by_slots = asked(need) - free().map(|free| free / need).sum::<i128>();
        let missing = by_amount.max(by_slots).min(batch.count.into());
        (missing > 0).then_some((Blocker::Resource(dimension), missing as i64))
    })
}

/// Pods that all exclude each other need a domain each.
fn lack_of_domains<'a>(problem: &Problem<'a>, state: &State, batches: &[Batch], index: usize) -> Option<Obstacle<'a>> {
    let limit = &problem.limits[index];
    let excludes_all = |other: &Limit<'_>| {
        matches!(other.rule, Rule::Apart | Rule::Port(_))
            && Arc::ptr_eq(&other.domains, &limit.domains)
            && other.members & limit.members == limit.members
    };
    if !limit.is_own() || !limit.counts_others() || !excludes_all(limit) {
        return None;
    }
    let rivals: Vec<&Batch> = batches.iter().filter(|batch| limit.counts(batch.part)).collect();
    let mut open = vec![false; limit.domains.values.len()];
    for batch in &rivals {
        let own = *problem.parts[batch.part].limits.iter().find(|&&own| excludes_all(&problem.limits[own]))?;
        for node in batch.allowed.ones() {
            let domain = limit.domain(node)?;
            open[domain] |= state.count(own, domain) == 0 && state.holds(problem, &batch.need, node).0 > 0;
        }
    }
    let missing =
        rivals.iter().map(|batch| batch.count).sum::<i64>() - open.iter().filter(|open| **open).count() as i64;
    let batch = rivals.iter().rfind(|batch| problem.parts[batch.part].group.sites.is_some()).or(rivals.last())?;
    (missing > 0).then(|| explain::overbooked(problem, batch, &rivals, Blocker::Limit(index), missing))
}
