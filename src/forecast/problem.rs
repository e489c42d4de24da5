//! The placement problem that is left once the filters have been precomputed.

use std::cell::Cell;

use super::filters::limit::Limit;
use super::filters::resources::Room;
use super::outcome::{Doubt, Obstacle};
use super::state::State;
use super::stock::Stock;
use crate::cluster::{Cluster, NodeId, NodeSet};
use crate::json::Json;
use crate::workload::Group;

/// Which cluster to forecast on: the one that is, or a kinder one that a proof must also survive.
#[derive(Clone, Copy)]
pub struct Outlook {
    /// Pods of a lower priority count as gone.
    pub evict_below: i32,
    /// Cordoned and briefly unready nodes count as usable.
    pub nodes_recover: bool,
}

impl Outlook {
    pub const NOW: Self = Self { evict_below: i32::MIN, nodes_recover: false };
}

/// Why a node cannot take a pod, or another one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blocker {
    Selector,
    Taint,
    /// The node lacks the label of this spread constraint, or that of the scheduler's cap.
    MissingKey(Option<usize>),
    /// No volume can be made here for this claim template.
    Provisioning(usize),
    /// The volume of an existing claim lies elsewhere.
    BoundVolume,
    Resource(usize),
    Limit(usize),
    Volume(usize),
}

/// The replicas of a group that share a pin: all of them, if it has none.
pub struct Part<'a> {
    pub member: usize,
    pub group: &'a Group<'a>,
    pub pin: Option<usize>,
    /// The nodes that match the selector and node affinity.
    pub selected: NodeSet,
    /// The nodes whose taints are tolerated.
    pub tolerated: NodeSet,
    /// Those that pass every filter that does not depend on other pods.
    pub allowed: NodeSet,
    /// How many nodes each of those filters took away.
    pub excluded: Vec<(Blocker, usize)>,
    pub has_resting_nodes: bool,
    pub limits: Vec<usize>,
}

impl<'a> Part<'a> {
    /// The field and the label that a [`Blocker::MissingKey`] stands for.
    pub fn spread_key(&self, source: Option<usize>) -> (Json<'a>, &'a str) {
        let (pod, cap) = (&self.group.pod, self.group.traits.domain_cap.as_ref());
        let of_cap = (pod.scheduler.field, cap.map_or("", |(_, cap)| cap.key.as_str()));
        source.map_or(of_cap, |index| (pod.spreads[index].field, &pod.spreads[index].term.key))
    }
}

/// A running pod that is deleted before its successor is placed.
#[derive(Clone)]
pub struct Leaver {
    pub node: NodeId,
    pub load: Vec<i64>,
    pub counted_by: Vec<usize>,
}

/// Pods that no filter can tell apart.
#[derive(Clone)]
pub struct Batch {
    pub part: usize,
    pub count: i64,
    pub allowed: NodeSet,
    pub excluded: Vec<(Blocker, usize)>,
    /// One amount for each of [`Room`]'s dimensions.
    pub need: Vec<i64>,
    /// Claims to be served from the [`Stock`], smallest first as the binder takes them.
    pub wants: Vec<usize>,
    pub replaces: Option<Leaver>,
}

pub struct Problem<'a> {
    pub cluster: &'a Cluster,
    pub parts: Vec<Part<'a>>,
    /// New pods, which the scheduler may take in any order.
    pub fresh: Vec<Batch>,
    /// Restarts, which follow the new pods one at a time, in this order.
    pub rolling: Vec<Batch>,
    pub limits: Vec<Limit<'a>>,
    pub room: Room<'a>,
    pub stock: Stock<'a>,
    pub start: State,
    /// Batches for which no node is allowed. Each stands here with every node allowed, so that a lack
    /// of volumes shows even behind the lack of nodes.
    pub hopeless: Vec<Batch>,
    pub stranded: Vec<Obstacle<'a>>,
    pub doubts: Vec<Doubt<'a>>,
}

impl Problem<'_> {
    pub fn batches(&self) -> impl Iterator<Item = &Batch> + Clone {
        self.fresh.iter().chain(&self.rolling)
    }

    /// The state with every restarting pod gone at once: the most room that there can ever be.
    pub fn vacated(&self) -> std::borrow::Cow<'_, State> {
        let mut state = std::borrow::Cow::Borrowed(&self.start);
        for leaver in self.rolling.iter().filter_map(|batch| batch.replaces.as_ref()) {
            state.to_mut().shift(self, leaver, -1);
        }
        state
    }
}

/// Adds up batches that differ only in the pod that they replace.
pub fn merged<'b>(batches: impl Iterator<Item = &'b Batch>) -> Vec<Batch> {
    let (mut all, mut index) = (Vec::<Batch>::new(), foldhash::HashMap::default());
    for batch in batches {
        let at = *index.entry((batch.part, &batch.allowed, &batch.need, &batch.wants)).or_insert_with(|| {
            all.push(Batch { count: 0, replaces: None, ..batch.clone() });
            all.len() - 1
        });
        all[at].count += batch.count;
    }
    all
}

/// A budget, in checks of one node. It counts work and not time, so every machine gives the same verdict.
pub struct Work(Cell<i64>);

impl Work {
    pub fn new(checks: i64) -> Self {
        Self(Cell::new(checks))
    }

    /// False once the budget is used up.
    pub fn spend(&self, checks: usize) -> bool {
        self.0.set(self.0.get() - checks as i64);
        !self.is_spent()
    }

    pub fn is_spent(&self) -> bool {
        self.0.get() < 0
    }
}
