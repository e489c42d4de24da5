//! The scheduler's and the API server's semantics that the random models do not cover.

use plimsoll::forecast::Verdict::{self, AtRisk, Fits, Stuck};
use serde_json::{Value, json};

use crate::admit::*;
use crate::support::objects::*;

fn on_one_node(pod: &str) -> Verdict {
    World::cloud("a").edit("Node", "n0", "metadata: {labels: {generation: '5'}}").verdict(&kv(1).pod(pod), None)
}

#[test]
fn every_node_affinity_operator() {
    let term =
        |term: &str| on_one_node(&format!("affinity: {{nodeAffinity: {{REQUIRED: {{nodeSelectorTerms: [{term}]}}}}}}"));
    for (expression, verdict) in [
        ("key: generation, operator: Gt, values: ['4']", Fits),
        ("key: generation, operator: Gt, values: ['5']", Stuck),
        ("key: generation, operator: Lt, values: ['10']", Fits),
        ("key: ZONE, operator: Lt, values: ['10']", Stuck),
        ("key: absent, operator: NotIn, values: [x]", Fits),
        ("key: absent, operator: Exists", Stuck),
        ("key: generation, operator: DoesNotExist", Stuck),
    ] {
        assert_eq!(term(&format!("{{matchExpressions: [{{{expression}}}]}}")), verdict, "{expression}");
    }
    assert_eq!(term("{}, {matchFields: [{key: metadata.name, operator: In, values: [n0]}]}"), Fits);
    assert_eq!(term("{matchFields: [{key: metadata.name, operator: NotIn, values: [n0]}]}"), Stuck);
}

#[test]
fn requests_are_those_that_the_pod_really_gets() {
    let container =
        |name: &str, cpu: u32, more: &str| format!("{{name: {name}, resources: {{requests: {{cpu: {cpu}}}}}, {more}}}");
    let (sidecar, init, main) =
        (container("side", 4, "restartPolicy: Always"), container("init", 13, ""), container("main", 12, ""));
    assert_eq!(on_one_node(&asking("limits: {cpu: 16001m}")), Stuck);
    assert_eq!(on_one_node(&asking("limits: {cpu: 17}, requests: {cpu: 16, memory: '68719476736'}")), Fits);
    assert_eq!(on_one_node(&asking("requests: {memory: '68719476737'}")), Stuck);
    assert_eq!(on_one_node(&format!("{{initContainers: [{init}, {sidecar}], containers: [{main}]}}")), Fits);
    assert_eq!(on_one_node(&format!("{{initContainers: [{sidecar}, {init}], containers: [{main}]}}")), Stuck);
    assert_eq!(on_one_node("resources: {requests: {cpu: 17}}"), Stuck);
    assert_eq!(on_one_node(&asking("limits: {example.com/gpu: 1}")), Stuck);
}

#[test]
fn finished_and_leaving_pods_hold_nothing() {
    let hog = pod("hog", "n0", json!({})).spec(&asking("requests: {cpu: 16}"));
    let beside = |changes| {
        World::cloud("a").and([hog.clone().with(changes)]).verdict(&kv(1).pod(&asking("requests: {cpu: 1}")), None)
    };
    assert_eq!(beside("status: {phase: Running}"), Stuck);
    assert_eq!(beside("status: {phase: Succeeded}"), Fits);
    assert_eq!(beside("metadata: {deletionTimestamp: '2027-01-01T00:00:00Z'}"), Fits);
}

#[test]
fn preemption_never_gives_a_false_stuck() {
    let priority = |policy: &str| {
        object("scheduling.k8s.io/v1", "PriorityClass", "high")
            .with(&format!("{{value: 10, preemptionPolicy: {policy}}}"))
    };
    let world = |policy, theirs: i32| {
        World::cloud("a").and([
            priority(policy),
            pod("hog", "n0", json!({})).spec(&asking("requests: {cpu: 16}")).spec(&format!("priority: {theirs}")),
        ])
    };
    let asks = |cpu: u32| kv(1).pod(&asking(&format!("requests: {{cpu: {cpu}}}"))).pod("priorityClassName: high");
    world("PreemptLowerPriority", 0).create(&asks(1)).warned("unschedulable", &["at-risk", "preempting"]);
    assert_eq!(world("PreemptLowerPriority", 0).verdict(&asks(17), None), Stuck);
    assert_eq!(world("PreemptLowerPriority", 10).verdict(&asks(1), None), Stuck);
    assert_eq!(world("Never", 0).verdict(&asks(1), None), Stuck);
    assert_eq!(world("Never", -1).verdict(&asks(1).pod("priorityClassName: null"), None), AtRisk);
    world("Never", 0)
        .create(&kv(1).pod("priorityClassName: hihg"))
        .denied("unschedulable", &["no PriorityClass hihg", "use high"]);
}

