//! A sufficient condition for `fits`.
//!
//! A pod stays Pending only when every node is closed to it. This counts the places that stay open to
//! a batch even if all its rivals land where they hurt most, and stops as soon as there are enough. On
//! a roomy cluster that takes a few nodes, however many there are.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;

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

struct Contest<'c> {
    problem: &'c Problem<'c>,
    state: &'c State,
    batch: &'c Batch,
    gate: Gate<'c>,
    rivals: &'c [Rival<'c>],
    /// The rivals that may land on one of the batch's nodes.
    near: Vec<&'c Rival<'c>>,
    claims_anywhere: Vec<i64>,
    work: &'c Work,
}

impl<'c> Contest<'c> {
    /// The rivals that may still raise one of a limit's counts, each with its domain if that is certain.
    fn counted_by(&self, limit: &Limit<'_>) -> Vec<(&'c Rival<'c>, Option<usize>)> {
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
    fn most_in_domain(&self, rival: &Rival<'_>, limit: &Limit<'_>, domain: usize) -> i64 {
        let node = limit.domains.members[domain][0];
        self.within_own_limits(rival, node, |own| Arc::ptr_eq(&own.domains, &limit.domains))
    }

    fn most_on_node(&self, rival: &Rival<'_>, node: NodeId) -> i64 {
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

/// A limit that is held at its present ceiling.
struct Guard<'c> {
    ceiling: (usize, i64),
    limit: &'c Limit<'c>,
    rivals: Vec<(&'c Rival<'c>, Option<usize>)>,
}

/// Counts a batch's sure places on a set of nodes.
struct Tally<'c> {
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
    fn new(contest: &'c Contest<'c>, followed: Option<usize>) -> Self {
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
    fn places(&mut self, nodes: impl Iterator<Item = NodeId>, domain: Option<usize>, enough: i64) -> i64 {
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
