//! Each rule: where it speaks, and the nearest case where it must not.

use serde_json::json;

use crate::admit::*;
use crate::support::objects::*;

#[test]
fn wait_without_topology() {
    let rule = "wait-without-topology";
    let world = World::cloud("abc");
    world.create(&class("shared", "nfs.csi.k8s.io")).denied(rule, &["volumeBindingMode", "Immediate"]);
    world.create(&class("ceph", "rook-ceph.rbd.csi.ceph.com")).denied(rule, &[]);
    world
        .create(&class("ceph", "rook-ceph.rbd.csi.ceph.com").with("parameters: {topologyConstrainedPools: '[]'}"))
        .without(rule);
    for provisioner in [
        "ebs.csi.aws.com",
        "kubernetes.io/gce-pd",
        "driver.longhorn.io",
        "file.csi.azure.com",
        "example.com/x",
        "kubernetes.io/no-provisioner",
    ] {
        world.create(&class("disk", provisioner)).without(rule);
    }
    let keyless = |node: &str| {
        csi_node(node, "san.example.com").spec(&format!("drivers: [{{name: san.example.com, nodeID: {node}}}]"))
    };
    World::cloud("ab")
        .and([keyless("n0"), keyless("n1")])
        .create(&class("san", "san.example.com"))
        .denied(rule, &["2 nodes"]);
    World::cloud("ab").and([keyless("n0")]).create(&class("san", "san.example.com")).without(rule);

    let ancient = World::before_1_12("pd");
    ancient.create(&class("ssd", "kubernetes.io/gce-pd")).denied(rule, &["1.12"]);
    ancient.create(&tidb("pd")).denied(rule, &["spec.tikv.storageClassName"]);
    ancient.create(&local_class()).clean();
}

#[test]
fn immediate_binding() {
    let (rule, at_once) = ("immediate-binding", "volumeBindingMode: null");
    World::cloud("abc")
        .create(&class("path", "rancher.io/local-path").with(at_once))
        .denied(rule, &["makes no volume"]);
    World::cloud("abc")
        .and([class("path", "rancher.io/local-path").with(at_once)])
        .create(&tidb("path"))
        .denied(rule, &[]);
    let zonal = class("gp2", "ebs.csi.aws.com").with(at_once);
    World::cloud("abc").create(&zonal).warned(rule, &["3 zones"]);
    World::cloud("aaa").create(&zonal).clean();
    World::cloud("abc")
        .create(&zonal.clone().with("allowedTopologies: [{matchLabelExpressions: [{key: ZONE, values: [zone-a]}]}]"))
        .clean();
    World::cloud("abc").and([zonal]).create(&tidb("gp2")).warned(rule, &["at-risk"]);
    World::cloud("abc")
        .create(&class("zrs", "disk.csi.azure.com").with(at_once).with("parameters: {skuname: Premium_ZRS}"))
        .without(rule);
}

#[test]
fn several_default_classes() {
    let default =
        |name| class(name, "ebs.csi.aws.com").annotated("storageclass.kubernetes.io/is-default-class", "true");
    let world = World::cloud("a").and([default("old").with("metadata: {creationTimestamp: '2026-01-01T00:00:00Z'}")]);
    world.create(&default("new")).warned("several-default-classes", &["new, old", "the newest, new"]);
    world.update(&default("old"), &default("old")).clean();
}

#[test]
fn missing_storage_class() {
    let rule = "missing-storage-class";
    World::cloud("abc").create(&tidb("gp-3")).denied(rule, &["spec.pd.storageClassName", "did you mean gp3?"]);
    World::cloud("abc").create(&tidb("gp3").spec("tikv: {storageClassName: null}")).denied(rule, &["no default"]);
    World::cloud("abc").create(&claim("data", "gp-3", "1Gi")).warned(rule, &[]);
    World::cloud("a")
        .and([volume("pv", "manual", "5Gi", (HOST, "n0"))])
        .create(&claim("data", "manual", "1Gi").database())
        .clean();
}

