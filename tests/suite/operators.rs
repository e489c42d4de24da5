//! How each operator turns its object into pods and claims.

use plimsoll::forecast::Verdict::{AtRisk, Fits, Stuck};
use serde_json::{Value, json};

use crate::admit::*;
use crate::support::objects::*;

#[test]
fn tidb_components_inherit_as_the_operator_has_it() {
    let world = World::new(vec![
        node("n0", "a").labelled("pool", "db").spec("taints: [{key: db, effect: NoSchedule}]"),
        class("any", "example.com/x"),
    ]);
    let verdict = |changes: &str| world.verdict(&tidb("any").spec("tolerations: [{key: db}]").spec(changes), None);
    assert_eq!(verdict("tikv: {tolerations: []}"), Fits);
    assert_eq!(verdict("tikv: {tolerations: [{key: other}]}"), Stuck);
    assert_eq!(verdict("{nodeSelector: {pool: db}, tikv: {nodeSelector: {disk: ssd}}}"), Stuck);
    let overridden = "pd: {affinity: {}}, tikv: {affinity: {}}, tidb: {affinity: {}}";
    assert_eq!(verdict(&format!("{{affinity: {EMPTY_TERM}, {overridden}, discovery: {{affinity: {{}}}}}}")), Fits);
    assert_eq!(verdict(&format!("{{affinity: {EMPTY_TERM}, {overridden}}}")), Stuck);
    assert_eq!(
        verdict("{hostNetwork: true, pd: {replicas: 1}, tikv: {replicas: 1}, tidb: {hostNetwork: false}}"),
        Fits
    );
    assert_eq!(verdict("{hostNetwork: true, pd: {replicas: 1}, tikv: {replicas: 1}}"), Stuck);
    assert_eq!(verdict("tidb: {requests: {cpu: 8}}"), Fits);
    assert_eq!(verdict("tidb: {requests: {cpu: 8}, slowLogTailer: {requests: {cpu: 1m}}}"), Stuck);
    assert_eq!(verdict("pd: {requests: {cpu: '', memory: ''}, nodeSelectorRequired: true, limits: {}}"), Fits);
}

#[test]
fn claims_have_the_names_that_the_operators_give_them() {
    let disk = "{storageClassName: gp3, resources: {requests: {storage: 10Gi}}}";
    for (object, claim) in [
        (tidb("gp3"), "pd-demo-pd-2"),
        (tidb("gp3").spec("tikv: {storageVolumes: [{name: raft, storageSize: 10Gi}]}"), "tikv-raft-demo-tikv-0"),
        (tidb("gp3").spec(&format!("tiflash: {{replicas: 1, storageClaims: [{disk}, {disk}]}}")), "data1-demo-tiflash-0"),
        (tidb("gp3").spec("pump: {replicas: 1, storageClassName: gp3, requests: {storage: 10Gi}}"), "data-demo-pump-0"),
        (tidb("gp3").spec("{pd: {mode: ms}, pdms: [{name: tso, replicas: 1, storageClassName: gp3, storageVolumes: [{name: log, storageSize: 10Gi}]}]}"), "tso-log-demo-tso-0"),
        (tidb("gp3").annotated("tikv.tidb.pingcap.com/delete-slots", "[1]"), "tikv-demo-tikv-3"),
        (nebula("gp3"), "metad-data-graph-metad-0"),
        (nebula("gp3").spec(&format!("storaged: {{dataVolumeClaims: [{disk}, {disk}]}}")), "storaged-data-1-graph-storaged-1"),
        (nebula("gp3").spec(&format!("graphd: {{logVolumeClaim: {disk}}}")), "graphd-log-graph-graphd-0"),
    ] {
        World::cloud("abc").and(bound(claim, "gp3", "10Gi", (HOST, "gone"))).create(&object).denied("stranded-volume", &[claim]);
    }
    let beyond = World::cloud("abc").and(bound("tikv-demo-tikv-3", "gp3", "10Gi", (HOST, "gone")));
    beyond.create(&tidb("gp3")).clean();
}

