//! A sufficient condition for `fits`.
//!
//! A pod stays Pending only when every node is closed to it. This counts the places that stay open to
//! a batch even if all its rivals land where they hurt most, and stops as soon as there are enough. On
//! a roomy cluster that takes a few nodes, however many there are.

use std::borrow::Cow;
use std::sync::Arc;

use super::tally::Tally;
use crate::cluster::{NodeId, NodeSet};
use crate::forecast::filters::limit::{Limit, Rule};
use crate::forecast::problem::{Batch, Problem, Work};
use crate::forecast::state::{Gate, State};

/// Other pods of ours, whose nodes are not known.
pub struct Rival<'p> {
    pub batch: &'p Batch,
    pub allowed: Cow<'p, NodeSet>,
    pub count: i64,
    /// They have their nodes, and the state counts them in each domain that they are certain to be in.
    pub is_placed: bool,
}

impl<'p> Rival<'p> {
    pub fn waiting(batch: &'p Batch) -> Self {
        Self { batch, allowed: Cow::Borrowed(&batch.allowed), count: batch.count, is_placed: false }
    }
}

/// Whether every pod of `batch` gets a node. The limit `waived` has been shown not to stop it.
pub fn is_assured(
    problem: &Problem<'_>,
    state: &State,
    batch: &Batch,
    rivals: &[Rival<'_>],
    waived: Option<usize>,
    work: &Work,
) -> bool {
    if !work.spend(rivals.len()) {
        return false;
    }
    let mut gate = Gate::new(problem, state, batch);
    gate.ceilings.retain(|&(limit, _)| Some(limit) != waived);
    let mut claims_anywhere = vec![0; if batch.wants.is_empty() { 0 } else { problem.stock.wants.len() }];
    for rival in rivals.iter().filter(|_| !batch.wants.is_empty()) {
        rival.batch.wants.iter().for_each(|&want| claims_anywhere[want] += rival.count);
    }
    let near = rivals.iter().filter(|rival| !rival.allowed.is_disjoint(&batch.allowed)).collect();
    let contest = Contest { problem, state, batch, gate, rivals, near, claims_anywhere, work };
    let limits = || contest.gate.ceilings.iter().map(|&(index, ceiling)| (index, ceiling, &problem.limits[index]));

    let mut together = limits().filter(|(.., limit)| matches!(limit.rule, Rule::Together));
    if let Some((.., limit)) = together.next().filter(|_| state.is_pioneer(problem, batch.part)) {
        return together.next().is_none() && contest.fits_any_domain(limit);
    }
    // One limit may be followed as its ceiling rises; the others are held at the ceiling they have now.
    let rises = |limit: &Limit<'_>| limit.is_own() && matches!(limit.rule, Rule::Spread { .. } | Rule::Cap { .. });
    let by_level = |per_node: bool| {
        let mut rising = limits().filter(|(.., limit)| rises(limit) && limit.domains.per_node == per_node);
        rising.any(|(index, ceiling, _)| contest.fits_by_level(index, ceiling))
    };
    by_level(false)
        || Tally::new(&contest, None).places(batch.allowed.ones(), None, batch.count) >= batch.count
        || by_level(true)
}

pub struct Contest<'c> {
    pub problem: &'c Problem<'c>,
    pub state: &'c State,
    pub batch: &'c Batch,
    pub gate: Gate<'c>,
    rivals: &'c [Rival<'c>],
    /// The rivals that may land on one of the batch's nodes.
    pub near: Vec<&'c Rival<'c>>,
    pub claims_anywhere: Vec<i64>,
    pub work: &'c Work,
}

