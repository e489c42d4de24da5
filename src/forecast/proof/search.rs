//! Every order and every tie, tried out. It stops at the first pair of a success and a dead end.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};

use super::{Outcome, Shortfall};
use crate::cluster::NodeId;
use crate::forecast::explain;
use crate::forecast::filters::limit::Limit;
use crate::forecast::problem::{Batch, Blocker, Problem, Work};
use crate::forecast::state::{Gate, State};
use crate::workload::Naming;

/// Each pod is one level of recursion.
const MOST_PODS: i64 = 200;

fn mix(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

pub fn explore<'a>(problem: &Problem<'a>, open: u64, work: &Work) -> Outcome<'a> {
    let parts = entangled(problem, open);
    let batches: Vec<&Batch> = problem.batches().filter(|batch| parts & 1 << batch.part != 0).collect();
    let first_open = open.trailing_zeros() as usize;
    let pods: i64 = batches.iter().map(|batch| batch.count).sum();
    let one_descent = || batches.iter().map(|batch| batch.allowed.count_ones(..)).sum::<usize>() * pods as usize;
    if pods > MOST_PODS || !work.spend(one_descent()) {
        return Outcome::Unsure(explain::undecided(problem, first_open));
    }
    let mut search = Search {
        problem,
        work,
        state: problem.start.clone(),
        left: batches.iter().map(|batch| batch.count).collect(),
        nodes: node_classes(problem, &batches),
        is_exact: !batches.iter().any(|batch| problem.stock.is_order_open(&batch.wants)),
        batches,
        key: 0,
        seen: HashSet::default(),
        succeeded: false,
        dead_end: None,
    };
    search.visit();

    let is_complete = search.is_exact && !work.is_spent();
    match search.dead_end.as_ref() {
        None if is_complete => Outcome::Fits,
        None => Outcome::Unsure(explain::undecided(problem, first_open)),
        Some((_, state, shortfall)) if is_complete && !search.succeeded && is_order_known(problem, &search.batches) => {
            Outcome::Stuck(vec![explain::shortfall(problem, state, shortfall)])
        }
        Some((_, _, shortfall)) => Outcome::Unsure(explain::depends_on_order(problem, shortfall)),
    }
}

/// Restarts were tried in one order. That is the only one for a single StatefulSet, and for no other.
fn is_order_known(problem: &Problem<'_>, batches: &[&Batch]) -> bool {
    let is_one_set = |first: &&Batch| {
        matches!(problem.parts[first.part].group.naming, Naming::Ordinal { .. })
            && batches.iter().all(|batch| batch.part == first.part)
    };
    batches.len() == 1
        || batches.iter().all(|batch| batch.replaces.is_none())
        || batches.first().is_some_and(is_one_set)
}

/// The open parts, and all that can affect them.
fn entangled(problem: &Problem<'_>, mut parts: u64) -> u64 {
    let draws_on = |part: usize, class: usize| {
        problem.stock.wants.iter().any(|want| want.class == class && want.member == problem.parts[part].member)
    };
    let affects = |a: usize, b: usize| {
        let vacates = |batch: &Batch| {
            batch.part == a
                && batch.replaces.as_ref().is_some_and(|leaver| {
                    problem.parts[b].allowed.contains(leaver.node)
                        || leaver.counted_by.iter().any(|&limit| problem.limits[limit].part == b)
                })
        };
        !problem.parts[a].allowed.is_disjoint(&problem.parts[b].allowed)
            || problem.parts[b].limits.iter().any(|&limit| problem.limits[limit].counts(a))
            || problem
                .stock
                .wants
                .iter()
                .any(|want| !want.supply.shared.is_empty() && draws_on(a, want.class) && draws_on(b, want.class))
            || problem.rolling.iter().any(vacates)
    };
    let all = 0..problem.parts.len();
    let mut queue: Vec<usize> = all.clone().filter(|part| parts & 1 << part != 0).collect();
    while let Some(affected) = queue.pop() {
        for part in all.clone() {
            if parts & 1 << part == 0 && affects(part, affected) {
                parts |= 1 << part;
                queue.push(part);
            }
        }
    }
    parts
}

