//! What anti-affinity, ports, spread and affinity have in common: each counts pods in domains, and
//! admits another pod according to that count.

use std::sync::Arc;

use crate::cluster::{Domains, NodeId, NodeSet, RowId};
use crate::json::Json;

pub enum Rule {
    /// No counted pod may be in the domain.
    Apart,
    /// The same, for a host port on a node.
    Port(u32),
    /// A counted pod must be in the domain, unless this is the first of its kind.
    Together,
    Spread {
        skew: i64,
        has_min_domains: bool,
    },
    Cap {
        most: i64,
        after_domains: usize,
    },
}

pub struct Limit<'a> {
    pub rule: Rule,
    pub part: usize,
    pub field: Json<'a>,
    pub domains: Arc<Domains>,
    /// The nodes whose pods count, if not all.
    pub counted: Option<NodeSet>,
    /// For a spread or a cap, the domains that take part.
    pub eligible: Vec<usize>,
    /// The parts whose pods count, as a bit each.
    pub members: u64,
    /// The running pods that count.
    pub pods: Vec<RowId>,
    /// How many pods that count are still to be placed.
    pub pending: i64,
    /// A pod that counts is among those restarted, so a count can also fall.
    pub loses_pods: bool,
}

impl<'a> Limit<'a> {
    pub fn new(
        rule: Rule,
        part: usize,
        field: Json<'a>,
        domains: Arc<Domains>,
        members: u64,
        pods: Vec<RowId>,
    ) -> Self {
        Self {
            rule,
            part,
            field,
            domains,
            counted: None,
            eligible: Vec::new(),
            members,
            pods,
            pending: 0,
            loses_pods: false,
        }
    }

    pub fn counts(&self, part: usize) -> bool {
        self.members & 1 << part != 0
    }

    /// It counts the pods that it limits.
    pub fn is_own(&self) -> bool {
        self.counts(self.part)
    }

    pub fn counts_others(&self) -> bool {
        self.members & !(1 << self.part) != 0
    }

    pub fn is_spread(&self) -> bool {
        matches!(self.rule, Rule::Spread { .. })
    }

    /// The domain in which a pod on this node is counted.
    pub fn domain(&self, node: NodeId) -> Option<usize> {
        self.domains.of(node).filter(|_| self.counted.as_ref().is_none_or(|counted| counted.contains(node)))
    }

    /// The domain of several nodes in which a pod on any of `nodes` is counted, if there is just one.
    pub fn sole_domain(&self, nodes: &NodeSet) -> Option<usize> {
        let is_counted = || self.counted.as_ref().is_none_or(|counted| nodes.is_subset(counted));
        (!self.domains.per_node).then(|| self.domains.sole(nodes)).flatten().filter(|_| is_counted())
    }

    /// The highest count that a placement may lead to, given the count of each domain. It never falls
    /// when a count rises, which is what lets it bound a whole sequence of placements.
    pub fn ceiling(&self, count: impl Fn(usize) -> i64) -> i64 {
        let counts = || self.eligible.iter().map(|&domain| count(domain));
        match self.rule {
            Rule::Apart | Rule::Port(_) => 1,
            Rule::Together => i64::MAX,
            Rule::Spread { skew, has_min_domains } if !has_min_domains || counts().any(|count| count == 0) => skew,
            Rule::Spread { skew, .. } => counts().min().unwrap_or(0) + skew,
            Rule::Cap { most, after_domains } => {
                let in_use = counts().filter(|&count| count > 0).take(after_domains).count();
                if in_use < after_domains { 1 } else { most }
            }
        }
    }

    /// The highest count that any one domain can be brought to, if `total` pods count now.
    pub fn peak(&self, total: i64) -> i64 {
        let domains = self.eligible.len().max(1) as i64;
        match self.rule {
            Rule::Cap { most, .. } => most,
            // Every other domain must be within the skew of it.
            Rule::Spread { skew, has_min_domains: true } => (total + self.pending + skew * (domains - 1)) / domains,
            _ => self.ceiling(|_| 0),
        }
    }

    /// How many of the limited pods a domain takes when its count is `gap` below the ceiling.
    pub fn room(&self, gap: i64) -> i64 {
        match (self.is_own(), self.is_spread()) {
            (true, _) => gap.max(0),
            (false, is_spread) if gap > 0 || (is_spread && gap == 0) => i64::MAX,
            (false, _) => 0,
        }
    }
}
