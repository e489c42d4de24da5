//! The nodes, grouped by their value of one label.

use foldhash::HashMap;

use super::nodes::{Node, NodeId, NodeSet};
use crate::api::{Name, Operator, Requirement};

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
    pub(super) fn new(key: &str, slots: &[Node], value: impl Fn(&Node) -> Option<&str>) -> Self {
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

    pub(super) fn satisfying(&self, requirement: &Requirement, all: &NodeSet) -> NodeSet {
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