#[test]
fn anti_affinity_reaches_across_namespaces_in_both_directions() {
    let other = object("v1", "Namespace", "other").labelled("team", "x");
    let web = pod("web", "n0", json!({"app": "web"})).with("metadata: {namespace: other}");
    let term = |app: &str, scope: &str| {
        format!(
            "affinity: {{podAntiAffinity: {{REQUIRED: [{{topologyKey: ZONE, labelSelector: {{matchLabels: {{app: {app}}}}}, {scope}}}]}}}}"
        )
    };
    for (scope, verdict) in [
        ("", Fits),
        ("namespaces: [other]", Stuck),
        ("namespaceSelector: {matchLabels: {team: x}}", Stuck),
        ("namespaceSelector: {matchLabels: {team: z}}", Fits),
    ] {
        assert_eq!(
            World::cloud("aa").and([other.clone(), web.clone()]).verdict(&kv(1).pod(&term("web", scope)), None),
            verdict,
            "{scope}"
        );
    }
    for (scope, verdict) in [("", Fits), ("namespaces: [db]", Stuck), ("namespaceSelector: {}", Stuck)] {
        assert_eq!(
            World::cloud("aa").and([web.clone().spec(&term("kv", scope))]).verdict(&kv(1), None),
            verdict,
            "{scope}"
        );
    }
}

#[test]
fn quotas_and_limit_ranges_refuse_pods() {
    let quota = |text: &str| World::cloud("abc").and([namespaced("v1", "ResourceQuota", "team").with(text)]);
    let database = |replicas| with_claim(kv(replicas), "gp3", "10Gi").pod(&asking("requests: {cpu: 2}"));
    quota("{spec: {hard: {requests.cpu: 8}}, status: {used: {requests.cpu: 3}}}")
        .create(&database(3))
        .denied("unschedulable", &["2 of 3", "raise the quota's requests.cpu to 9"]);
    assert_eq!(
        quota("spec: {hard: {requests.cpu: 6, pods: 3, requests.storage: 30Gi}}").verdict(&database(3), None),
        Fits
    );
    assert_eq!(
        quota("spec: {hard: {gp3.storageclass.storage.k8s.io/persistentvolumeclaims: 2}}").verdict(&database(3), None),
        Stuck
    );
    assert_eq!(quota("spec: {hard: {pods: 1}, scopes: [BestEffort]}").verdict(&database(3), None), Fits);
    quota("spec: {hard: {limits.memory: 1Ti}}")
        .create(&database(1))
        .denied("unschedulable", &["must specify limits.memory"]);
    let full = quota("{spec: {hard: {pods: 3}}, status: {used: {pods: 3}}}").running(
        "kv",
        "data",
        json!({"app": "kv"}),
        &[0, 1, 2],
    );
    assert_eq!(full.verdict(&database(3), Some(&database(3).pod(&asking("")))), Fits);
    assert_eq!(full.verdict(&database(4), Some(&database(3))), Stuck);

    let range = |limits: &str| {
        World::cloud("a").and([namespaced("v1", "LimitRange", "range").spec(&format!("limits: [{{{limits}}}]"))])
    };
    assert_eq!(range("type: Container, defaultRequest: {cpu: 9}").verdict(&kv(2), None), Stuck);
    range("type: Container, default: {cpu: 1}").create(&database(1)).denied("unschedulable", &["above its limit of 1"]);
    range("type: PersistentVolumeClaim, max: {storage: 5Gi}")
        .create(&database(1))
        .denied("unschedulable", &["maximum of 5Gi"]);
}

#[test]
fn prepared_volumes_must_suit_the_claim() {
    let with = |changes: &str| {
        World::local("a", &["20Gi"])
            .edit("PersistentVolume", "pv-0-0", changes)
            .verdict(&with_claim(kv(1), "local", "20Gi"), None)
    };
    assert_eq!(with("spec: {volumeMode: Block}"), Stuck);
    assert_eq!(with("spec: {accessModes: [ReadOnlyMany]}"), Stuck);
    assert_eq!(with("spec: {capacity: {storage: 20G}}"), Stuck);
    assert_eq!(with("spec: {claimRef: {namespace: db, name: data-kv-0}}"), Fits);
    assert_eq!(with("spec: {claimRef: {namespace: db, name: data-kv-0, uid: released}}"), Stuck);
    assert_eq!(with("spec: {claimRef: {namespace: db, name: data-kv-1}}"), Stuck);
}

#[test]
fn immediate_binding_takes_the_smallest_volume_wherever_it_is() {
    let on_first = with_claim(kv(1), "local", "1Gi").pod("nodeSelector: {HOST: n0}");
    let with = |other: &str| {
        World::local("a", &["20Gi"]).and([
            node("n1", "b"),
            volume("other", "local", other, (HOST, "n1")),
            local_class().with("volumeBindingMode: Immediate"),
        ])
    };
    assert_eq!(["30Gi", "20Gi", "10Gi"].map(|other| with(other).verdict(&on_first, None)), [Fits, AtRisk, Stuck]);
}