#[test]
fn missing_provisioner() {
    let rule = "missing-provisioner";
    let world = World::cloud("abc").and([class("pd", "kubernetes.io/gce-pd")]);
    world.create(&tidb("pd")).denied(rule, &["pd.csi.storage.gke.io", "3 nodes"]);
    world.create(&class("other", "disk.csi.azure.com")).warned(rule, &[]);
    World { version: Some("1.20"), ..world }.create(&tidb("pd")).clean();
    World::new(nodes("abc")).and([class("pd", "kubernetes.io/gce-pd")]).create(&tidb("pd")).clean();
    World::cloud("abc").and([csi_node("n2", "other")]).create(&tidb("gp3")).warned(rule, &["at-risk", "1 of the 3"]);
}

#[test]
fn unsupported_claim() {
    let (rule, world) =
        ("unsupported-claim", World::cloud("abc").and([volume("kept", "archive", "5Gi", (HOST, "n0"))]));
    let shared = claim("data", "gp3", "1Gi").spec("accessModes: [ReadWriteMany]");
    world.create(&shared).denied(rule, &["ReadWriteMany"]);
    world.create(&shared.spec("volumeMode: Block")).clean();
    world.create(&claim("data", "gp3", "1Gi").spec("selector: {matchLabels: {disk: ssd}}")).denied(rule, &["disk=ssd"]);
    world.create(&claim("data", "gp3", "1Gi").spec("volumeName: kept")).denied(rule, &["archive"]);
    world.create(&claim("data", "archive", "9Gi").spec("volumeName: kept")).denied(rule, &["holds 5Gi"]);
    world.create(&claim("data", "archive", "1Gi").spec("volumeName: kept")).clean();
    world.create(&claim("data", "archive", "1Gi").spec("volumeName: soon")).warned(rule, &["no volume soon"]);
    world.create(&with_claim(statefulset("kv", 1), "gp3", "1Gi").pod("nodeName: n0")).denied(rule, &["nodeName"]);

    let taken = world.edit("PersistentVolume", "kept", "spec: {claimRef: {namespace: payroll, name: salaries}}");
    let denial = taken
        .create(&claim("data", "archive", "1Gi").spec("volumeName: kept").database())
        .denied(rule, &["another claim"])
        .denial
        .unwrap();
    assert!(!denial.contains("payroll") && !denial.contains("salaries"));
}

#[test]
fn implausible_size() {
    let rule = "implausible-size";
    World::new(Vec::new()).create(&claim("data", "gp3", "500m")).denied(rule, &["500Mi"]);
    World::cloud("abc").create(&tidb("gp3").spec("tikv: {requests: {storage: 5}}")).denied(rule, &["5Gi"]);
    World::cloud("abc").create(&claim("data", "gp3", "10737418240")).clean();
    World::new(nodes("a"))
        .and([class("block", "block.csi.vultr.com")])
        .create(&claim("data", "block", "1Gi"))
        .warned(rule, &["10G"]);
}

#[test]
fn impossible_resize() {
    let rule = "impossible-resize";
    let sized = |size: &str| unpatched(tidb("gp3").spec(&format!("tikv: {{requests: {{storage: {size}}}}}")));
    let world = World::cloud("abc").running_tidb("tikv", &[0, 1, 2]);
    world.update(&sized("10Gi"), &sized("5Gi")).denied(rule, &["cannot shrink"]);
    world.update(&sized("10Gi"), &sized("20Gi")).denied(rule, &["allowVolumeExpansion"]);
    world.update(&sized("20Gi"), &sized("30Gi")).denied(rule, &[]);
    world.update(&sized("20Gi"), &sized("20Gi").spec("tikv: {replicas: 5}")).warned(rule, &[]);
    world.update(&sized("20Gi"), &sized("10240Mi")).without(rule);
    world.update(&sized("10Gi"), &sized("5Gi").spec("enablePVCReplace: true")).without(rule);
    let world = world
        .and([class("gp3", "ebs.csi.aws.com").with("allowVolumeExpansion: true"), class("io2", "ebs.csi.aws.com")]);
    world.update(&sized("10Gi"), &sized("20Gi")).without(rule);
    world.update(&sized("10Gi"), &sized("10Gi").spec("tikv: {storageClassName: io2}")).warned(rule, &["only new ones"]);
}