impl<'c> Contest<'c> {
    /// The rivals that may still raise one of a limit's counts, each with its domain if that is certain.
    pub fn counted_by(&self, limit: &Limit<'_>) -> Vec<(&'c Rival<'c>, Option<usize>)> {
        let is_counted = |rival: &&Rival<'_>| {
            limit.counts(rival.batch.part)
                && limit.counted.as_ref().is_none_or(|counted| !counted.is_disjoint(&rival.allowed))
        };
        let counted = self.rivals.iter().filter(is_counted).map(|rival| (rival, limit.sole_domain(&rival.allowed)));
        counted.filter(|(rival, sole)| !(rival.is_placed && sole.is_some())).collect()
    }

    /// The first pod picks a domain for all, so each that it could pick must hold them all.
    fn fits_any_domain(&self, limit: &Limit<'_>) -> bool {
        let mut tally = Tally::new(self, None);
        let mut open =
            limit.domains.members.iter().filter(|nodes| {
                nodes.iter().any(|&node| self.batch.allowed.contains(node) && self.gate.slots(node).0 > 0)
            });
        let mut holds_all =
            |nodes: &Vec<NodeId>| tally.places(nodes.iter().copied(), None, self.batch.count) >= self.batch.count;
        self.rivals.iter().all(|rival| {
            self.problem.limits.iter().all(|ours| ours.part != limit.part || !ours.counts(rival.batch.part))
        }) && open.next().is_some_and(&mut holds_all)
            && open.all(holds_all)
    }

    /// When nothing more can be placed, each domain is full or at the ceiling, and the ceiling is at
    /// least what it would be with every domain full.
    fn fits_by_level(&self, index: usize, ceiling_now: i64) -> bool {
        let (limit, pods) = (&self.problem.limits[index], self.batch.count);
        let count = |domain| self.state.count(index, domain);
        let others: i64 = self.counted_by(limit).iter().map(|(rival, _)| rival.count).sum();
        let enough = match limit.rule {
            Rule::Spread { skew, .. } => {
                let fullest = limit.eligible.iter().map(|&domain| count(domain)).max().unwrap_or(0);
                fullest + (pods + others - 1) / limit.eligible.len().max(1) as i64 + skew
            }
            _ => limit.peak(0),
        };
        let mut tally = Tally::new(self, Some(index));
        let (mut places, mut below_now) = (vec![0; limit.domains.values.len()], 0);
        for &domain in &limit.eligible {
            let nodes = limit.domains.members[domain].iter().copied();
            places[domain] = tally.places(nodes, Some(domain), (enough - count(domain)).clamp(1, pods));
            below_now += places[domain].min(ceiling_now - count(domain)).max(0);
            if below_now - others >= pods || self.work.is_spent() {
                return below_now - others >= pods;
            }
        }
        let ceiling = limit.ceiling(|domain| count(domain) + places[domain]);
        let below: i64 = limit.eligible.iter().map(|&domain| places[domain].min(ceiling - count(domain)).max(0)).sum();
        // The emptiest domain is always open, so it is enough that none of them fills up.
        let never_full = matches!(limit.rule, Rule::Spread { has_min_domains: true, .. })
            && limit.eligible.iter().all(|&domain| places[domain] >= pods);
        below - others >= pods || never_full
    }

    /// How many of a rival's pods its own limits let into a domain of `limit`.
    pub fn most_in_domain(&self, rival: &Rival<'_>, limit: &Limit<'_>, domain: usize) -> i64 {
        let node = limit.domains.members[domain][0];
        self.within_own_limits(rival, node, |own| Arc::ptr_eq(&own.domains, &limit.domains))
    }

    pub fn most_on_node(&self, rival: &Rival<'_>, node: NodeId) -> i64 {
        if !rival.allowed.contains(node) {
            return 0;
        }
        self.within_own_limits(rival, node, |_| true).min(self.state.holds(self.problem, &rival.batch.need, node).0)
    }

    fn within_own_limits(&self, rival: &Rival<'_>, node: NodeId, applies: impl Fn(&Limit<'_>) -> bool) -> i64 {
        let room = |&index: &usize| {
            let limit = &self.problem.limits[index];
            // A pod that is already placed met the counts of its own time; only exclusion outlasts those.
            let still_holds =
                !rival.is_placed || (limit.domains.per_node && matches!(limit.rule, Rule::Apart | Rule::Port(_)));
            let domain = limit.domains.of(node).filter(|_| limit.is_own() && still_holds && applies(limit))?;
            Some(limit.peak(self.state.total(index)).saturating_sub(self.state.count(index, domain)).max(0))
        };
        self.problem.parts[rival.batch.part].limits.iter().filter_map(room).fold(rival.count, i64::min)
    }
}
