//! Each incident happens on the real scheduler, is explained by an audit, and is stopped by the webhook.

use serde_json::Value;

use super::operator::statefulset_of;
use super::{is_placed, pods, settles, zones};
use crate::desk::Desk;
use crate::support::objects::*;
use crate::support::plane::Plane;
use crate::support::until;
use crate::support::webhook::Webhook;

/// The example cluster, with a third zone that the scheduler likes less, as it did in the reports.
fn plane() -> Plane {
    let plane = Plane::scheduling();
    plane.add_crds(&["TidbCluster", "NebulaCluster"]);
    plane.create_all(&example("cluster.yaml"));
    plane.patch(&object("v1", "Node", "node-c1"), &yaml("spec: {taints: [{key: busy, effect: PreferNoSchedule}]}"));
    plane
}

fn incident(name: &str) -> Value {
    example(&format!("incidents/{name}.yaml")).remove(0)
}

fn renamed(object: Value) -> Value {
    object.with("metadata: {name: again}")
}

/// Does the operator's part for one component of a stored database.
fn operate(plane: &Plane, database: &Value, component: &str) {
    plane.create(&statefulset_of(&plane.get(database), component));
}

/// The audit gives these words, and so does an audit of a snapshot.
#[track_caller]
fn assert_audit(plane: &Plane, flags: &str, words: &[&str]) {
    let (desk, access) = (Desk::new(), format!("--kubeconfig {}", plane.kubeconfig()));
    desk.write("snapshot.json", &desk.run(&format!("snapshot {access}"), "").ok().stdout);
    let [live, stored] = [access.as_str(), "--cluster snapshot.json"]
        .map(|source| desk.run(&format!("audit {source} {flags}"), "").stdout);
    assert!(words.iter().all(|word| live.contains(word) && stored.contains(word)), "{live}\n{stored}");
}

/// The deadlock itself needs Kubernetes 1.10. Today the claim still waits for nothing.
#[test]
fn a_class_that_waits_without_topology() {
    let (plane, class) = (plane(), incident("1-waiting-class"));
    plane.create_all(&[
        class.clone(),
        crate::support::objects::class("pd-ssd", "kubernetes.io/gce-pd"),
        claim("data", "shared", "1Gi"),
    ]);
    until("the claim to wait", || {
        plane.list(&namespaced("v1", "Event", "")).iter().any(|event| event["reason"] == "WaitForFirstConsumer")
    });
    assert_audit(
        &plane,
        "--kube-version 1.10",
        &["denied[wait-without-topology]", "claim and pod wait for each other"],
    );

    let _webhook = Webhook::on(&plane);
    plane.apply(&[renamed(class)], "--dry-run=server").denied("wait-without-topology");
}

#[test]
fn an_empty_affinity_term() {
    let (plane, database) = (plane(), incident("2-empty-term"));
    plane.create(&database);
    operate(&plane, &database, "pd");
    assert!(!settles(&plane, "empty-term-pd", 3));
    assert_audit(
        &plane,
        "",
        &[
            "denied[no-matching-node]",
            "spec.pd.affinity",
            "Pending: empty-term-pd-0",
            "didn't match Pod's node affinity/selector",
        ],
    );

    let _webhook = Webhook::on(&plane);
    plane.apply(&[renamed(database)], "").denied("no-matching-node");
}

#[test]
fn a_dead_scheduler_and_small_volumes_behind_it() {
    let (plane, database) = (plane(), incident("3-dead-scheduler"));
    plane.create_all(&[example("broken-scheduler.yaml"), vec![database.clone()]].concat());
    operate(&plane, &database, "pd");
    until("the pods", || pods(&plane, "no-events-pd").len() == 3);
    assert_audit(
        &plane,
        "",
        &["denied[dead-scheduler]", "may not list csinodes.storage.k8s.io)", "denied[no-matching-volume]"],
    );

    let _webhook = Webhook::on(&plane);
    let refused = plane.apply(&[renamed(database.clone())], "").denied("no-matching-volume");
    assert!(refused.stderr.contains("may not list csinodes.storage.k8s.io)"), "{refused:?}");
    let mended = renamed(database).spec("tikv: {requests: {storage: 100Gi}}");
    plane.apply(std::slice::from_ref(&mended), "").ok();
    operate(&plane, &mended, "pd");
    assert!(settles(&plane, "again-pd", 3));
    // In all that time, nobody has answered the first three.
    assert!(pods(&plane, "no-events-pd").iter().all(|pod| !is_placed(pod) && pod["status"]["conditions"].is_null()));
}

#[test]
fn two_of_three_stores_in_one_zone() {
    let (plane, database) = (plane(), incident("4-shared-zone").spec("tikv: {requests: {storage: 10Gi}}"));
    plane.create(&database);
    operate(&plane, &database, "tikv");
    assert!(zones(&plane, "one-zone-tikv", 3).contains(&2));
    assert_audit(&plane, "", &["2 of 3 tikv replicas run in zone"]);

    let (_webhook, again) =
        (Webhook::on(&plane), renamed(database).spec("{pd: {storageClassName: gp3}, tikv: {storageClassName: gp3}}"));
    plane.apply(std::slice::from_ref(&again), "").ok();
    operate(&plane, &again, "tikv");
    assert!(settles(&plane, "again-tikv", 3));
    assert_eq!(zones(&plane, "again-tikv", 3), [1, 1, 1]);
}

#[test]
fn a_soft_spread() {
    let (plane, database) = (plane(), incident("5-soft-spread"));
    plane.create(&database);
    operate(&plane, &database, "graphd");
    let soft = zones(&plane, "uneven-graphd", 28);
    assert!(soft.len() < 3 || soft.iter().max().unwrap() - soft.iter().min().unwrap() > 1, "{soft:?}");
    assert_audit(&plane, "", &["denied[soft-spread]", "warning[uneven-spread]"]);

    let _webhook = Webhook::on(&plane);
    let refused = plane.apply(&[renamed(database.clone())], "").denied("soft-spread");
    assert!(refused.stderr.contains("10, 9 and 9"));
    let mended =
        renamed(database).spec("topologySpreadConstraints: [{topologyKey: ZONE, whenUnsatisfiable: DoNotSchedule}]");
    plane.apply(std::slice::from_ref(&mended), "").ok();
    operate(&plane, &mended, "graphd");
    let mut hard = zones(&plane, "again-graphd", 28);
    hard.sort_unstable();
    assert_eq!(hard, [9, 9, 10]);
}
