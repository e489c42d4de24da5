//! Nodes grouped by label, by taints and by driver: what turns a selector into a set.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::RwLock;

use super::domains::Domains;
use super::nodes::{Node, NodeSet, Nodes};
use crate::api::{Name, NodeSelector, NodeTerm, Requirement, Taint};

/// Keys come from users' manifests, so the cache of them is bounded.
const MOST_CACHED_KEYS: usize = 64;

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

pub struct Topology {
    pub all: NodeSet,
    pub count: usize,
    pub by_name: Arc<Domains>,
    pub tainted: Vec<TaintGroup>,
    pub csi_nodes: usize,
    pub drivers: HashMap<Name, DriverSpread>,
    /// Some node comes from a platform that makes nodes on demand.
    pub has_managed_nodes: bool,
    by_key: RwLock<HashMap<Name, Arc<Domains>>>,
}

impl Topology {
    pub(super) fn new(slots: &[Node]) -> Self {
        let by_name = Domains::new("node", slots, |node| Some(&node.name));
        let mut tainted: Vec<TaintGroup> = Vec::new();
        let mut groups = HashMap::default();
        let mut drivers: HashMap<Name, DriverSpread> = HashMap::default();
        for (id, node) in slots.iter().enumerate() {
            for driver in node.drivers.iter().flatten() {
                let spread = drivers.entry(driver.name.clone()).or_default();
                spread.nodes.grow(slots.len());
                spread.nodes.insert(id);
                spread.with_topology += usize::from(driver.has_topology);
                spread.has_attach_limit |= driver.attach_limit.is_some();
            }
            let Some(traits) = node.traits.as_ref().filter(|traits| traits.cordoned || !traits.taints.is_empty())
            else {
                continue;
            };
            let (cordoned, unready_since) = (traits.cordoned, traits.unready_since);
            let group = *groups.entry((&traits.taints, cordoned, unready_since)).or_insert_with(|| {
                let nodes = NodeSet::with_capacity(slots.len());
                tainted.push(TaintGroup { taints: traits.taints.clone(), cordoned, unready_since, nodes });
                tainted.len() - 1
            });
            tainted[group].nodes.insert(id);
        }
        Self {
            all: by_name.labelled.clone(),
            count: by_name.values.len(),
            by_name: Arc::new(by_name),
            tainted,
            csi_nodes: slots.iter().filter(|node| node.drivers.is_some()).count(),
            drivers,
            has_managed_nodes: slots.iter().any(is_made_on_demand),
            by_key: RwLock::default(),
        }
    }
}

/// Karpenter, EKS Auto Mode and Fargate, GKE Autopilot and compute classes, virtual nodes.
fn is_made_on_demand(node: &Node) -> bool {
    node.name.starts_with("gk3-")
        || ["karpenter.sh/nodepool", "cloud.google.com/compute-class"].iter().any(|key| node.label(key).is_some())
        || matches!(node.label("eks.amazonaws.com/compute-type"), Some("auto" | "fargate"))
        || node.label("type") == Some("virtual-kubelet")
}

impl Nodes {
    pub fn none(&self) -> NodeSet {
        NodeSet::with_capacity(self.slots().len())
    }

    pub fn domains(&self, key: &str) -> Arc<Domains> {
        let cache = &self.topology().by_key;
        if let Some(domains) = cache.read().get(key) {
            return Arc::clone(domains);
        }
        let domains = Arc::new(Domains::new(key, self.slots(), |node| node.label(key)));
        let mut cache = cache.write();
        if cache.len() >= MOST_CACHED_KEYS {
            cache.clear();
        }
        Arc::clone(cache.entry(key.into()).or_insert(domains))
    }

    pub fn satisfying<'a>(&self, requirements: impl IntoIterator<Item = &'a Requirement>) -> NodeSet {
        let all = &self.topology().all;
        let mut set = all.clone();
        for requirement in requirements {
            if set.is_clear() {
                break;
            }
            set.intersect_with(&self.domains(&requirement.key).satisfying(requirement, all));
        }
        set
    }

    pub fn selected_by(&self, selector: &NodeSelector) -> NodeSet {
        let mut set = self.none();
        for term in selector.0.iter().filter(|term| !term.is_empty()) {
            set.union_with(&self.matching_term(term));
        }
        set
    }

    fn matching_term(&self, term: &NodeTerm) -> NodeSet {
        let topology = self.topology();
        let mut set = self.satisfying(&term.labels.0);
        for requirement in &term.fields {
            set.intersect_with(&topology.by_name.satisfying(requirement, &topology.all));
        }
        set
    }
}
