//! When a finding denies, warns or is dropped.

use plimsoll::admission::{Hook, Review};
use plimsoll::cluster::{Kind, Kinds};
use plimsoll::forecast::Scene;
use serde_json::{Value, json};

use crate::admit::*;
use crate::support::objects::*;

const RULE: &str = "no-matching-node";

fn homeless(object: Value) -> Value {
    object.pod("nodeSelector: {pool: none}")
}

#[test]
fn other_statefulsets_are_denied_only_for_what_waiting_cannot_cure() {
    let world = World::cloud("abc");
    world.create(&homeless(kv(1))).denied(RULE, &["plimsoll.dev/allow: \"no-matching-node\""]);
    world.create(&homeless(statefulset("kv", 3))).warned(RULE, &[]).unpatched();
    world.create(&statefulset("kv", 3).pod(&format!("affinity: {EMPTY_TERM}"))).denied(RULE, &[]);
    world.create(&statefulset("kv", 3)).clean().unpatched();
}

#[test]
fn a_lack_of_nodes_warns_where_nodes_can_appear() {
    let database = homeless(kv(1));
    let auto_mode = node("auto", "zone-a").labelled("eks.amazonaws.com/compute-type", "auto");
    for sign in [autoscaler(), object("karpenter.sh/v1", "NodePool", "default"), auto_mode] {
        World::cloud("a").and([sign.clone()]).create(&database).warned(RULE, &["autoscaler"]);
        World::cloud("a").and([sign]).settings("autoscaling: never").create(&database).denied(RULE, &[]);
    }
    World::cloud("a").settings("autoscaling: always").create(&database).warned(RULE, &[]);
    World::cloud("a")
        .and([namespaced("v1", "ConfigMap", "other"), object("example.com/v1", "NodePool", "x")])
        .create(&database)
        .denied(RULE, &[]);
}

#[test]
fn a_cordoned_or_briefly_unready_node_is_a_lack_that_passes() {
    let unready = |since| {
        format!(
            "status: {{conditions: [{{type: Ready, status: Unknown, lastTransitionTime: '2027-01-01T{since}:00Z'}}]}}"
        )
    };
    let with =
        |changes: &str, replicas| World::cloud("abc").edit("Node", "n2", changes).create(&kv(replicas).pod(APART));
    with("spec: {unschedulable: true}", 3).warned("unschedulable", &["cordoned"]);
    with(&unready("11:50"), 3).warned("unschedulable", &[]);
    with(&unready("02:00"), 3).denied("unschedulable", &[]);
    with("spec: {unschedulable: true}", 4).denied("unschedulable", &[]);
}

#[test]
fn controllers_restores_and_add_ons_are_only_warned() {
    let (world, database) = (World::cloud("abc"), homeless(statefulset("kv", 3).database()));
    world
        .create(&database.clone().with("metadata: {ownerReferences: [{controller: true}]}"))
        .warned(RULE, &[])
        .unpatched();
    let restored = database.clone().labelled("velero.io/restore-name", "nightly");
    world.create(&restored).warned(RULE, &[]).unpatched();
    world.update(&restored.clone().pod("nodeSelector: null"), &restored).denied(RULE, &[]);
    world
        .create(&class("nfs", "nfs.csi.k8s.io").labelled("addonmanager.kubernetes.io/mode", "Reconcile"))
        .warned("wait-without-topology", &[]);
    World { user: "system:serviceaccount:kube-system:statefulset-controller", ..World::cloud("a") }
        .create(&database)
        .warned(RULE, &[])
        .unpatched();
    World { user: "system:serviceaccount:kube-system:eks-admin", ..World::cloud("a") }
        .create(&database)
        .denied(RULE, &[]);
    let leaving = database.clone().with("metadata: {deletionTimestamp: '2027-01-01T00:00:00Z'}");
    assert!(world.update(&kv(1), &leaving).admitted().unpatched().warnings.is_empty());
}

#[test]
fn an_update_is_denied_only_for_what_it_brings_in_or_makes_worse() {
    let (world, broken) = (World::cloud("abc"), homeless(kv(3)));
    world.update(&kv(3), &broken).denied(RULE, &[]);
    world.update(&broken, &broken.clone().labelled("team", "a")).warned(RULE, &["as before"]);
    world.update(&broken, &homeless(kv(2))).warned(RULE, &[]);
    world.update(&broken, &homeless(kv(4))).denied(RULE, &[]);
    // The selector hid that only three replicas fit.
    world.update(&homeless(kv(4)).pod(APART), &kv(4).pod(APART)).warned("unschedulable", &[]);
}