#[test]
fn a_live_tidb_scheduler_caps_each_domain() {
    let verdict = |zones, changes| {
        World::cloud(zones)
            .and([lease("tidb-scheduler", "12:00")])
            .verdict(&tidb("gp3").spec("schedulerName: tidb-scheduler").spec(changes), None)
    };
    assert_eq!(verdict("abc", "tikv: {replicas: 7}"), Fits);
    assert_eq!(verdict("abc", "pd: {replicas: 4}"), Stuck);
    assert_eq!(verdict("abc", "pd: {replicas: 5}"), Fits);
    assert_eq!(verdict("ab", "{pd: {replicas: 1}, tikv: {replicas: 2}}"), Fits);
    assert_eq!(verdict("ab", "{pd: {replicas: 1}, tikv: {replicas: 4}}"), Stuck);
}

#[test]
fn nebula_treats_an_empty_class_differently_for_each_component() {
    let world = World::cloud("abc").edit(
        "StorageClass",
        "gp3",
        "metadata: {annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}",
    );
    world.create(&nebula("")).denied("no-matching-volume", &["spec.storaged.dataVolumeClaims[0]", "1 fault"]);
    let zoned = nebula("gp3").spec("{schedulerName: nebula-scheduler, topologySpreadConstraints: [{topologyKey: ZONE, whenUnsatisfiable: DoNotSchedule}]}");
    assert_eq!(world.and([lease("nebula-scheduler", "12:00")]).verdict(&zoned, None), AtRisk);
}

fn overlay(object: Value, pod: &str) -> Value {
    object.pod(&format!("overlay: {{pod: {{spec: {{{pod}}}}}}}"))
}

fn pinned(object: Value, zones: &str) -> Value {
    let topologies: Vec<_> = zones.chars().map(|zone| json!({"topology": {ZONE: format!("zone-{zone}")}})).collect();
    object.merged(
        &json!({"spec": {"schedulePolicies": [{"type": "EvenlySpread", "evenlySpread": {"topologies": topologies}}]}}),
    )
}

#[test]
fn tidb_v2_meets_the_five_incidents() {
    let (world, group) = (World::cloud("aabc"), tikv_group("gp3"));
    World::before_1_12("gp3")
        .create(&group)
        .denied("wait-without-topology", &["spec.template.spec.volumes[0].storageClassName"]);
    world
        .create(&overlay(group.clone(), &format!("affinity: {EMPTY_TERM}")))
        .denied("no-matching-node", &["overlay.pod.spec.affinity"]);
    let patched = world.create(&overlay(group.clone(), "schedulerName: tidb-scheduler")).clean().object;
    let pod = &patched["spec"]["template"]["spec"]["overlay"]["pod"]["spec"];
    assert_eq!((pod["schedulerName"].as_str(), strength(pod).as_str()), (Some("default-scheduler"), "hard/hard"));
    World::local("abc", &["1951Mi"]).create(&tikv_group("local")).denied("no-matching-volume", &["10Gi"]);
    world.create(&overlay(group, &soft_spread("pingcap.com/group: store"))).denied("soft-spread", &["1, 1 and 1"]);
}

