//! Nodes, and what runs on each.

use std::sync::Arc;

use foldhash::HashMap;

use super::table::RowId;
use super::views::Views;
use crate::api::{Labels, Name, Resource, Resources, Taint, names, timestamp};
use crate::json::Json;

pub type NodeId = usize;
pub type NodeSet = fixedbitset::FixedBitSet;

/// What a node is, apart from its size.
#[derive(Clone)]
pub struct NodeTraits {
    pub labels: Arc<Labels>,
    pub taints: Vec<Taint>,
    pub cordoned: bool,
    pub unready_since: Option<i64>,
}

impl NodeTraits {
    pub fn read(node: Json<'_>, labels: Arc<Labels>) -> Self {
        let spec = node.get("spec");
        let mut taints: Vec<Taint> = spec.get("taints").items().filter_map(Taint::read).collect();
        let mut conditions = node.dig(&["status", "conditions"]).items();
        let unready = conditions.find(|condition| {
            condition.get("type").text() == "Ready" && condition.get("status").scalar().to_lowercase() != "true"
        });
        // The node controller is about to add this taint; a hand-written node may lack it.
        if unready.is_some() && !taints.iter().any(Taint::marks_unready) {
            taints.push(Taint::no_schedule(Taint::NOT_READY));
        }
        let unready_since = unready.and_then(|condition| timestamp(condition.get("lastTransitionTime")));
        Self { labels, taints, cordoned: spec.get("unschedulable").is_true(), unready_since }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct NodeDriver {
    pub name: Name,
    pub has_topology: bool,
    pub attach_limit: Option<u32>,
}

impl NodeDriver {
    pub fn read(driver: Json<'_>) -> Self {
        Self {
            name: driver.get("name").text().into(),
            has_topology: !names(driver.get("topologyKeys")).is_empty(),
            attach_limit: driver.dig(&["allocatable", "count"]).count(),
        }
    }
}

/// A slot exists as soon as a pod or a CSINode names the node: watches arrive in any order.
#[derive(Default)]
pub struct Node {
    pub name: Name,
    pub traits: Option<NodeTraits>,
    /// `None` without a CSINode.
    pub drivers: Option<Vec<NodeDriver>>,
    /// The pods that mount claims or take host ports.
    pub special_pods: Vec<RowId>,
    allocatable: Resources,
    /// The sum of requests for each priority.
    load: Vec<(i32, Resources)>,
    /// Free CPU, memory and pods, which every forecast asks for.
    spare: [i64; 3],
}

/// More than any cluster has, and far from overflowing.
pub const PLENTY: i64 = i64::MAX / 4;

impl Node {
    /// What is left of a resource if the pods below priority `evict_below` make way.
    pub fn free(&self, resource: &Resource, evict_below: i32) -> i64 {
        match resource {
            Resource::Cpu if evict_below == i32::MIN => self.spare[0],
            Resource::Memory if evict_below == i32::MIN => self.spare[1],
            Resource::Pods if evict_below == i32::MIN => self.spare[2],
            _ => self.count_free(resource, evict_below),
        }
    }

    fn count_free(&self, resource: &Resource, evict_below: i32) -> i64 {
        // A real node always states CPU, memory and pods; a hand-written one sets no limit by omission.
        let is_unknown = self.allocatable.is_empty() || !matches!(resource, Resource::Other(_));
        let total = self.allocatable.get(resource).unwrap_or(if is_unknown { PLENTY } else { 0 });
        let staying = self.load.iter().filter(|(priority, _)| *priority >= evict_below);
        staying.fold(total.min(PLENTY), |free, (_, load)| free.saturating_sub(load.of(resource))).max(-PLENTY)
    }

    pub fn has_pods_below(&self, priority: i32) -> bool {
        self.load.iter().any(|(tier, _)| *tier < priority)
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.traits.as_ref()?.labels.get(key)
    }

    pub fn driver(&self, name: &str) -> Option<&NodeDriver> {
        self.drivers.as_ref()?.iter().find(|driver| driver.name == name)
    }

    /// Karpenter, EKS Auto Mode and Fargate, GKE Autopilot and compute classes, virtual nodes.
    fn is_made_on_demand(&self) -> bool {
        self.name.starts_with("gk3-")
            || ["karpenter.sh/nodepool", "cloud.google.com/compute-class"].iter().any(|key| self.label(key).is_some())
            || matches!(self.label("eks.amazonaws.com/compute-type"), Some("auto" | "fargate"))
            || self.label("type") == Some("virtual-kubelet")
    }

    fn refresh(&mut self) {
        self.spare =
            [Resource::Cpu, Resource::Memory, Resource::Pods].map(|resource| self.count_free(&resource, i32::MIN));
    }
}

#[derive(Default)]
pub struct Nodes {
    slots: Vec<Node>,
    vacant: Vec<NodeId>,
    ids: HashMap<Name, NodeId>,
    /// How many come from a platform that makes nodes on demand.
    pub(super) on_demand: usize,
    pub(super) views: Views,
}

impl std::ops::Index<NodeId> for Nodes {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.slots[id]
    }
}

impl Nodes {
    pub fn id(&self, name: &str) -> Option<NodeId> {
        self.ids.get(name).copied().filter(|&id| self.slots[id].traits.is_some())
    }

