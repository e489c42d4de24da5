//! The volumes of the cluster, and for each class what the nodes can get from it.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::RwLock;

use super::nodes::{NodeId, NodeSet, Nodes};
use super::storage::{Capacity, Volume};
use super::topology::Topology;
use crate::api::{Name, NodeSelector, Operator, Selector};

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
    pub fn shelves_at(&self, node: NodeId) -> &[usize] {
        self.at_node.get(node).map_or(&[], Vec::as_slice)
    }

    pub fn free_volumes(&self) -> impl Iterator<Item = &Volume> {
        self.shelves.iter().flat_map(|shelf| &shelf.volumes).map(Arc::as_ref)
    }
}

type Key = (Name, Name);

#[derive(Default)]
pub struct Volumes {
    by_name: HashMap<Name, Arc<Volume>>,
    per_class: HashMap<Name, usize>,
    /// Volumes that name a claim but no uid, by namespace and claim.
    reserved: BTreeMap<Key, Arc<Volume>>,
    pub(super) capacities: BTreeMap<Key, Capacity>,
    supplies: RwLock<HashMap<Name, Arc<Supply>>>,
}

impl Volumes {
    pub fn get(&self, name: &str) -> Option<&Volume> {
        self.by_name.get(name).map(Arc::as_ref)
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.by_name.keys()
    }

    pub fn any_of_class(&self, class: &str) -> bool {
        self.per_class.contains_key(class)
    }

    /// The volumes reserved for claims whose names start with `prefix`, each with that name.
    pub fn reserved_for<'a>(&'a self, namespace: &str, prefix: &str) -> impl Iterator<Item = (&'a str, &'a Volume)> {
        let from = self.reserved.range((Name::from(namespace), Name::from(prefix))..);
        let ours = from.take_while(move |((space, claim), _)| space == namespace && claim.starts_with(prefix));
        ours.map(|((_, claim), volume)| (claim.as_str(), volume.as_ref()))
    }

    pub(super) fn set(&mut self, name: &str, volume: Option<Volume>) {
        if self.get(name) == volume.as_ref() {
            return;
        }
        if let Some(old) = self.by_name.remove(name) {
            self.touch(&old);
            if let Some(key) =
                reservation(&old).filter(|key| self.reserved.get(key).is_some_and(|held| held.name == name))
            {
                self.reserved.remove(&key);
            }
            match self.per_class.get_mut(&old.class) {
                Some(count @ 2..) => *count -= 1,
                _ => drop(self.per_class.remove(&old.class)),
            }
        }
        if let Some(volume) = volume.map(Arc::new) {
            self.touch(&volume);
            self.reserved.extend(reservation(&volume).map(|key| (key, Arc::clone(&volume))));
            *self.per_class.entry(volume.class.clone()).or_default() += 1;
            self.by_name.insert(name.into(), volume);
        }
    }

    fn touch(&mut self, volume: &Volume) {
        if volume.is_free() {
            self.supplies.get_mut().remove(&volume.class);
        }
    }

    pub(super) fn set_capacity(&mut self, key: Key, capacity: Option<Capacity>) {
        for changed in self.capacities.remove(&key).iter().chain(&capacity) {
            self.supplies.get_mut().remove(&changed.class);
        }
        self.capacities.extend(capacity.map(|capacity| (key, capacity)));
    }

    /// Built on first use after the class's free volumes or the nodes have changed.
    pub fn supply(&self, class: &str, nodes: &Nodes) -> Arc<Supply> {
        let is_current = |supply: &&Arc<Supply>| Arc::ptr_eq(&supply.topology, nodes.topology());
        if let Some(supply) = self.supplies.read().get(class).filter(is_current) {
            return Arc::clone(supply);
        }
        let supply = Arc::new(self.build_supply(class, nodes));
        let mut supplies = self.supplies.write();
        // Class names come from users' manifests.
        if supplies.len() > self.per_class.len() + 64 {
            supplies.clear();
        }
        supplies.insert(class.into(), Arc::clone(&supply));
        supply
    }

    fn build_supply(&self, class: &str, nodes: &Nodes) -> Supply {
        let mut by_affinity: HashMap<Option<&NodeSelector>, Vec<Arc<Volume>>> = HashMap::default();
        if self.any_of_class(class) {
            for volume in self.by_name.values().filter(|volume| volume.is_free() && volume.class == class) {
                by_affinity.entry(volume.affinity.as_deref()).or_default().push(Arc::clone(volume));
            }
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
        let pools = self.capacities.values().filter(|capacity| capacity.class == class).map(|capacity| Pool {
            nodes: capacity.nodes.as_ref().map(|selector| selected(nodes, selector)).unwrap_or_default(),
            total: capacity.total,
            largest: capacity.largest,
        });
        let shared = (0..shelves.len()).filter(|&shelf| shelves[shelf].nodes.len() > 1).collect();
        Supply { shelves, shared, pools: pools.collect(), at_node, topology: Arc::clone(nodes.topology()) }
    }
}

fn reservation(volume: &Volume) -> Option<Key> {
    let claim = volume.claim.as_ref().filter(|claim| !claim.has_uid && !volume.unusable)?;
    Some((claim.namespace.clone(), claim.name.clone()))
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
