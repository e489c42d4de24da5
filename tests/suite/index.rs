//! The index must not depend on the order of events, or keep anything of what is deleted.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use plimsoll::api::{Labels, Selector};
use plimsoll::cluster::{Cluster, Kind, key_of};
use plimsoll::forecast::Scene;
use plimsoll::policy;
use plimsoll::request::Request;
use plimsoll::settings::Settings;
use plimsoll::workload::Subject;
use serde_json::{Value, json};

use crate::admit::doc;
use crate::model::Model;
use crate::support::objects::*;
use crate::support::seeds;

fn apply(cluster: &mut Cluster, object: &Value) {
    let object = doc(object);
    cluster.apply(Kind::of(object.root()).unwrap(), object.root(), "db");
}

fn delete(cluster: &mut Cluster, object: &Value) {
    let object = doc(object);
    let kind = Kind::of(object.root()).unwrap();
    let (namespace, name) = key_of(kind, object.root(), "db");
    cluster.delete(kind, namespace, name);
}

fn objects(seed: u64) -> Vec<Value> {
    let model = Model::random(seed);
    model.world(&model.random_start(&mut Rng::with_seed(seed)).unwrap_or_default()).objects
}

#[test]
fn a_cluster_that_has_been_through_churn_judges_like_a_fresh_one() {
    let settings = Settings::default();
    for seed in seeds(200) {
        let judge = |cluster: &Cluster| {
            let object = doc(&Model::random(seed).statefulsets().remove(0).database());
            let subject = Subject::read(object.root(), "db", &settings).unwrap();
            let judgement = policy::judge(Scene::new(cluster, &settings), Request::new(&subject, None));
            (judgement.verdict, judgement.denials().next().is_some())
        };
        let (mut fresh, mut churned, mut wanted) = (Cluster::default(), Cluster::default(), objects(seed));
        wanted.iter().for_each(|object| apply(&mut fresh, object));

        // Another cluster's objects have many of the same names, so some are replaced and some deleted.
        let earlier = objects(seed + 1_000_000);
        earlier.iter().for_each(|object| apply(&mut churned, object));
        judge(&churned);
        Rng::with_seed(seed).shuffle(&mut wanted);
        for object in &wanted {
            apply(&mut churned, object);
        }
        judge(&churned);
        let is_gone = |object: &&Value| {
            !wanted
                .iter()
                .any(|kept| kept["kind"] == object["kind"] && kept["metadata"]["name"] == object["metadata"]["name"])
        };
        earlier.iter().filter(is_gone).for_each(|object| delete(&mut churned, object));
        assert_eq!(judge(&churned), judge(&fresh), "seed {seed}");

        wanted.iter().for_each(|object| delete(&mut churned, object));
        assert!(Kind::ALL.iter().all(|&kind| churned.keys(kind).next().is_none()), "seed {seed}");
        assert!(
            churned.nodes.slots().iter().all(|slot| slot.name.is_empty() && slot.special_pods.is_empty()),
            "seed {seed}"
        );
    }
}

fn random_object(rng: &mut Rng) -> Value {
    let (host, zone) = (format!("n{}", rng.u8(..4)), format!("zone-{}", rng.u8(..2)));
    let place = if rng.bool() { (HOST, host.as_str()) } else { (ZONE, zone.as_str()) };
    match rng.u8(..8) {
        0..3 => node(&host, &zone).merged(&json!({
            "metadata": {"labels": {"rack": rng.bool().then_some("r1"), "karpenter.sh/nodepool": (rng.u8(..8) == 0).then_some("a")}},
            "spec": {"unschedulable": rng.u8(..4) == 0, "taints": rng.bool().then(|| json!([{"key": "a", "effect": "NoSchedule"}]))},
        })),
        3 => csi_node(&host, ["a.example.com", "b.example.com"][rng.usize(..2)]),
        4 => pod(&format!("p{}", rng.u8(..3)), &host, json!({"app": zone, "rack": rng.bool().then_some("r1")})),
        _ => {
            let rack = json!({"matchExpressions": [{"key": "rack", "operator": "Exists"}]});
            let by_name = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [host]}]});
            let changes = [
                json!({}),
                json!({"claimRef": {"namespace": "db", "name": "taken", "uid": "1"}}),
                json!({"nodeAffinity": null}),
                json!({"nodeAffinity": {"required": {"nodeSelectorTerms": [rack, by_name]}}}),
            ];
            volume(&format!("v{}", rng.u8(..6)), "local", &format!("{}Gi", rng.u8(1..3)), place)
                .merged(&json!({"spec": changes[rng.usize(..6).saturating_sub(2)]}))
        }
    }
}