#[test]
fn tidb_v2_names_the_listed_zone_that_cannot_take_its_share() {
    World::cloud("abc").create(&pinned(tikv_group("gp3"), "abc")).clean();
    World::cloud("abb")
        .create(&pinned(tikv_group("gp3"), "abc"))
        .denied("no-matching-node", &["topologies[2].topology", "zone-c"]);
    World::cloud("abb")
        .create(&pinned(tikv_group("gp3"), "abc").spec("replicas: 2"))
        .warned("no-matching-node", &["a later replica", "zone-c"]);
    let soft = soft_spread("pingcap.com/group: store");
    World::cloud("aabbcc").create(&overlay(pinned(tikv_group("gp3"), "abc"), &soft).spec("replicas: 6")).clean();
    World::local("ab", &["20Gi"])
        .and([node("n2", "zone-c")])
        .create(&pinned(tikv_group("local"), "abc"))
        .denied("no-matching-volume", &["zone-c"]);
    let large = pinned(tikv_group("gp3"), "abc").spec("replicas: 5").pod("resources: {cpu: 9}");
    World::cloud("aabccc").create(&large).denied("unschedulable", &["zone-b"]);
    World::cloud("aabbc").create(&large).admitted();
    // The pin wins over the overlay's selector.
    World::cloud("abc").create(&overlay(pinned(tikv_group("gp3"), "abc"), "nodeSelector: {ZONE: nowhere}")).admitted();
}

/// An instance with a random name, its pod on `node` and its claim in that node's zone.
fn instance(world: World, node: usize, labels: &Value, instance_label: &str, claim_labels: &Value) -> World {
    let (name, zone) =
        (format!("x7k{node}q"), world.objects[node]["metadata"]["labels"][ZONE].as_str().unwrap().to_owned());
    let labels = labels.clone().merged(&json!({instance_label: name}));
    let [claim, volume] = bound(&format!("disk-{name}"), "gp3", "10Gi", (ZONE, &zone));
    world.and([
        pod(&name, &format!("n{node}"), labels.clone()),
        claim.merged(&json!({"metadata": {"labels": labels.merged(claim_labels)}})),
        volume,
    ])
}

#[test]
fn tidb_v2_finds_its_instances_by_label() {
    let (world, stored) = (v2_instances("abc", "tikv", 0..3), World::cloud("abc").create(&tikv_group("gp3")).object);
    world
        .update(&stored, &tikv_group("gp3").pod("resources: {cpu: 16}"))
        .warned("rolling-restart", &["3 running pods"]);
    world.update(&stored, &tikv_group("gp3").spec("replicas: 4")).denied("unschedulable", &["3 of 4"]);
    world.update(&stored, &tikv_group("gp3").spec("replicas: 0")).denied("data-loss", &[]);
    world
        .update(&stored, &overlay(tikv_group("gp3"), "nodeSelector: {ZONE: zone-a}"))
        .denied("stranded-volume", &["2 replicas"]);
}

#[test]
fn cloudnative_pg_meets_the_five_incidents() {
    let (world, cluster) = (World::cloud("aabc"), postgres("gp3"));
    World::before_1_12("gp3").create(&cluster).denied("wait-without-topology", &["spec.storage.storageClass"]);
    world
        .create(&cluster.clone().spec(&format!("affinity: {EMPTY_TERM}")))
        .denied("no-matching-node", &["spec.affinity.nodeAffinity"]);
    world.create(&cluster.clone().spec("schedulerName: gone")).warned("dead-scheduler", &["gone"]);
    let more = "{walStorage: {size: 1Gi, storageClass: local}, tablespaces: [{name: a, storage: {pvcTemplate: {storageClassName: local, resources: {requests: {storage: 1Gi}}}}}]}";
    World::local("abcd", &["20Gi", "20Gi"])
        .create(&postgres("local").spec(more))
        .denied("no-matching-volume", &["needs 9 volumes"]);
    assert_eq!(strength(&world.create(&cluster).clean().object["spec"]), "hard/hard");
    world.create(&cluster.spec(&soft_spread("cnpg.io/cluster: pg"))).denied("soft-spread", &[]);
}