    pub fn slots(&self) -> &[Node] {
        &self.slots
    }

    pub(super) fn slot(&mut self, name: &str) -> NodeId {
        if let Some(&id) = self.ids.get(name) {
            return id;
        }
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(Node::default());
            self.views.reset();
            self.slots.len() - 1
        });
        self.slots[id].name = name.into();
        self.on_demand += usize::from(self.slots[id].is_made_on_demand());
        self.ids.insert(name.into(), id);
        id
    }

    fn release_if_unused(&mut self, id: NodeId) {
        let node = &self.slots[id];
        if node.traits.is_none() && node.drivers.is_none() && node.load.is_empty() {
            self.on_demand -= usize::from(node.is_made_on_demand());
            self.ids.remove(&std::mem::take(&mut self.slots[id]).name);
            self.vacant.push(id);
        }
    }

    pub(super) fn set_traits(&mut self, name: &str, traits: Option<NodeTraits>) {
        let id = self.slot(name);
        let node = &mut self.slots[id];
        self.views.change_traits(node.traits.as_ref(), traits.as_ref());
        self.on_demand -= usize::from(node.is_made_on_demand());
        node.traits = traits;
        self.on_demand += usize::from(node.is_made_on_demand());
        self.release_if_unused(id);
    }

    pub(super) fn set_allocatable(&mut self, name: &str, allocatable: Resources) {
        let id = self.slot(name);
        self.slots[id].allocatable = allocatable;
        self.slots[id].refresh();
    }

    pub(super) fn set_drivers(&mut self, name: &str, drivers: Option<Vec<NodeDriver>>) {
        let id = self.slot(name);
        if self.slots[id].drivers != drivers {
            self.slots[id].drivers = drivers;
            self.views.change_drivers();
        }
        self.release_if_unused(id);
    }

    pub(super) fn add_load(&mut self, id: NodeId, priority: i32, requests: &Resources, special: Option<RowId>) {
        let node = &mut self.slots[id];
        match node.load.iter_mut().find(|(tier, _)| *tier == priority) {
            Some((_, load)) => load.combine(requests, i64::wrapping_add),
            None => node.load.push((priority, requests.clone())),
        }
        node.special_pods.extend(special);
        node.refresh();
    }

    pub(super) fn remove_load(&mut self, id: NodeId, priority: i32, requests: &Resources, special: Option<RowId>) {
        let node = &mut self.slots[id];
        if let Some((_, load)) = node.load.iter_mut().find(|(tier, _)| *tier == priority) {
            load.combine(requests, i64::wrapping_sub);
        }
        node.load.retain(|(_, load)| load.of(&Resource::Pods) > 0);
        if let Some(index) = node.special_pods.iter().position(|&pod| Some(pod) == special) {
            node.special_pods.swap_remove(index);
        }
        node.refresh();
        self.release_if_unused(id);
    }
}