/// Everything that is derived from the objects and kept between reviews, by name, since ids depend on history.
fn views(cluster: &Cluster) -> String {
    let nodes = &cluster.nodes;
    let named = |ids: &mut dyn Iterator<Item = usize>| ids.map(|id| nodes[id].name.as_str()).collect::<BTreeSet<_>>();
    let supply = cluster.volumes.supply("local", nodes);
    let shelf = |&shelf: &usize| {
        supply.shelves[shelf].volumes.iter().map(|volume| (&volume.name, volume.size)).collect::<Vec<_>>()
    };
    let reached: BTreeMap<_, BTreeSet<_>> =
        nodes.all().ones().map(|id| (&nodes[id].name, supply.shelves_at(id).iter().map(shelf).collect())).collect();
    let shared: BTreeSet<_> = supply.shared.iter().map(shelf).collect();
    let labelled = [ZONE, "rack"].map(|key| {
        let domains = nodes.domains(key);
        nodes
            .all()
            .ones()
            .map(|id| (&nodes[id].name, domains.of(id).map(|domain| domains.values[domain].clone())))
            .collect::<BTreeMap<_, _>>()
    });
    let tainted: BTreeSet<_> = nodes
        .tainted()
        .iter()
        .map(|group| (group.taints.len(), group.cordoned, named(&mut group.nodes.ones())))
        .collect();
    let drivers: BTreeMap<_, _> =
        nodes.drivers().by_name.iter().map(|(name, spread)| (name, named(&mut spread.nodes.ones()))).collect();
    let pods = [("app", "zone-0"), ("rack", "r1")].map(|label| {
        let matching = cluster.pods.table.matching(None, &Selector::of(&Labels::of(&[label])));
        matching.into_iter().map(|(_, pod)| &pod.name).collect::<BTreeSet<_>>()
    });
    format!("{:?}", (reached, shared, supply.shelves.len(), labelled, tainted, drivers, pods, cluster.has_autoscaler()))
}

#[test]
fn after_every_event_the_views_are_those_of_a_fresh_cluster() {
    for seed in seeds(60) {
        let (rng, mut cluster, mut stored) = (&mut Rng::with_seed(seed), Cluster::default(), BTreeMap::new());
        for step in 0..60 {
            let object = random_object(rng);
            let key = format!("{} {}", object["kind"], object["metadata"]["name"]);
            if rng.u8(..5) == 0 {
                delete(&mut cluster, &object);
                stored.remove(&key);
            } else {
                apply(&mut cluster, &object);
                stored.insert(key, object);
            }
            // Some events come in bursts, with no review between them.
            if rng.u8(..4) > 0 {
                let mut fresh = Cluster::default();
                stored.values().for_each(|object| apply(&mut fresh, object));
                assert_eq!(views(&cluster), views(&fresh), "seed {seed}, step {step}");
            }
        }
    }
}

#[test]
fn a_supply_outlasts_what_does_not_bear_on_it() {
    let mut cluster = Cluster::default();
    // More keys than the views of labels that are cached.
    for index in 0..70 {
        let (name, key) = (format!("n{index}"), format!("disk-{index}"));
        apply(&mut cluster, &node(&name, "zone-a").labelled(&key, "yes"));
        apply(&mut cluster, &volume(&name, "local", "1Gi", (&key, "yes")));
    }
    let supply = cluster.volumes.supply("local", &cluster.nodes);
    apply(&mut cluster, &node("n0", "zone-b").labelled("disk-0", "yes").spec("unschedulable: true"));
    assert!(Arc::ptr_eq(&supply, &cluster.volumes.supply("local", &cluster.nodes)));
    apply(&mut cluster, &node("n0", "zone-b"));
    assert!(cluster.volumes.supply("local", &cluster.nodes).shelves_at(0).is_empty());
}

#[test]
fn a_pod_on_an_autopilot_node_that_is_gone_still_shows_that_nodes_appear() {
    let (mut cluster, leftover) = (Cluster::default(), pod("p", "gk3-pool-1", json!({})));
    apply(&mut cluster, &leftover);
    assert!(cluster.has_autoscaler());
    delete(&mut cluster, &leftover);
    assert!(!cluster.has_autoscaler());
}