#[test]
fn cloudnative_pg_has_its_own_anti_affinity() {
    let typed = |kind: &str| postgres("gp3").spec(&format!("affinity: {{podAntiAffinityType: {kind}}}"));
    World::cloud("ab")
        .create(&typed("required"))
        .denied("unschedulable", &["spec.affinity.podAntiAffinityType", "2 of 3"]);
    World::cloud("ab").create(&typed("required").spec("affinity: {enablePodAntiAffinity: false}")).admitted();
    assert_eq!(strength(&World::cloud("ab").create(&postgres("gp3")).admitted().object["spec"]), "none/hard");

    // Its defaulting may come before ours or after.
    let world = World::cloud("abc");
    let after = world.create(&postgres("gp3")).object.spec("affinity: {podAntiAffinityType: preferred}");
    assert_eq!(world.create(&typed("preferred")).object["spec"], after["spec"]);
    assert_eq!(world.update(&after, &typed("preferred")).object["spec"], after["spec"]);
    let owned = typed("preferred")
        .with("metadata: {managedFields: [{fieldsV1: {'f:spec': {'f:affinity': {'f:podAntiAffinityType': {}}}}}]}");
    assert_eq!(strength(&world.create(&owned).object["spec"]), "none/hard");
}

#[test]
fn cloudnative_pg_finds_its_instances_by_label() {
    let labels = json!({"cnpg.io/cluster": "pg", "cnpg.io/podRole": "instance"});
    let world = (0..3).fold(World::cloud("abc"), |world, node| {
        instance(world, node, &labels, "cnpg.io/instanceName", &json!({"cnpg.io/pvcRole": "PG_DATA"}))
    });
    let old = postgres("gp3").spec("affinity: {podAntiAffinityType: required}");
    world
        .update(&old, &old.clone().spec("resources: {requests: {cpu: 16}}"))
        .warned("rolling-restart", &["3 running pods"]);
    world.update(&old, &old.clone().spec("storage: {size: 20Gi}")).denied("impossible-resize", &["spec.storage.size"]);
    for edit in [
        "spec: {storage: {size: 20Gi, resizeInUseVolumes: false}}",
        "{metadata: {annotations: {cnpg.io/validation: disabled}}, spec: {storage: {size: 5Gi}}}",
    ] {
        world.update(&old, &old.clone().with(edit)).warned("impossible-resize", &["spec.storage.size"]);
    }
    let wal = |class: &str| old.clone().spec(&format!("walStorage: {{size: 1Gi, storageClass: {class}}}"));
    world.update(&old, &wal("gp3")).admitted();
    let quota = namespaced("v1", "ResourceQuota", "q").spec("hard: {persistentvolumeclaims: 4}");
    World::new(world.objects.clone())
        .and([quota])
        .update(&old, &wal("gp3"))
        .denied("unschedulable", &["ResourceQuota q"]);
    world.update(&old, &wal("gp4")).denied("missing-storage-class", &["spec.walStorage"]);
    world.update(&old, &old.clone().spec("instances: 4")).denied("unschedulable", &["3 of 4"]);
}

fn v2_instances(zones: &str, component: &str, nodes: impl IntoIterator<Item = usize>) -> World {
    let labels =
        json!({"pingcap.com/cluster": "demo", "pingcap.com/component": component, "pingcap.com/group": "store"});
    let volume = json!({"pingcap.com/volume-name": "data"});
    nodes
        .into_iter()
        .fold(World::cloud(zones), |world, node| instance(world, node, &labels, "pingcap.com/instance", &volume))
}

#[test]
fn a_tidb_v2_scale_in_takes_from_unlisted_and_full_zones_first() {
    let pool = "affinity: {nodeAffinity: {REQUIRED: {nodeSelectorTerms: [{matchExpressions: [{key: ZONE, operator: NotIn, values: [zone-d]}]}]}}}";
    for zones in ["dabc", "abcd"] {
        let old = pinned(tikv_group("gp3"), "abcd").spec("replicas: 4");
        v2_instances(zones, "tikv", 0..4).update(&old, &overlay(pinned(tikv_group("gp3"), "abc"), pool)).admitted();
    }
    let three = pinned(tikv_group("gp3"), "abc");
    let answer = v2_instances("aabbcc", "tikv", 0..6).update(&three.clone().spec("replicas: 6"), &three);
    answer.without("fragile-quorum");
}

