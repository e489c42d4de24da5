//! NodeAffinity and NodeName.

use crate::api::{PodSpec, Requirement};
use crate::cluster::{NodeSet, Nodes};
use crate::workload::Pin;

/// The nodes that match a pod's selector and required affinity. A pin wins over the selector's keys.
pub fn selected_nodes(nodes: &Nodes, pod: &PodSpec<'_>, pin: Option<&Pin>) -> NodeSet {
    let pinned: Vec<_> =
        pin.iter().flat_map(|pin| pin.labels.iter()).map(|(key, value)| Requirement::equal(key, value)).collect();
    let own = pod.node_selector.iter().map(|requirement| &requirement.value);
    let mut selected =
        nodes.satisfying(own.filter(|own| pinned.iter().all(|pinned| pinned.key != own.key)).chain(&pinned));
    if let Some(affinity) = &pod.node_affinity {
        selected.intersect_with(&nodes.selected_by(affinity));
    }
    if let Some(name) = &pod.node_name {
        let named = nodes.id(name).filter(|&node| selected.contains(node));
        selected.clear();
        selected.extend(named);
    }
    selected
}
