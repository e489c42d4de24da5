//! Counting the places that stay open to a batch, node by node, wherever its rivals land.

use std::sync::Arc;

use foldhash::HashMap;

use super::assurance::{Contest, Rival};
use crate::cluster::{NodeId, NodeSet};
use crate::forecast::filters::limit::{Limit, Rule};

/// A limit that is held at its present ceiling.
struct Guard<'c> {
    ceiling: (usize, i64),
    limit: &'c Limit<'c>,
    rivals: Vec<(&'c Rival<'c>, Option<usize>)>,
}

/// Counts a batch's sure places on a set of nodes.
pub struct Tally<'c> {
    contest: &'c Contest<'c>,
    followed: Option<&'c Limit<'c>>,
    guards: Vec<Guard<'c>>,
    /// For each near rival, the most places that one of its pods can cost, and its domain if certain.
    harm: Vec<(i64, Option<usize>)>,
    /// Limits whose domains cut across the others'. Under each, one pod can cost a second place.
    crossing: i64,
    /// What is left of each guard's domains, without and with rivals.
    left: HashMap<(usize, usize), [i64; 2]>,
    on_node: Vec<i64>,
    claims_here: Vec<i64>,
}

impl<'c> Tally<'c> {
    pub fn new(contest: &'c Contest<'c>, followed: Option<usize>) -> Self {
        let (problem, batch) = (contest.problem, contest.batch);
        let held = contest.gate.ceilings.iter().filter(|(index, _)| Some(*index) != followed);
        let guard = |&ceiling: &(usize, i64)| {
            let limit = &problem.limits[ceiling.0];
            Guard {
                ceiling,
                limit,
                rivals: if limit.domains.per_node { Vec::new() } else { contest.counted_by(limit) },
            }
        };
        let (guards, followed): (Vec<_>, _) = (held.map(guard).collect(), followed.map(|index| &problem.limits[index]));
        let harm = |rival: &&Rival<'_>| {
            let shuts_node = guards.iter().any(|guard| !guard.limit.is_own() && guard.limit.counts(rival.batch.part));
            let ratios = batch.need.iter().zip(&rival.batch.need).filter(|(ours, _)| **ours > 0);
            let displaced =
                ratios.map(|(ours, theirs)| (theirs + ours - 1) / ours).fold(rival.batch.wants.len() as i64, i64::max);
            (
                if shuts_node { i64::MAX } else { displaced.max(1) },
                followed.and_then(|limit| limit.domains.sole(&rival.allowed)),
            )
        };
        let (mut nested, mut crossing): (Vec<&Limit<'_>>, i64) = (Vec::new(), 0);
        for limit in guards.iter().map(|guard| guard.limit).filter(|limit| is_wide_cap(limit)) {
            let within = |inner: &Limit<'_>, outer: &Limit<'_>| lies_within(inner, outer, &batch.allowed);
            if followed.is_none_or(|outer| within(limit, outer))
                && nested.iter().all(|other| within(limit, other) || within(other, limit))
            {
                nested.push(limit);
            } else {
                crossing += 1;
            }
        }
        let (harm, on_node) = (contest.near.iter().map(harm).collect(), vec![0; contest.near.len()]);
        let claims_here = vec![0; contest.claims_anywhere.len()];
        Self { contest, followed, guards, harm, crossing, left: HashMap::default(), on_node, claims_here }
    }

    /// The sure places on `nodes`, which make up `domain` of the followed limit; at most `enough`.
    ///
    /// There are two ways to count, and each is sound: with every rival on every node at once, or with
    /// no rival anywhere, less what each rival can cost once.
    pub fn places(&mut self, nodes: impl Iterator<Item = NodeId>, domain: Option<usize>, enough: i64) -> i64 {
        let contest = self.contest;
        self.left.clear();
        let (mut total, mut widest, mut sure) = ([0; 2], 0, 0);
        for node in nodes.filter(|&node| contest.batch.allowed.contains(node)) {
            if sure >= enough || !contest.work.spend(1 + contest.near.len() / 4) {
                break;
            }
            let Some(slots) = self.slots(node) else { continue };
            widest = widest.max(slots[0] - slots[1]);
            let slots = self.within_domains(node, slots);
            total = [total[0] + slots[0], total[1] + slots[1]];
            let alone = if total[0] > total[1] { total[0].saturating_sub(self.harm_in(domain, widest)) } else { 0 };
            sure = sure.max(total[1].max(alone) - self.crossing * (contest.batch.count - 1));
        }
        sure.min(enough)
    }

