//! What the nodes can get from one class.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::nodes::{NodeId, NodeSet, Nodes};
use super::storage::{Capacity, Volume};
use super::topology::Topology;
use crate::api::{NodeSelector, Operator, Selector};

/// Free volumes that the same nodes can reach, smallest first.
#[derive(Default)]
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

pub struct Supply {
    pub shelves: Vec<Shelf>,
    /// The shelves that more than one node reaches.
    pub shared: Vec<usize>,
    pub pools: Vec<Pool>,
    at_node: Vec<Vec<usize>>,
    topology: Arc<Topology>,
}

impl Supply {
    pub(super) fn new<'c>(
        free: impl Iterator<Item = &'c Arc<Volume>>,
        capacities: impl Iterator<Item = &'c Capacity>,
        nodes: &Nodes,
    ) -> Self {
        let mut by_affinity: HashMap<Option<&NodeSelector>, Vec<Arc<Volume>>> = HashMap::default();
        for volume in free {
            by_affinity.entry(volume.affinity.as_deref()).or_default().push(Arc::clone(volume));
        }
        let mut by_reach: BTreeMap<Vec<NodeId>, Vec<Arc<Volume>>> = BTreeMap::new();
        for (affinity, volumes) in by_affinity {
            let reach = match affinity.map(|affinity| affinity.0.as_slice()) {
                Some([term]) if term.fields.is_empty() && !term.is_empty() => selected(nodes, &term.labels),
                _ => reach(nodes, affinity).ones().collect(),
            };
            by_reach.entry(reach).or_default().extend(volumes);
        }
        let mut at_node = vec![Vec::new(); if by_reach.is_empty() { 0 } else { nodes.slots().len() }];
        let mut shelves = Vec::new();
        for (reach, mut volumes) in by_reach {
            reach.iter().for_each(|&node| at_node[node].push(shelves.len()));
            volumes.sort_unstable_by(|a, b| (a.size, &a.name).cmp(&(b.size, &b.name)));
            shelves.push(Shelf { nodes: reach, volumes });
        }
        let pools = capacities.map(|capacity| Pool {
            nodes: capacity.nodes.as_ref().map(|selector| selected(nodes, selector)).unwrap_or_default(),
            total: capacity.total,
            largest: capacity.largest,
        });
        let shared = (0..shelves.len()).filter(|&shelf| shelves[shelf].nodes.len() > 1).collect();
        Self { shelves, shared, pools: pools.collect(), at_node, topology: Arc::clone(nodes.topology()) }
    }

    pub(super) fn is_built_on(&self, nodes: &Nodes) -> bool {
        Arc::ptr_eq(&self.topology, nodes.topology())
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
    affinity.map_or_else(|| nodes.topology().all.clone(), |affinity| nodes.selected_by(affinity))
}

/// One label with one value, as local volumes have it, needs no pass over a set of all nodes.
fn selected(nodes: &Nodes, selector: &Selector) -> Vec<NodeId> {
    match selector.0.as_slice() {
        [only] if only.operator == Operator::In && only.values.len() == 1 => {
            let domains = nodes.domains(&only.key);
            domains.named(&only.values[0]).map(|domain| domains.members[domain].clone()).unwrap_or_default()
        }
        all => nodes.satisfying(all).ones().collect(),
    }
}
