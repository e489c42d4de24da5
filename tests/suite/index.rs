//! The index must not depend on the order of events, or keep anything of what is deleted.

use fastrand::Rng;
use plimsoll::cluster::{Cluster, Kind, key_of};
use plimsoll::forecast::Scene;
use plimsoll::policy::{self, Request};
use plimsoll::settings::Settings;
use plimsoll::workload::Subject;
use serde_json::Value;

use crate::admit::doc;
use crate::model::{Model, random_placement};
use crate::properties::seeds;
use crate::support::objects::Edit;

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
    let start = model.earlier().and_then(|earlier| random_placement(&earlier, &mut Rng::with_seed(seed)));
    model.world(&start.unwrap_or_default()).objects
}

#[test]
fn a_cluster_that_has_been_through_churn_judges_like_a_fresh_one() {
    let settings = Settings::default();
    for seed in seeds(200) {
        let judge = |cluster: &Cluster| {
            let object = doc(&Model::random(seed).statefulsets().remove(0).database());
            let subject = Subject::read(object.root(), "db", &settings).unwrap();
            let judgement = policy::judge(Scene::new(cluster, &settings), Request::new(&subject, None));
            (judgement.verdict, judgement.denials().map(|finding| finding.rule.name).next().is_some())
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
