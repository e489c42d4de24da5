//! What is patched in, and how it lasts through updates.

use serde_json::{Value, json};

use crate::admit::*;
use crate::support::objects::*;

fn strengths(object: &Value) -> [String; 3] {
    ["pd", "tikv", "tidb"].map(|component| strength(&object["spec"][component]))
}

#[test]
fn patches_are_as_strong_as_fits() {
    let patched = |world: World, object| strengths(&world.create(&object).admitted().object);
    assert_eq!(patched(World::cloud("aabc"), tidb("gp3")), ["hard/hard", "hard/hard", "soft/soft"]);
    assert_eq!(patched(World::cloud("a"), tidb("gp3")), ["soft/none", "soft/none", "soft/none"]);
    assert_eq!(
        patched(World::cloud("abc"), tidb("gp3").spec("tikv: {replicas: 4}")),
        ["hard/hard", "soft/soft", "soft/soft"]
    );
    assert_eq!(
        patched(World::cloud("abcabc"), tidb("gp3").spec("tikv: {replicas: 6}")),
        ["hard/hard", "hard/soft", "soft/soft"]
    );
    let small_zone = World::cloud("aabc").edit("Node", "n3", "status: {allocatable: {cpu: 1}}");
    assert_eq!(
        patched(small_zone, tidb("gp3").spec("tikv: {requests: {cpu: 2}}")),
        ["hard/hard", "hard/soft", "soft/soft"]
    );
    let annotated = |patches| tidb("gp3").annotated("plimsoll.dev/patch", patches);
    assert_eq!(patched(World::cloud("abc"), annotated("zones")), ["none/hard", "none/hard", "none/soft"]);
    World::cloud("abc").create(&annotated("false")).unpatched();
}

#[test]
fn a_statefulset_gets_a_spread_that_outlasts_an_outage() {
    let object = World::cloud("abcabc").create(&statefulset("kv", 6).database()).clean().object;
    assert_eq!(object["spec"]["template"]["spec"]["topologySpreadConstraints"][0]["nodeTaintsPolicy"], "Honor");
    let old = World { version: Some("1.25"), ..World::cloud("abcabc") }.create(&statefulset("kv", 6).database()).object;
    assert_eq!(strength(&old["spec"]["template"]["spec"]), "hard/soft");
}

#[test]
fn only_a_dead_vendor_scheduler_is_replaced() {
    let scheduler = |world: World, name: &str| {
        world.create(&tidb("gp3").spec(&format!("schedulerName: {name}"))).admitted().object["spec"]["schedulerName"]
            .clone()
    };
    assert_eq!(scheduler(World::cloud("abc"), "tidb-scheduler"), "default-scheduler");
    assert_eq!(
        scheduler(World::cloud("abc").and([lease("tidb-scheduler", "12:00")]), "tidb-scheduler"),
        "tidb-scheduler"
    );
    assert_eq!(scheduler(World::cloud("abc"), "stork"), "stork");
}

#[test]
fn what_the_user_wrote_and_what_we_do_not_know_survives() {
    let own = "{future: [1, {a: null}], podAntiAffinity: {PREFERRED: [{weight: 1, podAffinityTerm: {topologyKey: HOST, labelSelector: {}}}]}}";
    let manifest = tidb("gp3").spec(&format!("{{unknown: {{big: 9007199254740993}}, tikv: {{affinity: {own}}}}}"));
    let object = World::cloud("abc").create(&manifest).object;
    assert_eq!(strength(&object["spec"]["tikv"]), "soft/hard");
    assert!(
        json_patch::diff(&manifest, &object).iter().all(|change| matches!(change, json_patch::PatchOperation::Add(_)))
    );
}

#[test]
fn a_create_over_running_pods_or_without_a_name_is_left_alone() {
    World::cloud("abc").running_tidb("tikv", &[0, 1, 2]).create(&tidb("gp3")).unpatched();
    World::cloud("abc").create(&tidb("gp3").with("metadata: {name: null, generateName: demo-}")).unpatched();
    World::cloud("abc").update(&tidb("gp3"), &tidb("gp3").spec("version: v9")).unpatched();
}

/// An update from one manifest to the next, as a replace sends it and as an apply does.
fn both_ways(world: &World, first: &Value, changes: &str) -> Value {
    let stored = world.create(first).admitted().object;
    let replaced = world.update(&stored, &first.clone().with(changes)).admitted().object;
    let applied = world.update(&stored, &stored.clone().with(changes)).admitted().object;
    assert_eq!(replaced["spec"], applied["spec"]);
    replaced
}

#[test]
fn applying_the_manifest_again_changes_nothing_in_any_mode() {
    let manifest = tidb("gp3").spec("schedulerName: tidb-scheduler");
    let stored = World::cloud("abc").create(&manifest).object;
    for world in
        [World::cloud("abc"), World::cloud("a"), World::new(Vec::new()), World::cloud("abc").settings("mode: warn")]
    {
        assert_eq!(world.update(&stored, &manifest).admitted().object, stored);
    }
}

