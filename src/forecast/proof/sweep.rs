//! Applies the [`assurance`](super::assurance) to every batch: the new pods together, then each restart.

use std::borrow::Cow;

use super::assurance::{Rival, is_assured};
use crate::forecast::filters::limit::Rule;
use crate::forecast::problem::{Batch, Problem, Work};
use crate::forecast::state::{Gate, State};

/// A restarted pod with more choices than this is taken to be anywhere that it is allowed.
const MOST_CHOICES: usize = 32;

/// The parts, as a bit each, with a pod that is not shown to get a node in every order.
pub fn open_parts(problem: &Problem<'_>, work: &Work) -> u64 {
    let mut rivals: Vec<Rival<'_>> = problem.fresh.iter().map(Rival::waiting).collect();
    let mut open = 0;
    let mut settled_spread = (usize::MAX, None);
    for (index, batch) in problem.fresh.iter().enumerate() {
        if settled_spread.0 != batch.part {
            settled_spread = (batch.part, spread_with_known_end(problem, batch.part));
        }
        rivals.swap(0, index);
        if open & 1 << batch.part == 0
            && !is_assured(problem, &problem.start, batch, &rivals[1..], settled_spread.1, work)
        {
            open |= 1 << batch.part;
        }
        rivals.swap(0, index);
    }
    if !problem.rolling.is_empty() && !restarts_are_assured(problem, rivals, work) {
        open |= problem.rolling.iter().fold(0, |parts, batch| parts | 1 << batch.part);
    }
    open
}

/// When volumes tie every pod to a domain, the final counts are known. If they are within the skew,
/// the spread only orders the pods: one in the emptiest domain that still waits can always go.
fn spread_with_known_end(problem: &Problem<'_>, part: usize) -> Option<usize> {
    let batches = || problem.fresh.iter().filter(|batch| batch.part == part);
    batches().nth(1)?;
    problem.parts[part].limits.iter().copied().find(|&index| {
        let limit = &problem.limits[index];
        if !limit.is_spread() || !limit.is_own() || limit.counts_others() {
            return false;
        }
        let mut arriving = vec![0; limit.domains.values.len()];
        for batch in batches() {
            let Some(domain) = limit.domains.sole(&batch.allowed) else { return false };
            arriving[domain] += batch.count;
        }
        let end = |domain: usize| problem.start.count(index, domain) + arriving[domain];
        let ceiling = limit.ceiling(end);
        limit.eligible.iter().all(|&domain| arriving[domain] == 0 || end(domain) <= ceiling)
    })
}

/// Follows the restarts with a state that holds what is certain. A pod that had a choice of nodes
/// becomes a rival that could be on any of them.
fn restarts_are_assured<'p>(problem: &'p Problem<'p>, fresh: Vec<Rival<'p>>, work: &Work) -> bool {
    let (mut state, mut floating) = (problem.start.clone(), Vec::new());
    for rival in fresh {
        float(problem, &mut state, &mut floating, rival);
    }
    for batch in &problem.rolling {
        batch.replaces.iter().for_each(|leaver| state.shift(problem, leaver, -1));
        if !is_assured(problem, &state, batch, &floating, None, work) {
            return false;
        }
        let choices = choices(problem, &state, batch, &floating, work);
        match choices.as_slice() {
            &[node] if batch.wants.is_empty() => state.place(problem, batch, node, 1),
            _ if choices.len() > MOST_CHOICES => float(problem, &mut state, &mut floating, Rival::waiting(batch)),
            _ => {
                let mut allowed = problem.cluster.nodes.none();
                allowed.extend(choices);
                float(
                    problem,
                    &mut state,
                    &mut floating,
                    Rival { allowed: Cow::Owned(allowed), ..Rival::waiting(batch) },
                );
            }
        }
    }
    true
}

/// Every node that the pod might get, wherever the floating pods are.
fn choices(problem: &Problem<'_>, state: &State, batch: &Batch, floating: &[Rival<'_>], work: &Work) -> Vec<usize> {
    let mut gate = Gate::new(problem, state, batch);
    gate.ceilings.retain(|&(index, _)| {
        let limit = &problem.limits[index];
        let can_loosen =
            |rival: &Rival<'_>| limit.counts(rival.batch.part) && limit.sole_domain(&rival.allowed).is_none();
        matches!(limit.rule, Rule::Apart | Rule::Port(_)) || !floating.iter().any(can_loosen)
    });
    let admitted = batch.allowed.ones().filter(|&node| {
        work.spend(1);
        gate.slots(node).0 > 0
    });
    admitted.take(MOST_CHOICES + 1).collect()
}

fn float<'p>(problem: &Problem<'_>, state: &mut State, floating: &mut Vec<Rival<'p>>, rival: Rival<'p>) {
    // Its node is open, but its zone may be certain.
    for (index, limit) in problem.limits.iter().enumerate().filter(|(_, limit)| limit.counts(rival.batch.part)) {
        if let Some(domain) = limit.sole_domain(&rival.allowed) {
            state.bump(index, domain, rival.count.min(1 << 20) as i32);
        }
    }
    let key = |rival: &Rival<'p>| (rival.batch.part, &rival.batch.need, &rival.batch.wants);
    match floating.iter_mut().find(|known| key(known) == key(&rival) && known.allowed == rival.allowed) {
        Some(known) => known.count += rival.count,
        None => floating.push(Rival { is_placed: true, ..rival }),
    }
}
