//! Random clusters, on the real scheduler and through the forecast. `PLIMSOLL_CASES` runs more of them.

use std::collections::BTreeMap;

use plimsoll::forecast::Verdict;
use serde_json::Value;

use super::{pods, settles};
use crate::admit::World;
use crate::model::Model;
use crate::support::objects::*;
use crate::support::plane::{Plane, address, collection};
use crate::support::seeds;
use crate::support::until;

fn replicas(model: &Model) -> usize {
    model.groups.iter().map(|group| group.replicas).sum()
}

/// No pod turns ready without a kubelet, so the controller would never restart one. The test does it.
fn on_delete(set: Value) -> Value {
    set.spec("updateStrategy: {type: OnDelete}")
}

fn create(plane: &Plane, model: &Model) -> bool {
    model.statefulsets().into_iter().for_each(|set| plane.create(&on_delete(set)));
    settles(plane, "g", replicas(model))
}

fn change(plane: &Plane, model: &Model, earlier: &Model) -> bool {
    for set in model.statefulsets().into_iter().map(on_delete) {
        assert_eq!(plane.call("PUT", &address(&set), Some(&set)).0, 200);
    }
    let mut restarts = (0..model.groups.len()).filter(|&group| model.restarts(group)).flat_map(|group| {
        (0..earlier.groups[group].replicas)
            .rev()
            .map(move |ordinal| namespaced("v1", "Pod", &format!("g{group}-{ordinal}")))
    });
    until("the controller to see the change", || {
        model
            .statefulsets()
            .iter()
            .map(|set| plane.get(set))
            .all(|set| set["status"]["observedGeneration"] == set["metadata"]["generation"])
    });
    settles(plane, "g", replicas(model))
        && restarts.all(|pod| {
            plane.delete(&pod);
            settles(plane, "g", replicas(model))
        })
}

fn delete_all(plane: &Plane, kinds: &[Value]) {
    for kind in kinds {
        until("an empty cluster", || {
            plane.call("DELETE", &format!("{}?gracePeriodSeconds=0", collection(kind)), None);
            plane.list(kind).is_empty()
        });
    }
}

/// The forecast, and whether every replica got a node. `None` if the earlier state could not be set up.
fn run(plane: &Plane, model: &Model) -> Option<(Verdict, bool)> {
    let workloads = [namespaced("apps/v1", "StatefulSet", ""), namespaced("v1", "Pod", "")];
    let storage = ["StorageClass", "CSINode"].map(|kind| object("storage.k8s.io/v1", kind, ""));
    delete_all(plane, &workloads);
    delete_all(
        plane,
        &[
            namespaced("v1", "PersistentVolumeClaim", ""),
            object("v1", "PersistentVolume", ""),
            object("v1", "Node", ""),
        ],
    );
    delete_all(plane, &[workloads.as_slice(), &storage].concat());
    plane.create_all(&model.cluster());
    until("the volumes", || {
        plane.list(&object("v1", "PersistentVolume", "")).iter().all(|volume| volume["status"]["phase"] == "Available")
    });

    let earlier = model.earlier();
    if earlier.as_ref().is_some_and(|earlier| !create(plane, earlier)) {
        return None;
    }
    if model.only_claims_remain {
        delete_all(plane, &workloads[..1]);
        until("the pods to go", || pods(plane, "g").iter().inspect(|pod| plane.delete(pod)).count() == 0);
    }
    let verdict = model.forecast(&World::new(plane.state()));
    Some((
        verdict,
        earlier
            .filter(|_| !model.only_claims_remain)
            .map_or_else(|| create(plane, model), |earlier| change(plane, model, &earlier)),
    ))
}

#[test]
fn the_forecast_agrees_with_the_real_scheduler() {
    let (plane, mut tally, mut wrong) = (Plane::scheduling(), BTreeMap::new(), Vec::new());
    for seed in seeds(16) {
        let model = Model::random(seed);
        let Some((verdict, ran)) = run(&plane, &model) else { continue };
        if verdict == if ran { Verdict::Stuck } else { Verdict::Fits } {
            println!("seed {seed}: {verdict}, yet all placed: {ran}\n{model:?}");
            wrong.push(seed);
        }
        *tally.entry((verdict, if ran { "all placed" } else { "some Pending" })).or_insert(0) += 1;
    }
    println!("{tally:?}");
    assert!(wrong.is_empty() && !tally.is_empty(), "wrong for the seeds {wrong:?}");
}