#[test]
fn provisioning_has_a_place_and_a_capacity() {
    let database = with_claim(kv(2), "gp3", "100Gi").pod(APART);
    let only_a = World::cloud("ab").edit(
        "StorageClass",
        "gp3",
        "allowedTopologies: [{matchLabelExpressions: [{key: ZONE, values: [zone-a]}]}]",
    );
    assert_eq!(only_a.verdict(&database, None), Stuck);
    let reporting = |sizes: &str| {
        let capacity = namespaced("storage.k8s.io/v1", "CSIStorageCapacity", "all")
            .with(&format!("{{storageClassName: gp3, nodeTopology: {{}}, {sizes}}}"));
        World::cloud("ab")
            .and([object("storage.k8s.io/v1", "CSIDriver", "ebs.csi.aws.com").spec("storageCapacity: true"), capacity])
            .verdict(&database, None)
    };
    assert_eq!(
        ["capacity: 1Ti", "capacity: 150Gi", "capacity: 1Ti, maximumVolumeSize: 99Gi"].map(reporting),
        [Fits, AtRisk, Stuck]
    );
}

#[test]
fn a_restart_follows_the_update_strategy() {
    let world = World::cloud("abc").running("kv", "", json!({"app": "kv"}), &[0, 1, 2]);
    let verdict =
        |strategy: &str| world.verdict(&kv(3).pod(&asking("requests: {cpu: 17}")).spec(strategy), Some(&kv(3)));
    assert_eq!(
        ["updateStrategy: {}", "updateStrategy: {type: OnDelete}", "updateStrategy: {rollingUpdate: {partition: 3}}"]
            .map(verdict),
        [Stuck, Fits, Fits]
    );
}

#[test]
fn what_is_not_modelled_is_at_risk() {
    for pod in [
        "runtimeClassName: kata",
        "schedulerName: volcano",
        "schedulingGates: [{name: wait}]",
        "resourceClaims: [{name: gpu, resourceClaimName: gpu}]",
        "volumes: [{name: v, persistentVolumeClaim: {claimName: later}}]",
    ] {
        assert_eq!(on_one_node(pod), AtRisk, "{pod}");
    }
    assert_eq!(on_one_node(&format!("{{schedulerName: volcano, {}}}", asking("requests: {cpu: 17}"))), AtRisk);
    assert_eq!(on_one_node("{schedulerName: volcano, nodeSelector: {pool: none}}"), Stuck);
}

#[test]
fn two_billion_replicas_get_an_answer() {
    let world = World::local("abc", &["20Gi"]);
    let topologies = "schedulePolicies: [{type: EvenlySpread, evenlySpread: {topologies: [{topology: {ZONE: zone-a}}, {topology: {ZONE: zone-b}}]}}]";
    let huge: [Value; 4] = [
        kv(2_000_000_000),
        with_claim(kv(2_000_000_000), "local", "1Gi")
            .pod(&spread("DoNotSchedule", ""))
            .pod(&asking("requests: {memory: 1Ei}")),
        tidb("local").spec("{pd: {replicas: 2147483647}, tikv: {replicas: 2147483647}}"),
        tikv_group("local").spec("replicas: 2000000000").spec(topologies),
    ];
    for object in huge {
        assert_eq!(world.verdict(&object, None), Stuck);
        assert!(world.create(&object).denial.is_some());
    }
}

/// The search cannot try every order here, so these show that the bounds decide alone.
#[test]
fn large_workloads_are_decided() {
    let zones = "abc".repeat(100);
    let both = "topologySpreadConstraints: [{maxSkew: 1, topologyKey: ZONE, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: kv}}}, \
                {maxSkew: 1, topologyKey: HOST, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: kv}}}]";
    let database = |replicas| with_claim(kv(replicas), "gp3", "10Gi").pod(APART).pod(both);
    assert_eq!([300, 301].map(|replicas| World::cloud(&zones).verdict(&database(replicas), None)), [Fits, Stuck]);
    let running = World::cloud(&zones).running("kv", "data", json!({"app": "kv"}), &(0..270).collect::<Vec<_>>());
    let resized = |cpu: u32| {
        running.verdict(&database(270).pod(&asking(&format!("requests: {{cpu: {cpu}}}"))), Some(&database(270)))
    };
    assert_eq!([16, 17].map(resized), [Fits, Stuck]);
    let mut recreated = running;
    recreated.objects.retain(|object| object["kind"] != "Pod");
    assert_eq!(recreated.verdict(&database(270), None), Fits);
}