#[test]
fn tidb_v2_replaces_the_stateless_instances_that_it_restarts() {
    let old = tikv_group("gp3").with("kind: TiDBGroup").spec("replicas: 1");
    let world = v2_instances("ab", "tidb", [0]);
    world.update(&old, &overlay(old.clone(), "nodeSelector: {ZONE: zone-b}")).admitted();
    let upgraded = |object: Value| object.pod("version: v9.0.0");
    world
        .update(&pinned(old.clone(), "a"), &upgraded(pinned(old.clone(), "c")))
        .denied("no-matching-node", &["zone-c"]);
    let apart = overlay(old, APART).to_string().replace(r#""app":"kv""#, r#""pingcap.com/group":"store""#);
    let apart: Value = serde_json::from_str(&apart).unwrap();
    assert_eq!(world.verdict(&upgraded(apart.clone()), Some(&apart)), Fits);
    v2_instances("a", "tidb", [0])
        .update(&apart, &upgraded(apart.clone()))
        .warned("unschedulable", &["before it stops an old one"]);
}

#[test]
fn a_tidb_cluster_that_replaces_volumes_may_move_and_needs_a_spare_node() {
    let old = tidb("gp3").spec("enablePVCReplace: true");
    let tikv = |zones| strength(&World::cloud(zones).create(&old).admitted().object["spec"]["tikv"]);
    assert_eq!([tikv("abc"), tikv("aabc")], ["soft/hard", "hard/hard"]);

    let world = World::cloud("ab").and([class("other", "example.com/x")]).running_tidb("tikv", &[0, 0, 0]);
    let moved =
        |class: &str| old.clone().spec(&format!("tikv: {{storageClassName: {class}, nodeSelector: {{ZONE: zone-b}}}}"));
    world.update(&old, &moved("other")).admitted();
    world.update(&old, &moved("gp3")).denied("stranded-volume", &[]);
    world.update(&old, &old.clone().spec("tikv: {storageClassName: gp4}")).denied("missing-storage-class", &[]);
}

#[test]
fn a_fault_in_what_a_patch_carried_down_is_named_where_it_was_written() {
    let answer = World::cloud("abc").create(&nebula("gp3").spec(&format!("affinity: {EMPTY_TERM}")));
    answer.denied("no-matching-node", &["spec.affinity.nodeAffinity", "1 fault"]);
}

#[test]
fn a_soft_spread_passes_where_anti_affinity_decides_the_split() {
    let cluster = postgres("gp3").spec(&soft_spread("cnpg.io/cluster: pg"));
    World::cloud("abc").create(&cluster.spec("affinity: {podAntiAffinityType: required, topologyKey: ZONE}")).clean();
}

#[test]
fn no_denial_rests_on_which_replica_a_scale_in_removes() {
    let new = tikv_group("gp3").spec("replicas: 2").pod("resources: {cpu: 9}");
    for name in ["n0", "n1", "n2"] {
        for change in ["status: {allocatable: {cpu: 4}}", "spec: {taints: [{key: other, effect: NoSchedule}]}"] {
            v2_instances("abc", "tikv", 0..3).edit("Node", name, change).update(&tikv_group("gp3"), &new).admitted();
        }
    }
}

#[test]
fn volumes_that_a_replacement_releases_may_serve_another_component() {
    let old = tidb("local").spec("{enablePVCReplace: true, pd: {replicas: 1}}");
    let running = |world: World, ordinal: usize| {
        let (name, node) = (format!("demo-tikv-{ordinal}"), format!("n{ordinal}"));
        world.and([pod(&name, &node, json!({}))]).and(bound(&format!("tikv-{name}"), "local", "10Gi", (HOST, &node)))
    };
    let world = (0..3).fold(World::local("abc", &["100Gi"]), running);
    assert_eq!(world.verdict(&old.clone().spec("tikv: {requests: {storage: 100Gi}}"), Some(&old)), AtRisk);
}