    fn harm_in(&self, domain: Option<usize>, widest: i64) -> i64 {
        let pods = |rival: &Rival<'_>, sole: Option<usize>| match self.followed.zip(domain) {
            Some((_, domain)) if sole.is_some_and(|sole| sole != domain) => 0,
            Some((limit, domain)) => self.contest.most_in_domain(rival, limit, domain),
            None => rival.count,
        };
        let harms = self.contest.near.iter().zip(&self.harm);
        harms
            .map(|(rival, &(harm, sole))| pods(rival, sole).saturating_mul(harm.min(widest)))
            .fold(0, i64::saturating_add)
    }

    /// The places on one node, without rivals and with all that could come. `None` if there are none.
    fn slots(&mut self, node: NodeId) -> Option<[i64; 2]> {
        let Contest { problem, state, batch, gate, near, claims_anywhere, .. } = self.contest;
        let on_node = self.guards.iter().filter(|guard| guard.limit.domains.per_node);
        let volumes = |here: &[i64]| match batch.wants.as_slice() {
            [] => batch.count,
            wants => problem.stock.sure_pods(wants, batch.count, node, &state.taken, here, claims_anywhere),
        };
        let held = state.holds(problem, &batch.need, node).0;
        let alone = on_node.clone().map(|guard| gate.room(guard.ceiling, node, 0)).fold(held, i64::min);
        let alone = Some(alone).filter(|&slots| slots > 0)?.min(volumes(&[]));
        if alone == 0 || near.is_empty() {
            return (alone > 0).then_some([alone; 2]);
        }

        self.claims_here.fill(0);
        for (pods, rival) in self.on_node.iter_mut().zip(near) {
            *pods = self.contest.most_on_node(rival, node);
            for &want in rival.batch.wants.iter().filter(|_| !batch.wants.is_empty()) {
                self.claims_here[want] += *pods;
            }
        }
        let rivals = || near.iter().zip(self.on_node.iter().copied());
        let mut crowded = alone.min(volumes(&self.claims_here));
        for (dimension, &need) in batch.need.iter().enumerate().filter(|(_, need)| **need > 0) {
            let taken = rivals()
                .map(|(rival, pods)| rival.batch.need[dimension].saturating_mul(pods))
                .fold(0, i64::saturating_add);
            crowded = crowded.min(state.free(problem, node, dimension).saturating_sub(taken).max(0) / need);
        }
        for guard in on_node {
            let others = rivals().filter(|(rival, _)| guard.limit.counts(rival.batch.part)).map(|(_, pods)| pods).sum();
            crowded = crowded.min(gate.room(guard.ceiling, node, others));
        }
        Some([alone, crowded])
    }

    /// Cuts a node's places down to what its domains have left, and takes them from those.
    fn within_domains(&mut self, node: NodeId, mut slots: [i64; 2]) -> [i64; 2] {
        let contest = self.contest;
        let wide = || self.guards.iter().enumerate().filter(|(_, guard)| !guard.limit.domains.per_node);
        for (index, guard) in wide() {
            let left = match guard.limit.domain(node) {
                None => [contest.gate.room(guard.ceiling, node, 0); 2],
                Some(domain) => *self.left.entry((index, domain)).or_insert_with(|| {
                    let may_come = guard.rivals.iter().filter(|(_, sole)| sole.is_none_or(|sole| sole == domain));
                    let others = may_come.map(|(rival, _)| contest.most_in_domain(rival, guard.limit, domain)).sum();
                    [contest.gate.room(guard.ceiling, node, others); 2]
                }),
            };
            slots = [slots[0].min(left[0]), slots[1].min(left[1])];
        }
        for (index, guard) in wide() {
            if let Some(left) = guard.limit.domain(node).and_then(|domain| self.left.get_mut(&(index, domain))) {
                *left = [left[0] - slots[0], left[1] - slots[1]];
            }
        }
        slots
    }
}

/// It caps the pods of a domain of several nodes.
fn is_wide_cap(limit: &Limit<'_>) -> bool {
    limit.is_own() && !limit.domains.per_node && !matches!(limit.rule, Rule::Together)
}

/// Whether, among `nodes`, each domain of `inner` lies in one domain of `outer`.
fn lies_within(inner: &Limit<'_>, outer: &Limit<'_>, nodes: &NodeSet) -> bool {
    Arc::ptr_eq(&inner.domains, &outer.domains)
        || inner.domains.members.iter().all(|members| {
            let mut outers = members.iter().filter(|&&node| nodes.contains(node)).map(|&node| outer.domains.of(node));
            let first = outers.next();
            outers.all(|other| Some(other) == first)
        })
}