#[test]
fn a_patch_follows_edits_of_what_it_carried_down() {
    let pool = |name| {
        format!(
            "{{nodeAffinity: {{REQUIRED: {{nodeSelectorTerms: [{{matchExpressions: [{{key: pool, operator: NotIn, values: [{name}]}}]}}]}}}}}}"
        )
    };
    let (world, first) = (World::cloud("abc"), tidb("gp3").spec(&format!("affinity: {}", pool("web"))));
    let edited = both_ways(&world, &first, &format!("spec: {{affinity: {}}}", pool("batch")));
    assert_eq!(edited["spec"]["tikv"]["affinity"]["nodeAffinity"], yaml(&pool("batch"))["nodeAffinity"]);
    let removed = both_ways(&world, &first, "spec: {affinity: null}");
    assert!(removed["spec"]["tikv"]["affinity"]["nodeAffinity"].is_null());
    assert_eq!(strengths(&removed), ["hard/hard", "hard/hard", "soft/soft"]);
    let own = both_ways(&world, &tidb("gp3"), &format!("spec: {{tikv: {{affinity: {}}}}}", pool("web")));
    assert_eq!(strength(&own["spec"]["tikv"]), "hard/hard");
}

#[test]
fn a_patch_ends_when_it_is_declined_or_overwritten() {
    let (world, first) = (World::cloud("abc"), tidb("gp3"));
    assert_eq!(
        both_ways(&world, &first, "metadata: {annotations: {plimsoll.dev/patch: 'false'}}"),
        unpatched(first.clone())
    );
    let without_zones = both_ways(&world, &first, "metadata: {annotations: {plimsoll.dev/patch: affinity}}");
    assert_eq!(strengths(&without_zones), ["hard/none", "hard/none", "soft/none"]);
    let soft = "spec: {tikv: {affinity: {podAntiAffinity: {PREFERRED: [{weight: 5, podAffinityTerm: {topologyKey: HOST, labelSelector: {}}}]}}}}";
    assert_eq!(strengths(&both_ways(&world, &first, soft)), ["hard/hard", "soft/hard", "soft/soft"]);
    let wider =
        both_ways(&world, &first, "spec: {tikv: {topologySpreadConstraints: [{topologyKey: ZONE, maxSkew: 2}]}}");
    assert_eq!(wider["spec"]["tikv"]["topologySpreadConstraints"], json!([{"topologyKey": ZONE, "maxSkew": 2}]));
    let inherited = both_ways(&world, &first, "spec: {topologySpreadConstraints: [{topologyKey: ZONE, maxSkew: 2}]}");
    assert!(inherited["spec"]["tikv"]["topologySpreadConstraints"].is_null());
    assert_eq!(
        both_ways(&world, &first.spec("schedulerName: tidb-scheduler"), "spec: {schedulerName: stork}")["spec"]["schedulerName"],
        "stork"
    );
}

#[test]
fn a_denial_that_a_patch_causes_says_how_to_decline_it() {
    let (world, manifest) = (World::cloud("abc"), tidb("gp3"));
    let (stored, larger) = (world.create(&manifest).object, manifest.clone().spec("tikv: {replicas: 4}"));
    world.update(&stored, &larger).denied("unschedulable", &["plimsoll.dev/patch: \"scheduler,zones\""]);
    world.update(&stored, &larger.annotated("plimsoll.dev/patch", "scheduler,zones")).admitted();
    let denial = world
        .update(&stored, &manifest.spec("tikv: {requests: {cpu: 99}}"))
        .denied("unschedulable", &[])
        .denial
        .unwrap();
    assert!(!denial.contains("plimsoll.dev/patch"));
}

#[test]
fn a_copied_record_brings_no_constraint_with_it() {
    let record = World::cloud("abc").create(&tidb("gp3")).object["metadata"]["annotations"].clone();
    let copy = tidb("gp3").merged(&json!({"metadata": {"annotations": record}}));
    let stored = World::cloud("a").create(&copy).admitted().object;
    assert_eq!(
        strengths(&World::cloud("a").update(&stored, &copy).admitted().object),
        ["soft/none", "soft/none", "soft/none"]
    );
}

#[test]
fn a_constraint_that_the_user_takes_over_stays_when_patches_are_declined() {
    let (world, manifest) = (World::cloud("abc"), kv(3).pod(APART));
    let stored = world.create(&statefulset("kv", 3).database()).object;
    let applied =
        unpatched(stored.clone()).annotated("kubectl.kubernetes.io/last-applied-configuration", &manifest.to_string());
    for sent in [manifest, applied] {
        assert_eq!(strength(&world.update(&stored, &sent).admitted().object["spec"]["template"]["spec"]), "hard/none");
    }
}
