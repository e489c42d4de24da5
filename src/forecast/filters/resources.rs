//! NodeResourcesFit and NodeVolumeLimits: whatever a node has a certain amount of.

use std::collections::BTreeSet;

use crate::api::{Name, Resource, Resources};
use crate::cluster::{Cluster, NodeId, PLENTY, Pod, Row};
use crate::forecast::Scene;

#[derive(PartialEq)]
pub enum Dimension {
    Resource(Resource),
    /// Volumes of a CSI driver that can be attached.
    Attachments(Name),
}

pub struct Room<'a> {
    scene: Scene<'a>,
    evict_below: i32,
    pub dimensions: Vec<Dimension>,
    /// What all pods together ask for, in each dimension.
    pub demand: Vec<i64>,
}

impl<'a> Room<'a> {
    pub fn new<'r>(
        scene: Scene<'a>,
        evict_below: i32,
        requests: impl Iterator<Item = &'r Resources>,
        drivers: impl Iterator<Item = &'r str>,
    ) -> Self {
        let known = &scene.cluster.nodes.drivers().by_name;
        let asked = requests.flat_map(Resources::iter).filter(|(_, amount)| *amount > 0);
        let limited = drivers.filter(|driver| known.get(*driver).is_some_and(|driver| driver.has_attach_limit));
        let mut dimensions = Vec::with_capacity(4);
        let resources = asked.map(|(resource, _)| Dimension::Resource(resource.clone()));
        for dimension in resources.chain(limited.map(|driver| Dimension::Attachments(driver.into()))) {
            if !dimensions.contains(&dimension) {
                dimensions.push(dimension);
            }
        }
        Self { scene, evict_below, demand: vec![0; dimensions.len()], dimensions }
    }

    /// What a pod with these requests, and one volume of each of these drivers, takes.
    pub fn need<'r>(&self, requests: &Resources, drivers: impl Iterator<Item = &'r str> + Clone) -> Vec<i64> {
        let amount = |dimension: &Dimension| match dimension {
            Dimension::Resource(resource) => requests.of(resource).min(PLENTY),
            Dimension::Attachments(name) => drivers.clone().filter(|driver| driver == name).count() as i64,
        };
        self.dimensions.iter().map(amount).collect()
    }

    pub fn load_of(&self, pod: &Row<Pod>) -> Vec<i64> {
        self.need(&pod.footprint.requests, pod.claims.iter().filter_map(|claim| self.driver_of(&pod.namespace, claim)))
    }

    /// What is free before any of our pods is placed or removed.
    pub fn free(&self, node: NodeId, dimension: usize) -> i64 {
        match &self.dimensions[dimension] {
            Dimension::Resource(resource) => self.scene.cluster.nodes[node].free(resource, self.evict_below),
            Dimension::Attachments(driver) => self.free_attachments(node, driver, self.demand[dimension]),
        }
    }

    fn free_attachments(&self, node: NodeId, driver: &str, demand: i64) -> i64 {
        let cluster: &Cluster = self.scene.cluster;
        let node = &cluster.nodes[node];
        let Some(limit) = node.driver(driver).and_then(|driver| driver.attach_limit).map(i64::from) else {
            return PLENTY;
        };
        let pods = node.special_pods.iter().filter_map(|&pod| cluster.pods.table.row(pod));
        let pods = pods.filter(|pod| pod.footprint.priority >= self.evict_below);
        let at_least = limit - pods.clone().map(|pod| pod.claims.len() as i64).sum::<i64>();
        if at_least >= demand {
            return at_least;
        }
        let claims = pods.flat_map(|pod| pod.claims.iter().map(|claim| (&*pod.namespace, claim.as_str())));
        let attached: BTreeSet<_> =
            claims.filter(|(namespace, claim)| self.driver_of(namespace, claim) == Some(driver)).collect();
        limit - attached.len() as i64
    }

    fn driver_of(&self, namespace: &str, claim: &str) -> Option<&'a str> {
        let cluster = self.scene.cluster;
        let claim = cluster.claims.get(namespace, claim)?;
        let of_class = || self.scene.settings.provisioners.driver(cluster.classes.get(claim.class.as_ref()?)?, cluster);
        cluster.volume_of(claim).and_then(|volume| volume.driver.as_deref()).or_else(of_class)
    }
}