/// For each node, a number that it shares with the nodes that no filter can tell from it, and one
/// for what has been placed on it. States that differ by a swap of such nodes are searched once.
fn node_classes(problem: &Problem<'_>, batches: &[&Batch]) -> HashMap<NodeId, (u64, u64)> {
    let state = &problem.start;
    let steps: Vec<i64> = (0..problem.room.dimensions.len())
        .map(|dimension| batches.iter().map(|batch| batch.need[dimension]).fold(0, gcd))
        .collect();
    let class = |node: NodeId| {
        let allowed: Vec<bool> = batches.iter().map(|batch| batch.allowed.contains(node)).collect();
        let usable = |(dimension, &step): (usize, &i64)| {
            state.free(problem, node, dimension).clamp(0, problem.room.demand[dimension]) / step.max(1)
        };
        let free: Vec<i64> = steps.iter().enumerate().map(usable).collect();
        let position = |(index, limit): (usize, &Limit<'_>)| {
            limit
                .domain(node)
                .map(|domain| if limit.domains.per_node { state.count(index, domain) } else { domain as i64 })
        };
        let positions: Vec<_> = problem.limits.iter().enumerate().map(position).collect();
        let volumes: Vec<_> = problem.stock.wants.iter().map(|want| want.view_from(node)).collect();
        let is_vacated = batches.iter().any(|batch| batch.replaces.as_ref().is_some_and(|leaver| leaver.node == node));
        mix((allowed, free, positions, volumes, is_vacated.then_some(node)))
    };
    let mut classes = HashMap::default();
    for node in batches.iter().flat_map(|batch| batch.allowed.ones()) {
        classes.entry(node).or_insert_with(|| (class(node), 0));
    }
    classes
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

struct Search<'s> {
    problem: &'s Problem<'s>,
    work: &'s Work,
    batches: Vec<&'s Batch>,
    left: Vec<i64>,
    state: State,
    nodes: HashMap<NodeId, (u64, u64)>,
    /// Stands for the state. It is a sum, so the order of placements does not show in it.
    key: u64,
    seen: HashSet<u64>,
    /// No tie between volumes was broken that could have mattered.
    is_exact: bool,
    succeeded: bool,
    /// The dead end with the fewest pods left, and their number.
    dead_end: Option<(i64, State, Shortfall<'s>)>,
}

impl Search<'_> {
    fn is_over(&self) -> bool {
        self.work.is_spent() || (self.succeeded && self.dead_end.is_some())
    }

    fn visit(&mut self) {
        let Some(first) = self.left.iter().position(|&left| left > 0) else {
            self.succeeded = true;
            return;
        };
        let problem = self.problem;
        let leaver = self.batches[first].replaces.as_ref();
        leaver.inspect(|leaver| self.state.shift(problem, leaver, -1));
        let is_ready =
            |index: usize| self.left[index] > 0 && (index == first || self.batches[index].replaces.is_none());
        let ready: Vec<usize> = (first..self.batches.len()).filter(|&index| is_ready(index)).collect();
        let mut moved = false;
        for index in ready {
            moved |= self.try_each_node(index);
        }
        if !moved && !self.is_over() {
            self.note_dead_end(first);
        }
        leaver.inspect(|leaver| self.state.shift(problem, leaver, 1));
    }

    /// Whether a pod of the batch had anywhere to go.
    fn try_each_node(&mut self, index: usize) -> bool {
        let (problem, batch) = (self.problem, self.batches[index]);
        let gate = Gate::new(problem, &self.state, batch);
        let is_open = |&node: &NodeId| self.work.spend(1) && gate.slots_without_volumes(node).0 > 0;
        let open: Vec<NodeId> = batch.allowed.ones().filter(is_open).collect();
        let (mut moved, mut tried) = (false, Vec::new());
        for node in open {
            let (taken, key, before) = (self.state.taken.len(), self.key, self.nodes[&node]);
            if self.is_over() || tried.contains(&before) {
                continue;
            }
            tried.push(before);
            let Ok(tied) = problem.stock.take(&batch.wants, node, &mut self.state.taken) else { continue };
            (moved, self.is_exact) = (true, self.is_exact && !tied);
            let picks = self.state.taken[taken..].iter().map(|pick| mix(problem.stock.position(pick)));
            let after =
                (before.0, picks.fold(before.1.wrapping_add(mix((batch.part, &batch.need))), u64::wrapping_add));
            self.key = key.wrapping_sub(mix(before)).wrapping_add(mix(after)).wrapping_add(mix(index));
            if self.seen.insert(self.key) {
                self.nodes.insert(node, after);
                self.left[index] -= 1;
                self.state.place(problem, batch, node, 1);
                self.visit();
                self.state.place(problem, batch, node, -1);
                self.left[index] += 1;
                self.nodes.insert(node, before);
            }
            self.key = key;
            self.state.taken.truncate(taken);
        }
        moved
    }

    fn note_dead_end(&mut self, index: usize) {
        let (batch, left) = (self.batches[index], self.left.iter().sum());
        if self.dead_end.as_ref().is_some_and(|(fewest, ..)| *fewest <= left) {
            return;
        }
        let gate = Gate::new(self.problem, &self.state, batch);
        let mut blockers = BTreeMap::new();
        for node in batch.allowed.ones() {
            let blocker = match gate.slots_without_volumes(node) {
                (0, blocker) => blocker,
                _ => Blocker::Volume(
                    self.problem.stock.take(&batch.wants, node, &mut self.state.taken.clone()).err().unwrap_or(0),
                ),
            };
            *blockers.entry(blocker).or_default() += 1;
        }
        let lacks_volumes = blockers.keys().any(|blocker| matches!(blocker, Blocker::Volume(_)));
        let is_left_over =
            |other: &usize| self.batches[*other].part == batch.part && self.batches[*other].replaces.is_none();
        let missing = (0..self.left.len()).filter(is_left_over).map(|other| self.left[other]).sum::<i64>().max(1);
        self.dead_end =
            Some((left, self.state.clone(), Shortfall { batch, missing, blockers, binding: None, lacks_volumes }));
    }
}
