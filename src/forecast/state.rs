//! The cluster partway through a placement.

use foldhash::HashMap;

use super::filters::limit::Rule;
use super::problem::{Batch, Blocker, Leaver, Problem};
use super::want::Pick;
use crate::cluster::{NodeId, PLENTY};

#[derive(Clone, Default)]
pub struct State {
    /// What our pods have taken from a node, or given back to it.
    used: HashMap<NodeId, Vec<i64>>,
    /// For each limit, the pods in each domain, and in all.
    counts: Vec<Vec<i32>>,
    totals: Vec<i64>,
    pub taken: Vec<Pick>,
}

impl State {
    pub fn add_limit(&mut self, domains: usize) {
        self.counts.push(vec![0; domains]);
        self.totals.push(0);
    }

    pub fn count(&self, limit: usize, domain: usize) -> i64 {
        self.counts[limit][domain].into()
    }

    pub fn total(&self, limit: usize) -> i64 {
        self.totals[limit]
    }

    pub fn bump(&mut self, limit: usize, domain: usize, by: i32) {
        self.counts[limit][domain] += by;
        self.totals[limit] += i64::from(by);
    }

    pub fn load(&mut self, node: NodeId, amounts: &[i64], by: i32) {
        let used = self.used.entry(node).or_insert_with(|| vec![0; amounts.len()]);
        for (used, amount) in used.iter_mut().zip(amounts) {
            *used = used.wrapping_add(amount * i64::from(by));
        }
    }

    pub fn free(&self, problem: &Problem<'_>, node: NodeId, dimension: usize) -> i64 {
        let used = if self.used.is_empty() { None } else { self.used.get(&node) };
        problem.room.free(node, dimension).saturating_sub(used.map_or(0, |used| used[dimension]))
    }

    /// Removes a running pod with -1, and puts it back with 1.
    pub fn shift(&mut self, problem: &Problem<'_>, leaver: &Leaver, by: i32) {
        self.load(leaver.node, &leaver.load, by);
        for &limit in &leaver.counted_by {
            problem.limits[limit].domain(leaver.node).inspect(|&domain| self.bump(limit, domain, by));
        }
    }

    /// Places a pod with 1, and takes it back with -1. Its volumes are the caller's business.
    pub fn place(&mut self, problem: &Problem<'_>, batch: &Batch, node: NodeId, by: i32) {
        self.load(node, &batch.need, by);
        for (index, limit) in problem.limits.iter().enumerate().filter(|(_, limit)| limit.counts(batch.part)) {
            limit.domain(node).inspect(|&domain| self.bump(index, domain, by));
        }
    }

    /// How many pods with this need a node's resources hold, and the dimension that sets the number.
    pub fn holds(&self, problem: &Problem<'_>, need: &[i64], node: NodeId) -> (i64, usize) {
        let needed = need.iter().enumerate().filter(|(_, amount)| **amount > 0);
        let held = needed.map(|(dimension, amount)| (self.free(problem, node, dimension).max(0) / amount, dimension));
        held.min().unwrap_or((PLENTY, 0))
    }

    /// Whether no pod yet matches a part's affinity while its own do, so that the first goes anywhere.
    pub fn is_pioneer(&self, problem: &Problem<'_>, part: usize) -> bool {
        let together =
            problem.parts[part].limits.iter().filter(|&&limit| matches!(problem.limits[limit].rule, Rule::Together));
        together.into_iter().all(|&limit| self.total(limit) == 0 && problem.limits[limit].is_own())
    }
}

/// The filters for one batch in one state: the scheduler's PreFilter and Filter.
pub struct Gate<'g> {
    problem: &'g Problem<'g>,
    state: &'g State,
    batch: &'g Batch,
    /// The limits that apply, each with its ceiling.
    pub ceilings: Vec<(usize, i64)>,
    is_pioneer: bool,
}

impl<'g> Gate<'g> {
    pub fn new(problem: &'g Problem<'g>, state: &'g State, batch: &'g Batch) -> Self {
        let ceiling = |&limit: &usize| (limit, problem.limits[limit].ceiling(|domain| state.count(limit, domain)));
        let ceilings = problem.parts[batch.part].limits.iter().map(ceiling).collect();
        Self { problem, state, batch, ceilings, is_pioneer: state.is_pioneer(problem, batch.part) }
    }

    /// Leaves out the limits that further pods could loosen, and gives the others their loosest ceiling.
    pub fn at_best(mut self) -> Self {
        self.ceilings.retain_mut(|(index, ceiling)| {
            let limit = &self.problem.limits[*index];
            let is_steady = !limit.counts_others() && !limit.loses_pods;
            match limit.rule {
                Rule::Spread { .. } => is_steady && !limit.is_own(),
                Rule::Together => is_steady,
                _ => {
                    *ceiling = limit.peak(0);
                    true
                }
            }
        });
        self
    }

    /// How many more pods one limit lets onto a node, once `others` have joined its domain.
    pub fn room(&self, (index, ceiling): (usize, i64), node: NodeId, others: i64) -> i64 {
        let limit = &self.problem.limits[index];
        match (&limit.rule, limit.domain(node).map(|domain| self.state.count(index, domain))) {
            (Rule::Together, Some(count)) if count > 0 || self.is_pioneer => i64::MAX,
            (Rule::Together, _) => 0,
            (_, Some(count)) => limit.room(ceiling - count - others),
            (_, None) => i64::MAX,
        }
    }

    /// How many pods an allowed node takes, volumes aside, and what stops the next.
    pub fn slots_without_volumes(&self, node: NodeId) -> (i64, Blocker) {
        let (held, dimension) = self.state.holds(self.problem, &self.batch.need, node);
        let mut least = (held, Blocker::Resource(dimension));
        for &ceiling in &self.ceilings {
            let room = self.room(ceiling, node, 0);
            if room < least.0 {
                least = (room, Blocker::Limit(ceiling.0));
            }
        }
        least
    }

    /// As above, with volumes. Exact as to whether one pod fits, except among claims that are not alike.
    pub fn slots(&self, node: NodeId) -> (i64, Blocker) {
        let least = self.slots_without_volumes(node);
        if least.0 == 0 || self.batch.wants.is_empty() {
            return least;
        }
        match self.problem.stock.most_pods(&self.batch.wants, node, &self.state.taken) {
            Some((pods, want)) if pods < least.0 => (pods, Blocker::Volume(want)),
            _ => least,
        }
    }
}