#[test]
fn dead_scheduler() {
    let (rule, database) = ("dead-scheduler", unpatched(tidb("gp3").spec("schedulerName: tidb-scheduler")));
    World::cloud("abc").create(&database).denied(rule, &["spec.schedulerName", "no Lease"]);
    World::cloud("abc").and([lease("tidb-scheduler", "11:55")]).create(&database).denied(rule, &["5 minutes ago"]);
    World::cloud("abc").and([lease("tidb-scheduler-prod", "11:56")]).create(&database).without(rule);
    World::cloud("abc").create(&tidb("gp3").spec("schedulerName: stork")).warned(rule, &["stork"]);
    World::local("abc", &["20Gi", "20Gi"])
        .create(&unpatched(tidb("local").spec("schedulerName: tidb-scheduler")))
        .without(rule);
}

#[test]
fn no_matching_node() {
    let rule = "no-matching-node";
    let world = World::cloud("abc").edit("Node", "n0", "metadata: {labels: {pool: database}}");
    world
        .create(&tidb("gp3").spec("pd: {nodeSelector: {pool: databse}}"))
        .denied(rule, &["spec.pd.nodeSelector", "its values are database"]);
    world
        .create(&tidb("gp3").spec("nodeSelector: {pol: database}"))
        .denied(rule, &["spec.nodeSelector", "pool=database", "likewise"]);
    world.create(&tidb("gp3").spec("pd: {nodeSelector: {}}")).clean();
    let contradiction = "{nodeSelector: {pool: a}, affinity: {nodeAffinity: {REQUIRED: {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [b]}]}]}}}}";
    World::new(Vec::new()).create(&statefulset("kv", 1).pod(contradiction)).denied(rule, &["can ever match"]);
    world
        .and([autoscaler()])
        .create(&tidb("gp3").spec(&format!("pd: {{affinity: {EMPTY_TERM}}}")))
        .denied(rule, &["spec.pd.affinity"]);
    let tainted =
        World::cloud("a").edit("Node", "n0", "spec: {taints: [{key: dedicated, value: db, effect: NoSchedule}]}");
    tainted.create(&kv(1)).denied(rule, &["dedicated=db:NoSchedule"]);
    tainted.create(&kv(1).pod("tolerations: [{key: dedicated, operator: Exists}]")).clean();
}

#[test]
fn no_matching_volume() {
    let rule = "no-matching-volume";
    World::local("abcd", &["1951Mi"])
        .create(&tidb("local"))
        .denied(rule, &["spec.tikv.requests.storage", "add 3 more volumes of 10Gi", "1951Mi"]);
    World::local("abcd", &["20Gi"])
        .and([autoscaler()])
        .create(&tidb("local"))
        .denied(rule, &["needs 6 volumes", "add 2 more"]);
    World::local("a", &["20Gi", "20Gi"])
        .and([node("n1", "b")])
        .create(&with_claim(kv(2), "local", "1Gi").pod(APART))
        .denied(rule, &["anti-affinity"]);
    World::local("a", &["20Gi"]).create(&claim("data", "local", "21Gi").database()).denied(rule, &["20Gi"]);
    World::local("a", &["20Gi"])
        .edit("PersistentVolume", "pv-0-0", "status: {phase: Pending}")
        .create(&claim("data", "local", "20Gi").database())
        .clean();
}

