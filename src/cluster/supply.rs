//! What the nodes can get from one class.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::nodes::{NodeId, NodeSet, Nodes};
use super::storage::{Capacity, Volume};
use crate::api::{Name, NodeSelector, Selector};

/// Free volumes that the same nodes can reach, smallest first.
pub struct Shelf {
    pub nodes: Vec<NodeId>,
    pub volumes: Vec<Arc<Volume>>,
}

impl Shelf {
    /// The volumes smaller than `size`, and the others.
    pub fn split_at_size(&self, size: i64) -> (&[Arc<Volume>], &[Arc<Volume>]) {
        self.volumes.split_at(self.volumes.partition_point(|volume| volume.size < size))
    }
}

/// A reported capacity and the nodes that it serves.
pub struct Pool {
    pub nodes: Vec<NodeId>,
    pub total: Option<i64>,
    pub largest: i64,
}

#[derive(Default)]
pub struct Supply {
    /// Sorted by their nodes. None is empty.
    pub shelves: Vec<Shelf>,
    /// The shelves that more than one node reaches.
    pub shared: Vec<usize>,
    pub pools: Vec<Pool>,
    at_node: Vec<Vec<usize>>,
    /// By the clock of the nodes' views.
    built_at: u64,
    /// The labels of nodes that say who reaches what.
    keys: HashSet<Name>,
}

impl Supply {
    pub(super) fn new<'c>(
        free: impl Iterator<Item = &'c Arc<Volume>>,
        capacities: impl Iterator<Item = &'c Capacity>,
        nodes: &Nodes,
    ) -> Self {
        let mut supply = Self { built_at: nodes.views.now(), ..Self::default() };
        // Affinities are interned, so their addresses tell them apart.
        let mut by_affinity: HashMap<_, Vec<Arc<Volume>>> = HashMap::default();
        for volume in free {
            by_affinity.entry(volume.affinity.as_ref().map(Arc::as_ptr)).or_default().push(Arc::clone(volume));
        }
        let mut by_reach: BTreeMap<Vec<NodeId>, Vec<Arc<Volume>>> = BTreeMap::new();
        for volumes in by_affinity.into_values() {
            by_reach.entry(supply.reach_of(&volumes[0], nodes)).or_default().extend(volumes);
        }
        for (reach, mut volumes) in by_reach {
            volumes.sort_unstable_by(|a, b| rank(a).cmp(&rank(b)));
            supply.shelves.push(Shelf { nodes: reach, volumes });
        }
        for capacity in capacities {
            let served = capacity.nodes.as_ref().map(|selector| supply.selected(selector, nodes));
            supply.pools.push(Pool {
                nodes: served.unwrap_or_default(),
                total: capacity.total,
                largest: capacity.largest,
            });
        }
        supply.index_shelves(nodes);
        supply
    }

    pub(super) fn is_current(&self, nodes: &Nodes) -> bool {
        nodes.views.is_unchanged_since(self.built_at, &self.keys)
    }

    /// Adds a volume or takes it away, which leaves the supply as if it had been built anew.
    pub(super) fn set_free(&mut self, volume: &Arc<Volume>, is_free: bool, nodes: &Nodes) {
        let (reach, count) = (self.reach_of(volume, nodes), self.shelves.len());
        let at = self.shelves.binary_search_by(|shelf| shelf.nodes.cmp(&reach)).unwrap_or_else(|at| {
            self.shelves.insert(at, Shelf { nodes: reach, volumes: Vec::new() });
            at
        });
        let volumes = &mut self.shelves[at].volumes;
        match volumes.binary_search_by(|other| rank(other).cmp(&rank(volume))) {
            Err(place) if is_free => volumes.insert(place, Arc::clone(volume)),
            Ok(place) if !is_free => drop(volumes.remove(place)),
            _ => {}
        }
        if volumes.is_empty() {
            self.shelves.remove(at);
        }
        if self.shelves.len() != count {
            self.index_shelves(nodes);
        }
    }

    fn index_shelves(&mut self, nodes: &Nodes) {
        self.at_node.resize(if self.shelves.is_empty() { 0 } else { nodes.slots().len() }, Vec::new());
        self.at_node.iter_mut().for_each(Vec::clear);
        for (index, shelf) in self.shelves.iter().enumerate() {
            shelf.nodes.iter().for_each(|&node| self.at_node[node].push(index));
        }
        self.shared = (0..self.shelves.len()).filter(|&shelf| self.shelves[shelf].nodes.len() > 1).collect();
    }

    fn reach_of(&mut self, volume: &Volume, nodes: &Nodes) -> Vec<NodeId> {
        match volume.affinity.as_deref().map(|affinity| affinity.0.as_slice()) {
            Some([term]) if term.fields.is_empty() && !term.is_empty() => self.selected(&term.labels, nodes),
            terms => {
                terms.into_iter().flatten().for_each(|term| self.rest_on(&term.labels));
                reach(nodes, volume.affinity.as_deref()).ones().collect()
            }
        }
    }

    /// One label with one value, as local volumes have it, needs no pass over a set of all nodes.
    fn selected(&mut self, selector: &Selector, nodes: &Nodes) -> Vec<NodeId> {
        self.rest_on(selector);
        match selector.0.as_slice() {
            [only] if let Some(value) = only.single_value() => {
                let domains = nodes.domains(&only.key);
                domains.named(value).map(|domain| domains.members[domain].clone()).unwrap_or_default()
            }
            all => nodes.satisfying(all).ones().collect(),
        }
    }

    fn rest_on(&mut self, selector: &Selector) {
        self.keys.extend(selector.0.iter().map(|requirement| requirement.key.clone()));
    }

    pub fn shelves_at(&self, node: NodeId) -> &[usize] {
        self.at_node.get(node).map_or(&[], Vec::as_slice)
    }

    pub fn free_volumes(&self) -> impl Iterator<Item = &Volume> {
        self.shelves.iter().flat_map(|shelf| &shelf.volumes).map(Arc::as_ref)
    }
}

/// The nodes from which a volume with this affinity can be used.
pub fn reach(nodes: &Nodes, affinity: Option<&NodeSelector>) -> NodeSet {
    affinity.map_or_else(|| nodes.all().clone(), |affinity| nodes.selected_by(affinity))
}

fn rank(volume: &Volume) -> (i64, &str) {
    (volume.size, &volume.name)
}
