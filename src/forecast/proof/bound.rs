//! A necessary condition for one part: the most replicas that could be placed, with no rival in the way.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::cluster::NodeId;
use crate::forecast::filters::limit::{Limit, Rule};
use crate::forecast::filters::resources::Dimension;
use crate::forecast::problem::{Batch, Blocker, Problem};
use crate::forecast::state::{Gate, State};

const FIRST_NODES: usize = 128;

/// Why some replicas of a part get no node.
pub struct Shortfall<'b> {
    /// A batch with a pod that is left over.
    pub batch: &'b Batch,
    pub missing: i64,
    /// What closes each allowed node to that pod, and how many nodes.
    pub blockers: BTreeMap<Blocker, usize>,
    pub binding: Binding,
    /// With enough volumes, it would have fitted.
    pub lacks_volumes: bool,
}

/// The limit that sets the bound, and the places that each of its domains has.
type Binding = Option<(usize, Vec<i64>)>;

/// A node, the pods of one batch that it holds, and what stops the next.
type Slots = Vec<(NodeId, i64, Blocker)>;

/// The most pods that the first `nodes` allowed nodes could take, the limit that says so, and each batch's slots.
fn measure(
    problem: &Problem<'_>,
    state: &State,
    batches: &[&Batch],
    nodes: usize,
    slots_on: impl Fn(&Gate<'_>, NodeId) -> (i64, Blocker),
) -> (i64, Binding, Vec<Slots>) {
    let slots = |batch: &&Batch| {
        let gate = Gate::new(problem, state, batch).at_best();
        let on = |node| Some(slots_on(&gate, node)).map(|(slots, blocker)| (node, slots.min(batch.count), blocker));
        batch.allowed.ones().take(nodes).filter_map(on).collect()
    };
    let slots: Vec<Slots> = batches.iter().map(slots).collect();
    let (placed, binding) = most_placed(problem, state, batches, &slots);
    (placed, binding, slots)
}

/// Whether this bound would let all be placed if volumes were no concern.
pub fn holds_without_volumes(problem: &Problem<'_>, state: &State, batches: &[&Batch]) -> bool {
    let wanted: i64 = batches.iter().map(|batch| batch.count).sum();
    let placed = |nodes| measure(problem, state, batches, nodes, |gate, node| gate.slots_without_volumes(node)).0;
    // On a large cluster the first nodes are usually enough to show it.
    let has_more = || batches.iter().any(|batch| batch.allowed.count_ones(..) > FIRST_NODES);
    placed(FIRST_NODES) >= wanted || (has_more() && placed(usize::MAX) >= wanted)
}

pub fn shortfall<'b>(problem: &Problem<'_>, state: &State, batches: &[&'b Batch]) -> Option<Shortfall<'b>> {
    let wanted: i64 = batches.iter().map(|batch| batch.count).sum();
    let (placed, binding, slots) = measure(problem, state, batches, usize::MAX, |gate, node| gate.slots(node));
    if placed >= wanted {
        return None;
    }
    let held = |index: usize| slots[index].iter().map(|(_, slots, _)| slots).sum::<i64>() - batches[index].count;
    let worst = (0..batches.len()).min_by_key(|&index| held(index))?;
    let at_ceiling = binding.as_ref().map(|(index, places)| {
        let (limit, count) = (&problem.limits[*index], |domain| state.count(*index, domain));
        let ceiling = ceiling_at_best(limit, |domain| count(domain) + places[domain]);
        move |node| {
            limit
                .domain(node)
                .filter(|&domain| places[domain] > ceiling - count(domain))
                .map(|_| Blocker::Limit(*index))
        }
    });
    let mut blockers = BTreeMap::new();
    for &(node, _, blocker) in &slots[worst] {
        *blockers.entry(at_ceiling.as_ref().and_then(|closed| closed(node)).unwrap_or(blocker)).or_default() += 1;
    }
    let meets_volumes = slots.iter().flatten().any(|(.., blocker)| matches!(blocker, Blocker::Volume(_)));
    let lacks_volumes = meets_volumes && holds_without_volumes(problem, state, batches);
    Some(Shortfall { batch: batches[worst], missing: wanted - placed, blockers, binding, lacks_volumes })
}

/// Pods of other parts may all go to raise the emptiest domain.
fn ceiling_at_best(limit: &Limit<'_>, reachable: impl Fn(usize) -> i64) -> i64 {
    let help = if limit.is_spread() && limit.counts_others() { limit.pending } else { 0 };
    limit.ceiling(|domain| reachable(domain) + help)
}

fn most_placed(problem: &Problem<'_>, state: &State, batches: &[&Batch], slots: &[Slots]) -> (i64, Binding) {
    let Some(first) = batches.first() else { return (0, None) };
    let each_alone =
        batches.iter().zip(slots).map(|(batch, slots)| batch.count.min(slots.iter().map(|(_, slots, _)| slots).sum()));
    let mut on_node: Vec<(NodeId, i64)> =
        slots.iter().flatten().filter(|(_, slots, _)| *slots > 0).map(|&(node, slots, _)| (node, slots)).collect();
    if batches.len() > 1 {
        on_node = share_nodes(problem, state, first, on_node);
    }
    let mut best = (each_alone.sum::<i64>().min(on_node.iter().map(|(_, slots)| slots).sum()), None);

    // Limits on single nodes go first: what they cut off, a zone does not have either.
    let mut own: Vec<usize> =
        problem.parts[first.part].limits.iter().copied().filter(|&limit| problem.limits[limit].is_own()).collect();
    own.sort_by_key(|&limit| !problem.limits[limit].domains.per_node);
    for index in own {
        let (limit, count) = (&problem.limits[index], |domain| state.count(index, domain));
        let is_together = matches!(limit.rule, Rule::Together);
        // While old pods are being removed, the minimum of a spread can fall as well as rise.
        if (limit.is_spread() || is_together) && limit.loses_pods {
            continue;
        }
        let (mut places, mut outside) = (vec![0; limit.domains.values.len()], 0);
        for &(node, slots) in &on_node {
            *limit.domain(node).map_or(&mut outside, |domain| &mut places[domain]) += slots;
        }
        if batches.len() > 1 {
            cap_by_batch(limit, batches, slots, &mut places);
        }
        let placed = if is_together {
            let is_one_domain = state.is_pioneer(problem, first.part) && !limit.counts_others();
            if is_one_domain { places.iter().copied().max().unwrap_or(0) } else { i64::MAX }
        } else {
            let ceiling = ceiling_at_best(limit, |domain| count(domain) + places[domain]);
            let room = |domain: usize| places[domain].min(ceiling - count(domain)).max(0);
            for (node, slots) in on_node.iter_mut().filter(|_| limit.domains.per_node) {
                *slots = limit.domain(*node).map_or(*slots, room);
            }
            outside + (0..places.len()).map(room).sum::<i64>()
        };
        if placed < best.0 {
            best = (placed, Some((index, places)));
        }
    }
    best
}

/// The batches of a part ask for the same resources, so on one node they share the same slots.
fn share_nodes(problem: &Problem<'_>, state: &State, batch: &Batch, slots: Vec<(NodeId, i64)>) -> Vec<(NodeId, i64)> {
    let is_resource = |dimension: &Dimension| matches!(dimension, Dimension::Resource(_));
    let need: Vec<_> = batch
        .need
        .iter()
        .zip(&problem.room.dimensions)
        .map(|(&need, dimension)| if is_resource(dimension) { need } else { 0 })
        .collect();
    let mut sums: BTreeMap<NodeId, i64> = BTreeMap::new();
    slots.into_iter().for_each(|(node, slots)| *sums.entry(node).or_default() += slots);
    sums.into_iter().map(|(node, slots)| (node, slots.min(state.holds(problem, &need, node).0))).collect()
}

/// A batch brings no more pods to a domain than it has.
fn cap_by_batch(limit: &Limit<'_>, batches: &[&Batch], slots: &[Slots], places: &mut [i64]) {
    let mut arriving = vec![0; places.len()];
    for (batch, slots) in batches.iter().zip(slots) {
        let mut own: HashMap<usize, i64> = HashMap::default();
        for (domain, slots) in slots.iter().filter_map(|&(node, slots, _)| Some((limit.domain(node)?, slots))) {
            *own.entry(domain).or_default() += slots;
        }
        own.into_iter().for_each(|(domain, slots)| arriving[domain] += slots.min(batch.count));
    }
    places.iter_mut().zip(arriving).for_each(|(places, arriving)| *places = arriving.min(*places));
}
