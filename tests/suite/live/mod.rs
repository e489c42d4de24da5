//! On a real control plane.

mod admission;
mod differential;
mod incidents;
mod install;
mod operator;
mod service;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::objects::*;
use crate::support::plane::Plane;
use crate::support::{eventually, until};

pub fn pods(plane: &Plane, prefix: &str) -> Vec<Value> {
    let mut pods = plane.list(&namespaced("v1", "Pod", ""));
    pods.retain(|pod| pod["metadata"]["name"].as_str().unwrap().starts_with(prefix));
    pods
}

pub fn is_placed(pod: &Value) -> bool {
    pod["spec"]["nodeName"].is_string()
}

/// The number of pods in each zone, once `count` of them have a node.
pub fn zones(plane: &Plane, prefix: &str, count: usize) -> Vec<usize> {
    until(&format!("{count} pods of {prefix}"), || {
        pods(plane, prefix).iter().filter(|pod| is_placed(pod)).count() == count
    });
    let mut zones = BTreeMap::new();
    for pod in pods(plane, prefix) {
        let node = plane.get(&object("v1", "Node", pod["spec"]["nodeName"].as_str().unwrap()));
        *zones.entry(node["metadata"]["labels"][ZONE].to_string()).or_insert(0) += 1;
    }
    zones.into_values().collect()
}

/// The one stand-in: a CSI provisioner that makes a disk in the zone of the node that the scheduler chose.
fn provision(plane: &Plane, claims: &[Value]) {
    for claim in claims
        .iter()
        .filter(|claim| claim["spec"]["volumeName"].is_null() && claim["spec"]["storageClassName"] == "gp3")
    {
        let (meta, Some(node)) =
            (&claim["metadata"], claim["metadata"]["annotations"]["volume.kubernetes.io/selected-node"].as_str())
        else {
            continue;
        };
        let zone = plane.get(&object("v1", "Node", node))["metadata"]["labels"][ZONE].as_str().map(str::to_owned);
        let disk = volume(
            &format!("pvc-{}", meta["uid"].as_str().unwrap()),
            "gp3",
            "1Ti",
            (ZONE, zone.as_deref().unwrap_or_default()),
        );
        let disk =
            disk.merged(&json!({"spec": {"claimRef": {"namespace": "db", "name": meta["name"], "uid": meta["uid"]}}}));
        plane.call(
            "POST",
            "/api/v1/persistentvolumes",
            Some(&if zone.is_some() { disk } else { disk.spec("nodeAffinity: null") }),
        );
    }
}

/// Whether `count` pods get a node. It says no only when the scheduler has refused all that are left,
/// and then refused fresh copies of them too, with nothing else changing in between.
pub fn settles(plane: &Plane, prefix: &str, count: usize) -> bool {
    let (mut refused_at, mut refused_since, mut undecided_since) = (None, Instant::now(), Instant::now());
    let began = Instant::now();
    eventually("the scheduler", || {
        let (pods, claims) = (pods(plane, prefix), plane.list(&namespaced("v1", "PersistentVolumeClaim", "")));
        provision(plane, &claims);
        let waiting: Vec<_> = pods.iter().filter(|pod| !is_placed(pod)).collect();
        if pods.len() == count && waiting.is_empty() {
            return Some(true);
        }
        if pods.len() < count || waiting.iter().any(|pod| pod["status"]["conditions"][0]["reason"] != "Unschedulable") {
            refused_since = Instant::now();
        }
        // The scheduler's caches can lag behind objects that a test replaces, and it then waits for minutes.
        if undecided_since.elapsed() > Duration::from_secs(8) {
            waiting.iter().for_each(|pod| plane.delete(pod));
            undecided_since = Instant::now();
        }
        // For up to a second, the scheduler keeps the room of a deleted pod whose volumes it was binding.
        let quiet = if refused_at.is_none() && began.elapsed() < Duration::from_secs(1) { 1000 } else { 300 };
        if refused_since.elapsed() < Duration::from_millis(quiet) {
            return None;
        }
        let progress = (waiting.len(), claims.iter().filter(|claim| claim["spec"]["volumeName"].is_string()).count());
        if refused_at.replace(progress) == Some(progress) {
            return Some(false);
        }
        // A fresh pod skips the scheduler's back-off.
        waiting.into_iter().for_each(|pod| plane.delete(pod));
        (refused_since, undecided_since) = (Instant::now(), Instant::now());
        None
    })
}
