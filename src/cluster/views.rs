//! Views of the nodes: by label, by taints and by driver.
//!
//! Each is built on first use, and dropped only by a change that bears on it. So a burst of changes
//! costs one rebuild, and a cordon none of what rests on labels.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use parking_lot::RwLock;

use super::domains::Domains;
use super::nodes::{Node, NodeSet, NodeTraits, Nodes};
use crate::api::{Name, Taint};

/// Keys come from users' manifests, so the cache of them is bounded.
const MOST_CACHED_KEYS: usize = 64;
/// Past this many changed keys, everything counts as changed.
const MOST_CHANGED_KEYS: usize = 1024;

/// Nodes that have the same taints.
pub struct TaintGroup {
    pub taints: Vec<Taint>,
    pub cordoned: bool,
    pub unready_since: Option<i64>,
    pub nodes: NodeSet,
}

#[derive(Default)]
pub struct DriverSpread {
    pub nodes: NodeSet,
    pub with_topology: usize,
    pub has_attach_limit: bool,
}

#[derive(Default)]
pub struct Drivers {
    pub csi_nodes: usize,
    pub by_name: HashMap<Name, DriverSpread>,
}

#[derive(Default)]
pub(super) struct Views {
    by_name: OnceLock<Arc<Domains>>,
    by_key: RwLock<HashMap<Name, Arc<Domains>>>,
    tainted: OnceLock<Vec<TaintGroup>>,
    drivers: OnceLock<Drivers>,
    /// Counts the changes, so that a view that is kept elsewhere can tell which came after it.
    clock: u64,
    reset_at: u64,
    relabelled_at: HashMap<Name, u64>,
}

impl Views {
    pub fn reset(&mut self) {
        *self = Self { clock: self.clock + 1, reset_at: self.clock + 1, ..Self::default() };
    }

    pub fn now(&self) -> u64 {
        self.clock
    }

    /// Whether the same nodes exist as at that time, with the same values of these labels.
    pub fn is_unchanged_since<'k>(&self, then: u64, keys: impl IntoIterator<Item = &'k Name>) -> bool {
        self.reset_at <= then && keys.into_iter().all(|key| self.relabelled_at.get(key).is_none_or(|&at| at <= then))
    }

    pub fn change_traits(&mut self, old: Option<&NodeTraits>, new: Option<&NodeTraits>) {
        let (Some(old), Some(new)) = (old, new) else {
            if old.is_some() || new.is_some() {
                self.reset();
            }
            return;
        };
        for (key, _) in old.labels.not_in(&new.labels).chain(new.labels.not_in(&old.labels)) {
            self.by_key.get_mut().remove(key);
            self.clock += 1;
            self.relabelled_at.insert(key.into(), self.clock);
        }
        if self.relabelled_at.len() > MOST_CHANGED_KEYS {
            self.reset();
        }
        if repulsion(old) != repulsion(new) {
            self.tainted.take();
        }
    }

    pub fn change_drivers(&mut self) {
        self.drivers.take();
    }
}

fn repulsion(traits: &NodeTraits) -> (&[Taint], bool, Option<i64>) {
    (&traits.taints, traits.cordoned, traits.unready_since)
}

impl Nodes {
    /// Each node as a domain of its own.
    pub fn by_name(&self) -> &Arc<Domains> {
        self.views.by_name.get_or_init(|| Arc::new(Domains::new("node", self.slots(), |node| Some(&node.name))))
    }

    pub fn all(&self) -> &NodeSet {
        &self.by_name().labelled
    }

    pub fn none(&self) -> NodeSet {
        NodeSet::with_capacity(self.slots().len())
    }

    pub fn count(&self) -> usize {
        self.by_name().values.len()
    }

    pub fn is_empty(&self) -> bool {
        self.count() == 0
    }

    pub fn domains(&self, key: &str) -> Arc<Domains> {
        if let Some(domains) = self.views.by_key.read().get(key) {
            return Arc::clone(domains);
        }
        let domains = Arc::new(Domains::new(key, self.slots(), |node| node.label(key)));
        let mut cache = self.views.by_key.write();
        if cache.len() >= MOST_CACHED_KEYS {
            cache.clear();
        }
        Arc::clone(cache.entry(key.into()).or_insert(domains))
    }

    pub fn tainted(&self) -> &[TaintGroup] {
        self.views.tainted.get_or_init(|| taint_groups(self.slots()))
    }

    pub fn drivers(&self) -> &Drivers {
        self.views.drivers.get_or_init(|| drivers(self.slots()))
    }
}

fn taint_groups(slots: &[Node]) -> Vec<TaintGroup> {
    let (mut groups, mut index) = (Vec::<TaintGroup>::new(), HashMap::default());
    for (id, node) in slots.iter().enumerate() {
        let Some(traits) = node.traits.as_ref().filter(|traits| traits.cordoned || !traits.taints.is_empty()) else {
            continue;
        };
        let group = *index.entry(repulsion(traits)).or_insert_with_key(|&(taints, cordoned, unready_since)| {
            let nodes = NodeSet::with_capacity(slots.len());
            groups.push(TaintGroup { taints: taints.to_vec(), cordoned, unready_since, nodes });
            groups.len() - 1
        });
        groups[group].nodes.insert(id);
    }
    groups
}

fn drivers(slots: &[Node]) -> Drivers {
    let mut all = Drivers::default();
    for (id, node) in slots.iter().enumerate() {
        all.csi_nodes += usize::from(node.drivers.is_some());
        for driver in node.drivers.iter().flatten() {
            let spread = all.by_name.entry(driver.name.clone()).or_default();
            spread.nodes.grow(slots.len());
            spread.nodes.insert(id);
            spread.with_topology += usize::from(driver.has_topology);
            spread.has_attach_limit |= driver.attach_limit.is_some();
        }
    }
    all
}
