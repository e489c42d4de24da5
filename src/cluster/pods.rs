//! Pods, reduced to what they take from a node and whom they keep away.

use std::sync::Arc;

use foldhash::HashMap;

use super::intern::Interner;
use super::nodes::{NodeId, Nodes};
use super::postings::Postings;
use super::table::{RowId, Table};
use crate::api::{Containers, HostPort, Labels, Name, Operator, PodTerm, REQUIRED, Resources};
use crate::json::Json;

/// Shared by the replicas of a workload.
#[derive(PartialEq, Eq, Hash)]
pub struct Footprint {
    pub requests: Resources,
    pub limits: Resources,
    pub host_ports: Vec<HostPort>,
    pub apart: Vec<PodTerm>,
    pub priority: i32,
}

#[derive(PartialEq)]
pub enum Whereabouts {
    On(NodeId),
    /// No node yet, with what the scheduler last said. Boxed to keep every other pod small.
    Pending(Box<Name>),
    /// Being deleted. It is gone before its successors matter, so it holds nothing.
    Leaving,
}

#[derive(PartialEq)]
pub struct Pod {
    pub whereabouts: Whereabouts,
    pub footprint: Arc<Footprint>,
    pub claims: Box<[Name]>,
}

impl Pod {
    pub fn node(&self) -> Option<NodeId> {
        match self.whereabouts {
            Whereabouts::On(node) => Some(node),
            _ => None,
        }
    }

    fn special(&self, id: RowId) -> Option<RowId> {
        (!self.claims.is_empty() || !self.footprint.host_ports.is_empty()).then_some(id)
    }
}

/// Filed under this label are the terms that name no label value.
const ANY_LABEL: (&str, &str) = ("", "");

#[derive(Default)]
pub struct Pods {
    pub table: Table<Pod>,
    footprints: Interner<Footprint>,
    /// Pods with required anti-affinity, under a label that their targets must have.
    repellers: Postings,
    by_host_port: HashMap<u32, Vec<RowId>>,
}

impl Pods {
    /// The pods whose anti-affinity might select a pod with these labels.
    pub fn might_repel(&self, labels: &Labels) -> Vec<RowId> {
        let mut ids: Vec<_> =
            labels.iter().chain([ANY_LABEL]).flat_map(|label| self.repellers.get(label)).copied().collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    pub fn on_host_port(&self, port: u32) -> &[RowId] {
        self.by_host_port.get(&port).map_or(&[], Vec::as_slice)
    }

    pub(super) fn apply(
        &mut self,
        nodes: &mut Nodes,
        (namespace, name): (&str, &str),
        labels: Arc<Labels>,
        pod: Json<'_>,
    ) {
        let (spec, status) = (pod.get("spec"), pod.get("status"));
        if matches!(status.get("phase").text(), "Succeeded" | "Failed") {
            return self.delete(nodes, namespace, name);
        }
        let containers = Containers::read(spec).defaulted(&Resources::default(), &Resources::default());
        let terms = spec.dig(&["affinity", "podAntiAffinity", REQUIRED]).items();
        let footprint = self.footprints.share(Footprint {
            requests: containers.requests(),
            limits: containers.limits(),
            apart: terms.map(|term| PodTerm::read(term).in_pod(&labels).into_owned()).collect(),
            priority: spec.get("priority").int().unwrap_or(0) as i32,
            host_ports: containers.host_ports,
        });
        let claim_of = |volume: Json<'_>| match volume.dig(&["persistentVolumeClaim", "claimName"]).filled() {
            Some(claim) => Some(Name::from(claim)),
            None => volume.get("ephemeral").exists().then(|| format!("{name}-{}", volume.get("name").text()).into()),
        };
        let claims = spec.get("volumes").items().filter_map(claim_of).collect();
        let whereabouts = match spec.get("nodeName").filled() {
            _ if pod.dig(&["metadata", "deletionTimestamp"]).exists() => Whereabouts::Leaving,
            Some(node) => Whereabouts::On(nodes.slot(node)),
            None => Whereabouts::Pending(Box::new(last_refusal(status).into())),
        };
        self.put(nodes, (namespace, name), labels, Pod { whereabouts, footprint, claims });
    }

    fn put(&mut self, nodes: &mut Nodes, (namespace, name): (&str, &str), labels: Arc<Labels>, pod: Pod) {
        // Most updates are of the status alone.
        if self.table.get(namespace, name).is_some_and(|known| known.value == pod && known.labels == labels) {
            return;
        }
        let (id, replaced) = self.table.put(namespace, name, labels, pod);
        if let Some(replaced) = &replaced {
            self.unlist(id, replaced);
        }
        if let Some(pod) = self.table.row(id)
            && let Some(node) = pod.node()
        {
            let footprint = &pod.footprint;
            nodes.add_load(node, footprint.priority, &footprint.requests, pod.special(id));
            targets(footprint).for_each(|label| self.repellers.add(label, id));
            footprint.host_ports.iter().for_each(|port| self.by_host_port.entry(port.port).or_default().push(id));
        }
        // Last, so that a node known only through this pod keeps its slot.
        replaced.inspect(|replaced| unload(nodes, id, replaced));
    }

    pub(super) fn delete(&mut self, nodes: &mut Nodes, namespace: &str, name: &str) {
        if let Some((id, pod)) = self.table.remove(namespace, name) {
            self.unlist(id, &pod);
            unload(nodes, id, &pod);
        }
    }

    fn unlist(&mut self, id: RowId, pod: &Pod) {
        targets(&pod.footprint).for_each(|label| self.repellers.remove(label, id));
        for port in &pod.footprint.host_ports {
            self.by_host_port.entry(port.port).and_modify(|pods| pods.retain(|&other| other != id));
        }
    }
}

fn unload(nodes: &mut Nodes, id: RowId, pod: &Pod) {
    if let Some(node) = pod.node() {
        nodes.remove_load(node, pod.footprint.priority, &pod.footprint.requests, pod.special(id));
    }
}

fn last_refusal(status: Json<'_>) -> &str {
    let scheduled = status.get("conditions").items().find(|condition| condition.get("type").text() == "PodScheduled");
    scheduled.map_or("", |condition| condition.get("message").text())
}

/// For each term, labels of which a target must have one. An instance's name is the rarest.
fn targets(footprint: &Footprint) -> impl Iterator<Item = (&str, &str)> {
    footprint.apart.iter().filter_map(|term| term.selector.as_ref()).flat_map(|selector| {
        let listed = selector.0.iter().filter(|requirement| requirement.operator == Operator::In);
        let anchor = listed.max_by_key(|listed| listed.key.ends_with("/instance") || listed.key.ends_with("/cluster"));
        let labels = anchor.into_iter().flat_map(|anchor| anchor.values.iter().map(|value| (&*anchor.key, &**value)));
        labels.chain(anchor.is_none().then_some(ANY_LABEL))
    })
}
