//! Nodes grouped by label, by taints and by driver: what turns a selector into a set.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::RwLock;

use super::nodes::{Node, NodeId, NodeSet, Nodes};
use crate::api::{Name, NodeSelector, NodeTerm, Operator, Requirement, Taint};

/// Keys come from users' manifests, so the cache of them is bounded.
const MOST_CACHED_KEYS: usize = 64;
/// A domain of this many nodes also keeps them as a set.
const LARGE_DOMAIN: usize = 64;

/// The values of one label, and the nodes that have each.
#[derive(Default)]
pub struct Domains {
    pub key: Name,
    pub values: Vec<Name>,
    pub members: Vec<Vec<NodeId>>,
    /// The nodes that have the label.
    pub labelled: NodeSet,
    /// No two nodes share a value.
    pub per_node: bool,
    of_node: Vec<Option<u32>>,
    index: HashMap<Name, usize>,
    large: HashMap<usize, NodeSet>,
}

impl Domains {
    fn new(key: &str, slots: &[Node], value: impl Fn(&Node) -> Option<&str>) -> Self {
        let mut all = Self { key: key.into(), labelled: NodeSet::with_capacity(slots.len()), ..Self::default() };
        for (id, node) in slots.iter().enumerate() {
            let domain = value(node).filter(|_| node.traits.is_some()).map(|value| {
                let domain = *all.index.entry(value.into()).or_insert(all.values.len());
                if domain == all.values.len() {
                    all.values.push(value.into());
                    all.members.push(Vec::with_capacity(1));
                }
                all.members[domain].push(id);
                all.labelled.insert(id);
                domain as u32
            });
            all.of_node.push(domain);
        }
        all.per_node = all.members.iter().all(|members| members.len() == 1);
        for (domain, members) in all.members.iter().enumerate().filter(|(_, members)| members.len() >= LARGE_DOMAIN) {
            let mut set = NodeSet::with_capacity(slots.len());
            set.extend(members.iter().copied());
            all.large.insert(domain, set);
        }
        all
    }

    pub fn of(&self, node: NodeId) -> Option<usize> {
        self.of_node.get(node).copied().flatten().map(|domain| domain as usize)
    }

    pub fn named(&self, value: &str) -> Option<usize> {
        self.index.get(value).copied()
    }

    /// The domains that hold one of `nodes`.
    pub fn touching(&self, nodes: &NodeSet) -> Vec<usize> {
        if self.per_node {
            return nodes.ones().filter_map(|node| self.of(node)).collect();
        }
        let touches = |domain: &usize| match self.large.get(domain) {
            Some(members) => !members.is_disjoint(nodes),
            None => self.members[*domain].iter().any(|&node| nodes.contains(node)),
        };
        (0..self.values.len()).filter(touches).collect()
    }

    /// The domain that holds all of `nodes`, if one does.
    pub fn sole(&self, nodes: &NodeSet) -> Option<usize> {
        let domain = self.of(nodes.minimum()?)?;
        let holds_all = match self.large.get(&domain) {
            Some(members) => nodes.is_subset(members),
            None => nodes.ones().all(|node| self.of(node) == Some(domain)),
        };
        holds_all.then_some(domain)
    }

    pub fn add_to(&self, set: &mut NodeSet, domain: usize) {
        match self.large.get(&domain) {
            Some(members) => set.union_with(members),
            None => set.extend(self.members[domain].iter().copied()),
        }
    }

    fn satisfying(&self, requirement: &Requirement, all: &NodeSet) -> NodeSet {
        let mut set = NodeSet::with_capacity(all.len());
        match requirement.operator {
            Operator::In | Operator::NotIn => {
                let listed = requirement.values.iter().filter_map(|value| self.named(value));
                listed.for_each(|domain| self.add_to(&mut set, domain));
            }
            Operator::Exists | Operator::DoesNotExist => set.union_with(&self.labelled),
            Operator::Gt | Operator::Lt => {
                let accepted = (0..self.values.len()).filter(|&domain| requirement.accepts(Some(&self.values[domain])));
                accepted.for_each(|domain| self.add_to(&mut set, domain));
            }
        }
        if requirement.accepts(None) {
            set.symmetric_difference_with(all);
        }
        set
    }
}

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
