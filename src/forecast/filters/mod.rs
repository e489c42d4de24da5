//! One module for each of kube-scheduler's filters.

pub mod domain_cap;
pub mod limit;
pub mod node_affinity;
pub mod pins;
pub mod pod_affinity;
pub mod ports;
pub mod resources;
pub mod spread;
pub mod taints;
pub mod volumes;

use super::Scene;
use super::member::Member;
use super::problem::{Blocker, Outlook, Part};
use crate::api::{Labels, PodSpec, PodTerm};
use crate::cluster::{Cluster, NodeSet, Pod, Row, RowId};

/// What the filters that look at other pods work from.
#[derive(Clone, Copy)]
pub struct Context<'a, 'p> {
    pub scene: Scene<'a>,
    pub namespace: &'a str,
    pub namespace_labels: &'p Labels,
    pub members: &'p [Member<'a>],
    pub parts: &'p [Part<'a>],
    pub outlook: Outlook,
}

impl<'a> Context<'a, '_> {
    pub fn member(&self, part: usize) -> &Member<'a> {
        &self.members[self.parts[part].member]
    }

    /// The parts for which `test` holds, as a bit each.
    pub fn parts_where(&self, test: impl Fn(&Member<'a>) -> bool) -> u64 {
        (0..self.parts.len()).filter(|&part| test(self.member(part))).fold(0, |all, part| all | 1 << part)
    }

    /// Whether a term in one of our pods selects another of our pods.
    pub fn selects_ours(&self, term: &PodTerm, labels: &Labels) -> bool {
        term.selects(labels) && term.reaches(self.namespace, self.namespace, self.namespace_labels)
    }

    /// The running pods that a term in one of our pods selects.
    pub fn selected_by(&self, term: &PodTerm) -> Vec<RowId> {
        let (cluster, Some(selector)) = (self.scene.cluster, &term.selector) else { return Vec::new() };
        let only = match (term.namespaces.as_slice(), &term.namespace_selector) {
            ([], None) => Some(self.namespace),
            ([only], None) => Some(only.as_str()),
            _ => None,
        };
        let is_reached = |pod: &Row<Pod>| {
            only.is_some() || term.reaches(self.namespace, &pod.namespace, &cluster.namespace_labels(&pod.namespace))
        };
        let pods = cluster.pods.table.matching(only, selector).into_iter();
        pods.filter(|(_, pod)| pod.node().is_some() && is_reached(pod)).map(|(id, _)| id).collect()
    }

    pub fn is_evictable(&self, pod: RowId) -> bool {
        self.scene.cluster.pods.table.row(pod).is_some_and(|pod| pod.footprint.priority < self.outlook.evict_below)
    }
}

/// Keeps only `passing` in `allowed`, and notes how many nodes that cost.
pub fn narrow(allowed: &mut NodeSet, excluded: &mut Vec<(Blocker, usize)>, blocker: Blocker, passing: &NodeSet) {
    if !allowed.is_subset(passing) {
        excluded.push((blocker, allowed.difference_count(passing)));
        allowed.intersect_with(passing);
    }
}

/// The nodes that a pod selects and whose taints and cordons let it on.
pub fn usable_nodes(cluster: &Cluster, pod: &PodSpec<'_>) -> NodeSet {
    let mut nodes = node_affinity::selected_nodes(&cluster.nodes, pod, None);
    nodes.intersect_with(&taints::Tolerated::new(cluster, pod).usable);
    nodes
}