#[test]
fn stranded_volume() {
    let (old, rule) = (unpatched(tidb("gp3")), "stranded-volume");
    let world = World::cloud("abc").running_tidb("tikv", &[0, 1, 2]).and([autoscaler()]);
    world
        .update(&old, &old.clone().spec("tikv: {nodeSelector: {ZONE: zone-a}}"))
        .denied(rule, &["spec.tikv.nodeSelector", "2 replicas", "zone-b"]);
    let left_over = |place| {
        World::cloud("ab").and(bound("data-kv-0", "gp3", "10Gi", place)).and([autoscaler()]).create(&with_claim(
            kv(1),
            "gp3",
            "10Gi",
        ))
    };
    left_over((HOST, "gone")).denied(rule, &["data-kv-0", "no node is left"]);
    left_over((ZONE, "zone-z")).warned(rule, &["autoscaler"]);
}

#[test]
fn unschedulable_gives_the_smallest_change() {
    let rule = "unschedulable";
    let pool = |world: World, node| world.edit("Node", node, "metadata: {labels: {pool: db}}");
    let world = pool(pool(World::cloud("abc"), "n0"), "n1");
    world
        .create(&kv(3).pod(APART).pod("nodeSelector: {pool: db}"))
        .denied(rule, &["2 of 3 kv replicas fit", "add 1 more node with pool=db"]);
    world.create(&kv(1).pod(&asking("requests: {memory: 96Gi}"))).denied(rule, &["Insufficient memory", "64Gi free"]);
    let small = World::cloud("abc").edit("Node", "n2", "status: {allocatable: {cpu: 2}}");
    small
        .create(&kv(12).pod(&asking("requests: {cpu: 1}")).pod(&spread("DoNotSchedule", "")))
        .denied(rule, &["8 of 12", "2 more replicas in zone-c"]);
}

#[test]
fn soft_spread() {
    let (rule, soft) =
        ("soft-spread", "topologySpreadConstraints: [{topologyKey: ZONE, whenUnsatisfiable: ScheduleAnyway}]");
    let graph = nebula("gp3").spec(soft).spec("graphd: {replicas: 28, resources: {requests: {cpu: 1}}}");
    World::cloud("abcab")
        .create(&graph)
        .denied(rule, &["spec.topologySpreadConstraints[0].whenUnsatisfiable", "10, 9 and 9"]);
    World::cloud("abcab")
        .edit("Node", "n2", "status: {allocatable: {cpu: 2}}")
        .create(&graph)
        .warned(rule, &["Pending", "zone-c"]);
    World::cloud("aaa").create(&graph).without(rule);
    World::cloud("abc").create(&kv(1).pod(&spread("ScheduleAnyway", ""))).clean();
}

#[test]
fn data_loss() {
    let erasing = |replicas| {
        with_claim(kv(replicas), "gp3", "10Gi").spec("persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}")
    };
    let (rule, world) = ("data-loss", World::cloud("abc").running("kv", "data", json!({"app": "kv"}), &[0, 1, 2]));
    world.update(&erasing(3), &erasing(0)).denied(rule, &["all 3 volumes", "whenScaled"]);
    world.update(&erasing(3), &erasing(2)).warned(rule, &["1 volume"]);
    world.update(&erasing(3), &with_claim(kv(0), "gp3", "10Gi")).clean();
    world.create(&tidb("gp3").spec("pvReclaimPolicy: Delete")).warned(rule, &["spec.pvReclaimPolicy"]);
    world
        .edit("PersistentVolume", "pv-data-kv-0", "spec: {persistentVolumeReclaimPolicy: Retain}")
        .update(&erasing(3), &erasing(0))
        .warned(rule, &["2 volumes"]);

    let (world, old) =
        (World::cloud("abc").running_tidb("tikv", &[0, 1, 2]), tidb("gp3").spec("enablePVReclaim: true"));
    world.update(&old, &old.clone().spec("tikv: {replicas: 0}")).denied(rule, &["enablePVReclaim"]);
    world.update(&old, &old.clone().spec("suspendAction: {suspendStatefulSet: true}")).clean();
}

