//! kubectl against the real API server, with the webhook fed by watches.

use serde_json::{Value, json};

use super::settles;
use crate::admit::strength;
use crate::admit::{World, kv};
use crate::desk::Desk;
use crate::support::objects::*;
use crate::support::plane::Plane;
use crate::support::until;
use crate::support::webhook::{Webhook, dry_run};

#[test]
fn every_way_of_applying_keeps_the_patches_and_the_database() {
    let plane = Plane::scheduling();
    plane.create_all(&World::cloud("aabc").objects);
    let _webhook = Webhook::on(&plane);
    // The operator may be installed after the webhook.
    plane.add_crds(&["TidbCluster"]);
    for manifest in
        [tidb("gp3").spec("schedulerName: tidb-scheduler"), with_claim(statefulset("kv", 3).database(), "gp3", "1Gi")]
    {
        assert!(plane.apply(std::slice::from_ref(&manifest), "").ok().stderr.contains("Warning: [patch:zones]"));
        let stored = plane.get(&manifest);
        for command in ["apply", "apply --server-side --force-conflicts", "replace", "apply"] {
            plane.kubectl(&format!("{command} -f -"), &manifest.to_string()).ok();
            assert_eq!(plane.get(&manifest)["spec"], stored["spec"], "{command}");
        }
        let broken = if manifest["kind"] == "StatefulSet" {
            manifest.clone().pod("nodeSelector: {pool: none}")
        } else {
            manifest.clone().spec("nodeSelector: {pool: none}")
        };
        plane.apply(&[broken], "--force").denied("no-matching-node");
        assert_eq!(plane.get(&manifest)["metadata"]["uid"], stored["metadata"]["uid"]);
    }
    assert!(settles(&plane, "kv", 3));
    assert_eq!(super::zones(&plane, "kv", 3), [1, 1, 1]);
    assert!(
        plane
            .kubectl("scale statefulset/kv -n db --replicas=5", "")
            .denied("unschedulable")
            .stderr
            .contains("plimsoll.dev/patch")
    );
    plane.kubectl("scale statefulset/kv -n db --replicas=4", "").ok();

    plane.kubectl("annotate tidbcluster/demo -n db plimsoll.dev/patch=false", "").ok();
    assert_eq!(strength(&plane.get(&tidb("gp3"))["spec"]["tikv"]), "none/none");
    let live = Desk::new().run(
        &format!("check - --kubeconfig {} -n db", plane.kubeconfig()),
        &kv(9).pod(crate::admit::APART).to_string(),
    );
    assert!(live.code == 1 && live.stdout.contains("denied[unschedulable]"), "{live:?}");
}

#[test]
fn scaling_a_custom_resource_is_judged_like_an_edit_of_it() {
    let plane = Plane::start();
    plane.add_crds(&["TiKVGroup", "Cluster"]);
    plane.create_all(&World::cloud("abc").objects);
    let _webhook = Webhook::on(&plane);
    plane.apply(&[tikv_group("gp3"), postgres("gp3")], "").ok();
    for resource in ["tikvgroups/store", "clusters.postgresql.cnpg.io/pg"] {
        plane.kubectl(&format!("scale {resource} -n db --replicas=4"), "").denied("unschedulable");
        plane.kubectl(&format!("scale {resource} -n db --replicas=2"), "").ok();
    }
    // Ownership tells a user's own `preferred` from the operator's default.
    let chosen = postgres("gp3").with("metadata: {name: chosen}").spec("affinity: {podAntiAffinityType: preferred}");
    plane.create(&chosen);
    assert_eq!(strength(&plane.get(&chosen)["spec"]), "none/hard");
}

#[test]
fn what_was_created_a_moment_ago_is_not_missed() {
    let plane = Plane::start();
    plane.create_all(&nodes("a"));
    let _webhook = Webhook::on(&plane);
    for round in 0..40 {
        let name = format!("fresh-{round}");
        let pool: Value = json!({"spec": {"template": {"spec": {"nodeSelector": {"pool": name}}}}});
        plane.create_all(&[class(&name, "kubernetes.io/no-provisioner"), volume(&name, &name, "2Gi", (HOST, "n0"))]);
        plane.patch(&node("n0", ""), &json!({"metadata": {"labels": {"pool": name}}}));
        let (status, reply) = dry_run(&plane, &with_claim(kv(1), &name, "1Gi").merged(&pool));
        assert_eq!(status, 201, "{reply}");
    }
}

#[test]
fn a_node_pool_counts_from_the_moment_that_its_crd_exists() {
    let plane = Plane::start();
    plane.create_all(&nodes("a"));
    let (_webhook, homeless) = (Webhook::on(&plane), kv(1).pod("nodeSelector: {pool: none}"));
    assert_eq!(dry_run(&plane, &homeless).0, 403);
    let version = "{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}";
    let spec = format!(
        "{{group: karpenter.sh, scope: Cluster, names: {{kind: NodePool, plural: nodepools}}, versions: [{version}]}}"
    );
    plane.create(&object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "nodepools.karpenter.sh").spec(&spec));
    until("the CRD", || {
        plane.call("POST", "/apis/karpenter.sh/v1/nodepools", Some(&object("karpenter.sh/v1", "NodePool", "default"))).0
            == 201
    });
    assert_eq!(dry_run(&plane, &homeless).0, 201);
}