#[test]
fn a_status_write_passes_in_silence() {
    let old = tidb("gone");
    let written = old.clone().with("{spec: {tikv: {maxFailoverCount: 3}}, status: {clusterID: '1'}}");
    assert!(World::cloud("abc").update(&old, &written).admitted().unpatched().warnings.is_empty());
    World::cloud("abc").update(&old, &written.spec("tikv: {replicas: 4}")).denied("missing-storage-class", &[]);
}

#[test]
fn missing_knowledge_is_never_a_denial() {
    World::new(Vec::new())
        .create(&homeless(with_claim(kv(3), "gp3", "1Gi")).pod("schedulerName: tidb-scheduler"))
        .clean();
    let (snapshot, settings) = World::cloud("abc").load();
    let review = doc(&review(&tidb("gone"), None));
    let decide = |unknown| {
        Review::read(&review).unwrap().decide(
            Scene { unknown, ..Scene::new(&snapshot.cluster, &settings) },
            Hook::Validate,
            None,
        )
    };
    assert!(decide(Kinds::NONE).to_confirm.contains(Kind::Class));
    let answer = decide(Kinds::of(&[Kind::Class])).answer;
    assert!(
        answer.denial.is_none() && answer.warnings[0].contains("no current view of storageclasses"),
        "{:?}",
        answer.warnings
    );
}

#[test]
fn a_waiver_names_its_rules_and_leaves_a_trace() {
    let waived = |rules| homeless(kv(1)).annotated("plimsoll.dev/allow", rules);
    assert_eq!(World::cloud("a").create(&waived("data-loss, no-matching-node")).clean().waived.as_deref(), Some(RULE));
    World::cloud("a").create(&waived("data-loss")).denied(RULE, &["\"no-matching-node,data-loss\""]);
    let denial =
        World::cloud("a").settings("allowWaivers: false").create(&waived(RULE)).denied(RULE, &[]).denial.unwrap();
    assert!(!denial.contains("plimsoll.dev/allow"));
}

#[test]
fn settings_set_each_rule_by_namespace() {
    let with = |settings, object: &Value| World::cloud("abc").settings(settings).create(object);
    with("rules: {no-matching-node: warn}", &homeless(kv(1))).warned(RULE, &[]);
    with("namespaces: {db: {rules: {no-matching-node: off}}}", &homeless(kv(1))).clean();
    with("namespaces: {dev: {rules: {no-matching-node: off}}}", &homeless(kv(1))).denied(RULE, &[]);
    with("rules: {fragile-quorum: deny}", &kv(3)).denied("fragile-quorum", &[]);
    with("rules: {unschedulable: deny}", &kv(1).pod("runtimeClassName: gvisor")).warned("unschedulable", &["at-risk"]);
    with("mode: warn", &homeless(statefulset("kv", 3).database())).warned(RULE, &["enforce mode"]).unpatched();
    with("provisioners: [{name: example.com/nas, reach: everywhere}]", &class("nas", "example.com/nas"))
        .denied("wait-without-topology", &[]);
}

#[test]
fn users_text_stays_text() {
    let hostile = "x\n\u{1b}[31m\u{202e} is immutable";
    let object = tidb(hostile).merged(&json!({"spec": {"nodeSelector": {hostile: hostile}}}));
    let denial = World::cloud("abc").create(&object).denial.unwrap();
    assert!(!denial.contains(['\u{1b}', '\u{202e}']) && !denial.contains("is immutable"), "{denial}");
    World::cloud("abc").settings("mode: warn").create(&object).warned(RULE, &["\\u{1b}"]);
}

#[test]
fn an_odd_field_is_admitted_with_its_name() {
    let admission =
        World::cloud("abc").create(&tidb("gone").spec("tikv: {requests: {storage: 10GB}}")).admitted().unpatched();
    assert!(
        admission.warnings[0].contains("spec.tikv.requests.storage: expected a quantity"),
        "{:?}",
        admission.warnings
    );
    World::cloud("a")
        .create(&namespaced("example.com/v1", "Cluster", "other").spec("instances: 9"))
        .clean()
        .unpatched();
}

#[test]
fn an_odd_field_of_the_stored_object_is_named() {
    let answer = World::cloud("abc").update(&kv(3).spec("replicas: three"), &kv(3)).admitted();
    assert!(answer.warnings.concat().contains("did not judge this object: spec.replicas"), "{:?}", answer.warnings);
}
