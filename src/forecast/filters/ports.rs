//! NodePorts.

use std::sync::Arc;

use super::Context;
use super::limit::{Limit, Rule};
use crate::api::HostPort;

pub fn limit<'a>(context: Context<'a, '_>, part: usize) -> Option<Limit<'a>> {
    let (cluster, containers) = (context.scene.cluster, &context.member(part).group.pod.containers);
    let (ours, first) = (&containers.host_ports, containers.host_ports.first()?);
    let clash = |theirs: &[HostPort]| ours.iter().any(|port| theirs.iter().any(|other| port.clashes_with(other)));
    let mut pods: Vec<_> = ours.iter().flat_map(|port| cluster.pods.on_host_port(port.port)).copied().collect();
    pods.sort_unstable();
    pods.dedup();
    pods.retain(|&id| {
        !context.is_evictable(id) && cluster.pods.table.row(id).is_some_and(|pod| clash(&pod.footprint.host_ports))
    });
    let members = context.parts_where(|other| clash(&other.group.pod.containers.host_ports));
    let nodes = Arc::clone(cluster.nodes.by_name());
    Some(Limit::new(Rule::Port(first.port), part, context.member(part).group.replicas.field, nodes, members, pods))
}
