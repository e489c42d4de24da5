//! What a plan says of one database.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::api::Name;
use crate::cli::preview::{Arrivals, Mutated};
use crate::cli::report::Entry;
use crate::cluster::{Domains, NodeId, NodeSet};
use crate::forecast::{Demand, Forecast, Scene, Spot, Verdict};
use crate::policy;
use crate::request::Request;
use crate::rules::{self, Case, Severity};
use crate::workload::Group;

/// Failover is tried for no more replicas than this.
const MOST_SPARES: u32 = 5;

#[derive(Serialize)]
pub struct Database {
    pub kind: &'static str,
    pub namespace: String,
    pub name: String,
    pub verdict: Verdict,
    pub components: Vec<Component>,
    /// One placement that the scheduler could make.
    pub zones: Vec<Zone>,
    /// What is stuck or at risk, and why.
    pub findings: Vec<Entry<'static>>,
    pub patches: Vec<Entry<'static>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Component {
    pub name: Name,
    pub replicas: u32,
    pub placed: u32,
    /// How many replicas must remain for it to work.
    pub needs: u32,
    /// `None` unless its operator adds replicas on a failure.
    pub failover: Option<Failover>,
}

#[derive(Serialize)]
pub struct Failover {
    pub wanted: u32,
    pub fit: u32,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Zone {
    /// `None` for the nodes without a zone label.
    pub name: Option<Name>,
    pub nodes: Vec<Node>,
    /// Its nodes that hold none of the replicas, and those of them that `--without` took away.
    pub other_nodes: usize,
    pub lost_nodes: usize,
    /// The components that stop if it is lost.
    pub loss_stops: Vec<Name>,
    /// For each component, its replicas here.
    #[serde(skip)]
    pub counts: Vec<u32>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Node {
    pub name: Name,
    pub replicas: Vec<Replicas>,
    pub loss_stops: Vec<Name>,
    #[serde(skip)]
    pub counts: Vec<u32>,
}

#[derive(Serialize)]
pub struct Replicas {
    pub component: Name,
    pub running: u32,
    pub new: u32,
    #[serde(skip)]
    pub index: usize,
}

impl Database {
    pub fn new(scene: Scene<'_>, arrivals: &Arrivals<'_>, mutated: &[Mutated], last: usize, lost: &NodeSet) -> Self {
        let (mut findings, mut patches) = (Vec::new(), Vec::new());
        for &index in arrivals.companions(last).iter().chain([&last]) {
            arrivals.with_request(index, |request| {
                let mut found = rules::check(&Case::of(scene, request));
                found
                    .retain(|finding| (finding.is_stuck && finding.severity == Severity::Deny) || finding.is_at_risk());
                findings
                    .extend(policy::folded(found).iter().map(|found| Entry::of_finding(request.subject, found, None)));
                patches.extend(mutated[index].notes.iter().map(|note| Entry::of_patch(request.subject, note, None)));
            });
        }
        arrivals.with_request(last, |request| {
            let (subject, demands) = (request.subject, request.demands());
            let forecast = Forecast::new(scene, subject.namespace, &demands);
            let zones = scene.cluster.nodes.domains(subject.zone_key());
            let spots = forecast.sketch(&zones);
            let component = |(index, demand): (usize, &Demand<'_>)| {
                let (group, replicas) = (demand.group, demand.group.wanted());
                Component {
                    name: group.name.clone(),
                    replicas,
                    placed: spots.iter().filter(|spot| spot.member == index).count() as u32,
                    needs: group
                        .fatal_loss()
                        .map_or(replicas.min(u32::from(!group.traits.is_helper)), |fatal| replicas - fatal + 1),
                    failover: (forecast.verdict() == Verdict::Fits).then(|| failover(scene, request, index)).flatten(),
                }
            };
            let components: Vec<_> = demands.iter().enumerate().map(component).collect();
            let whole = subject
                .workload()
                .and_then(|workload| workload.part_of.as_ref())
                .filter(|_| !request.companions.is_empty());
            let (kind, name) = whole.map_or((subject.kind, subject.name), |name| ("Cluster", name.as_str()));
            let zones = lay_out(scene, &zones, &spots, &components, lost);
            Self {
                kind,
                namespace: subject.namespace.into(),
                name: name.into(),
                verdict: forecast.verdict(),
                components,
                zones,
                findings,
                patches,
            }
        })
    }
}

/// How many of the replicas that an operator adds beside failed ones would get a node.
fn failover(scene: Scene<'_>, request: Request<'_>, index: usize) -> Option<Failover> {
    let demands = request.demands();
    let wanted = Some(demands[index].group.traits.spares.min(MOST_SPARES))
        .filter(|&spares| spares > 0 && demands[index].group.wanted() > 0)?;
    let fits = |&extra: &u32| {
        let mut group: Group<'_> = demands[index].group.clone();
        group.replicas.value += extra;
        let mut demands = demands.clone();
        demands[index].group = &group;
        Forecast::trial(scene, request.subject.namespace, &demands) == Verdict::Fits
    };
    Some(Failover { wanted, fit: (1..=wanted).take_while(fits).count() as u32 })
}

fn lay_out(scene: Scene<'_>, zones: &Domains, spots: &[Spot], components: &[Component], lost: &NodeSet) -> Vec<Zone> {
    let nodes = &scene.cluster.nodes;
    let stopped = |counts: &[u32]| {
        let is_stopped =
            |(component, here): &(&Component, &u32)| **here > 0 && component.placed - **here < component.needs;
        components.iter().zip(counts).filter(is_stopped).map(|(component, _)| component.name.clone()).collect()
    };
    let mut on_node: BTreeMap<NodeId, Vec<[u32; 2]>> = BTreeMap::new();
    for spot in spots {
        on_node.entry(spot.node).or_insert_with(|| vec![[0; 2]; components.len()])[spot.member]
            [usize::from(!spot.is_running)] += 1;
    }
    let mut all: BTreeMap<Option<&Name>, Zone> = BTreeMap::new();
    for id in nodes.all().ones() {
        let name = zones.of(id).map(|zone| &zones.values[zone]);
        let empty = || Zone {
            name: name.cloned(),
            nodes: Vec::new(),
            other_nodes: 0,
            lost_nodes: 0,
            loss_stops: Vec::new(),
            counts: vec![0; components.len()],
        };
        let zone = all.entry(name).or_insert_with(empty);
        let Some(here) = on_node.get(&id) else {
            zone.other_nodes += 1;
            zone.lost_nodes += usize::from(lost.contains(id));
            continue;
        };
        let counts: Vec<u32> = here.iter().map(|[running, new]| running + new).collect();
        zone.counts.iter_mut().zip(&counts).for_each(|(total, count)| *total += count);
        let present = here.iter().enumerate().filter(|(index, _)| counts[*index] > 0);
        let replicas = present
            .map(|(index, &[running, new])| Replicas { component: components[index].name.clone(), running, new, index })
            .collect();
        zone.nodes.push(Node { name: nodes[id].name.clone(), replicas, loss_stops: stopped(&counts), counts });
    }
    for zone in all.values_mut() {
        zone.loss_stops = stopped(&zone.counts);
        zone.nodes.sort_by(|a, b| (a.name.len(), &a.name).cmp(&(b.name.len(), &b.name)));
    }
    all.into_values().collect()
}
