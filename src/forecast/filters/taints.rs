//! TaintToleration and NodeUnschedulable.

use crate::api::{PodSpec, Resource, Taint};
use crate::cluster::{Cluster, NodeSet, TaintGroup};

/// A node that has been unready for longer is not expected back.
const BRIEFLY_SECONDS: i64 = 60 * 60;

pub struct Tolerated {
    /// Nodes without an untolerated taint. This is what `nodeTaintsPolicy: Honor` looks at.
    pub untainted: NodeSet,
    /// Those of them that are not cordoned.
    pub usable: NodeSet,
    /// The others that are expected to become usable.
    pub resting: NodeSet,
}

impl Tolerated {
    pub fn new(cluster: &Cluster, pod: &PodSpec<'_>) -> Self {
        let nodes = &cluster.nodes;
        let mut all = Self { untainted: nodes.all().clone(), usable: nodes.all().clone(), resting: nodes.none() };
        for group in nodes.tainted() {
            let is_tainted = Self::untolerated(pod, group).next().is_some();
            if !is_tainted && (!group.cordoned || tolerates(pod, &Taint::no_schedule(Taint::CORDON))) {
                continue;
            }
            all.usable.difference_with(&group.nodes);
            if is_tainted {
                all.untainted.difference_with(&group.nodes);
            }
            let is_long_down = group
                .unready_since
                .zip(cluster.schedulers.now())
                .is_some_and(|(since, now)| now - since > BRIEFLY_SECONDS);
            if !is_long_down
                && Self::untolerated(pod, group).all(|taint| taint.is_temporary() || may_be_granted(pod, taint))
            {
                all.resting.union_with(&group.nodes);
            }
        }
        all
    }

    pub fn untolerated<'t>(pod: &PodSpec<'_>, group: &'t TaintGroup) -> impl Iterator<Item = &'t Taint> {
        group.taints.iter().filter(|taint| !tolerates(pod, taint))
    }
}

fn tolerates(pod: &PodSpec<'_>, taint: &Taint) -> bool {
    // The API server gives every pod the first; a named node is only checked by its kubelet.
    (taint.effect == "NoExecute" && taint.marks_unready())
        || (pod.node_name.is_some() && taint.effect != "NoExecute")
        || pod.tolerations.iter().any(|toleration| toleration.tolerates(taint))
}

/// Managed clusters let a pod that asks for an extended resource tolerate the taint of that name.
fn may_be_granted(pod: &PodSpec<'_>, taint: &Taint) -> bool {
    let resource = Resource::Other(taint.key.clone());
    pod.containers
        .list
        .iter()
        .any(|container| container.limits.of(&resource) > 0 || container.requests.of(&resource) > 0)
}