#[test]
fn rolling_restart() {
    let (rule, old) = ("rolling-restart", unpatched(tidb("gp3")));
    let world = World::cloud("abc").running_tidb("tikv", &[0, 1, 2]);
    world
        .update(&old, &old.clone().spec("tikv: {requests: {cpu: 1}}"))
        .warned(rule, &["spec.tikv.requests", "3 running pods"]);
    world.update(&old, &old.clone().spec("tikv: {maxFailoverCount: 3, tolerations: [], affinity: {}}")).without(rule);
    let pending = World::cloud("abc").and((0..3).map(|ordinal| pod(&format!("demo-pd-{ordinal}"), "", json!({}))));
    pending
        .update(&old.clone().spec("pd: {nodeSelector: {pool: none}}"), &old)
        .warned(rule, &["will not apply", "force-upgrade"]);
}

#[test]
fn too_few_stores() {
    let stores = |replicas: u32| tidb("gp3").spec(&format!("tikv: {{replicas: {replicas}}}"));
    World::cloud("abc").update(&stores(3), &stores(2)).warned("too-few-stores", &["3 copies"]);
    World::cloud("abc")
        .update(&stores(5), &stores(4).spec("pd: {config: {replication: {max-replicas: 5}}}"))
        .warned("too-few-stores", &["5 copies"]);
    World::cloud("abc")
        .update(&stores(3), &stores(2).spec("pd: {config: 'replication.max-replicas = 1'}"))
        .without("too-few-stores");
}

#[test]
fn fragile_quorum() {
    let rule = "fragile-quorum";
    World::cloud("abcd").create(&tidb("gp3").spec("pd: {replicas: 4}")).warned(rule, &["quorum of 4"]);
    World::cloud("abc").create(&kv(3)).warned(rule, &["one node"]);
    World::cloud("aabc").create(&kv(3).pod(APART)).warned(rule, &["2 of 3", "one zone"]);
    World::cloud("abc").create(&kv(3).pod(APART)).clean();
    World::cloud("aab").create(&kv(3).pod(APART)).clean();
}

#[test]
fn ineffective_spread() {
    let (rule, world) = ("ineffective-spread", World::cloud("abc"));
    let under_helm = tidb("gp3")
        .labelled("app.kubernetes.io/instance", "release")
        .spec("tikv: {topologySpreadConstraints: [{topologyKey: ZONE}]}");
    world.create(&under_helm).warned(rule, &["instance=demo", "release"]);
    let from_web = statefulset("kv", 2).pod(&APART.replace("app: kv", "app: web"));
    world.create(&from_web).warned(rule, &["app=web"]);
    world.and([pod("web", "n0", json!({"app": "web"}))]).create(&from_web).clean();
}

#[test]
fn outage_blocks_restart() {
    let (rule, world) = ("outage-blocks-restart", World::cloud("abcabc"));
    world.create(&kv(6).pod(&spread("DoNotSchedule", ""))).warned(rule, &["nodeTaintsPolicy: Honor"]);
    world
        .create(&kv(6).pod(&spread("DoNotSchedule", "nodeTaintsPolicy: Honor, minDomains: 3")))
        .warned(rule, &["minDomains"]);
    world.create(&kv(6).pod(&spread("DoNotSchedule", "nodeTaintsPolicy: Honor"))).without(rule);
    world.create(&kv(3).pod(&spread("DoNotSchedule", ""))).without(rule);
}

#[test]
fn zone_mismatch() {
    let (rule, world) = ("zone-mismatch", World::cloud("abc"));
    world
        .create(&nebula("gp3").spec("metad: {config: {zone_list: 'zone-a,zone-b,zone-x'}}"))
        .warned(rule, &["zone-x", "zone-c"]);
    world.create(&nebula("gp3").spec("metad: {config: {zone_list: 'zone-a, zone-b, zone-c'}}")).clean();
    world.create(&tidb("gp3").spec("pd: {config: null}")).warned(rule, &["location-labels"]);
    world.create(&tidb("gp3")).clean();
}
