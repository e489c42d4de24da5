//! The shipped manifests, with the server running as their service account and with their arguments.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::{Value, json};

use super::service::Service;
use crate::admit::{World, kv};
use crate::support::objects::*;
use crate::support::plane::{Plane, address, collection, request};
use crate::support::process::{free_port, program, run};
use crate::support::webhook::{Webhook, always_admitted, always_denied, configurations, dry_run, wait_until_called};
use crate::support::{eventually, path, until};

fn ours(api_version: &str, kind: &str, name: &str) -> Value {
    object(api_version, kind, name).with("metadata: {namespace: plimsoll-system}")
}

struct Install {
    service: Service,
    arguments: Vec<String>,
}

impl Install {
    fn with_kustomize(plane: &Plane, failure_policy: &str) -> Self {
        plane.kubectl(&format!("apply -k {}", path("manifests")), "").ok();
        Self::finish(plane, failure_policy)
    }

    /// Moves the Service to a port that needs no privilege, and does what a kubelet would.
    fn finish(plane: &Plane, failure_policy: &str) -> Self {
        let (port, service) = (free_port(), ours("v1", "Service", "plimsoll"));
        plane.patch(&service, &json!({"spec": {"ports": [{"name": "webhook", "port": port}]}}));
        edit_webhooks(plane, &json!({"failurePolicy": failure_policy, "clientConfig": {"service": {"port": port}}}));
        let token = plane.kubectl("create token plimsoll -n plimsoll-system", "").ok().stdout;
        let settings = plane.write(
            "settings.yaml",
            plane.get(&ours("v1", "ConfigMap", "plimsoll"))["data"]["settings.yaml"].as_str().unwrap(),
        );
        let deployment = plane.get(&ours("apps/v1", "Deployment", "plimsoll"));
        let shipped = deployment["spec"]["template"]["spec"]["containers"][0]["args"]
            .as_array()
            .unwrap()
            .iter()
            .map(|argument| argument.as_str().unwrap());
        let shipped = shipped.filter(|argument| !argument.contains("listen=") && !argument.contains("audit-interval"));
        let access =
            format!("--kubeconfig={}", plane.kubeconfig_for("service-account", token.trim(), "plimsoll-system"));
        let arguments = shipped
            .map(|argument| argument.replace("/etc/plimsoll/settings.yaml", &settings))
            .chain([access])
            .collect();
        Self { service: Service::listen(plane.get(&service)["spec"]["clusterIP"].as_str().unwrap(), port), arguments }
    }

    /// Starts them all at once, and routes to them when they are ready.
    fn replicas<const N: usize>(&self, plane: &Plane, more: &[&str]) -> [Webhook; N] {
        let arguments: Vec<_> = self.arguments.iter().map(String::as_str).chain(more.iter().copied()).collect();
        let mut replicas = [(); N].map(|()| Webhook::spawn(tempfile::tempdir().unwrap(), &arguments));
        replicas.iter_mut().for_each(Webhook::wait_until_ready);
        self.service.route_to(&replicas.each_ref().map(|replica| replica.port));
        wait_until_called(plane);
        replicas
    }
}

fn edit_webhooks(plane: &Plane, changes: &Value) {
    for configuration in configurations() {
        until("the edit", || {
            let mut stored = plane.get(&configuration);
            stored["webhooks"]
                .as_array_mut()
                .unwrap()
                .iter_mut()
                .for_each(|webhook| json_patch::merge(webhook, changes));
            plane.call("PUT", &address(&stored), Some(&stored)).0 == 200
        });
    }
}

fn secret(plane: &Plane, key: &str) -> Value {
    plane.get(&ours("v1", "Secret", "plimsoll-tls"))["data"][key].clone()
}

fn bundles(plane: &Plane) -> BTreeSet<String> {
    let webhooks = configurations()
        .into_iter()
        .flat_map(|configuration| plane.get(&configuration)["webhooks"].as_array().unwrap().clone());
    webhooks.map(|webhook| webhook["clientConfig"]["caBundle"].to_string()).collect()
}

/// Runs `events` under a steady stream of writes through both hooks, none of which may fail.
fn under_load(plane: &Plane, events: impl FnOnce()) {
    let is_done = AtomicBool::new(false);
    let write = |mut client, object: Value| {
        let mut calls = 0;
        while !is_done.load(Relaxed) {
            let (status, reply) =
                request(&mut client, "POST", &format!("{}?dryRun=All", collection(&object)), &object.to_string())
                    .unwrap();
            assert_eq!(status, 201, "after {calls} calls: {reply}");
            calls += 1;
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        calls
    };
    std::thread::scope(|scope| {
        let objects = [statefulset("kv", 3).database(), always_admitted()];
        let streams = objects
            .map(|object| (plane.connect().unwrap(), object))
            .map(|(client, object)| scope.spawn(|| write(client, object)));
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(events));
        is_done.store(true, Relaxed);
        let calls: u32 = streams.map(|stream| stream.join().unwrap()).iter().sum();
        println!("{calls} writes, none failed");
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    });
}

#[test]
fn no_call_fails_through_rotations_and_the_replacement_of_a_replica() {
    let plane = Plane::start();
    plane.create_all(&World::cloud("abc").objects);
    let install = Install::with_kustomize(&plane, "Fail");
    let lifetimes = ["--ca-lifetime=36s", "--cert-lifetime=18s", "--shutdown-delay=3s"];
    let [mut first, second] = install.replicas(&plane, &lifetimes);
    assert_eq!(bundles(&plane), BTreeSet::from([secret(&plane, "ca.crt").to_string()]));
    assert_eq!(first.metric(&["certificate=\"ca\""]), second.metric(&["certificate=\"ca\""]));

    under_load(&plane, || {
        let mut seen = ["tls.crt", "ca.key", "ca.crt"].map(|key| (key, BTreeSet::new()));
        // Three bundles: the first CA, both, and the second alone.
        until("a whole rotation of the CA", || {
            for (key, values) in &mut seen {
                values.insert(secret(&plane, key).to_string());
            }
            seen[0].1.len() >= 3 && seen[1].1.len() >= 2 && seen[2].1.len() >= 3
        });
        let ca = secret(&plane, "ca.crt");
        plane.delete(&ours("v1", "Secret", "plimsoll-tls"));
        assert_eq!(eventually("the Secret", || Some(secret(&plane, "ca.crt")).filter(Value::is_string)), ca);

        let [third] = install.replicas(&plane, &lifetimes);
        install.service.route_to(&[first.port, second.port, third.port]);
        first.process.signal("TERM");
        until("the replica to turn unready", || first.admin("/readyz").0 == 503);
        install.service.route_to(&[second.port, third.port]);
        assert!(first.process.child.wait().unwrap().success());
        let served = || second.metric(&["plimsoll_reviews_total"]) + third.metric(&["plimsoll_reviews_total"]);
        let before = served();
        until("further calls", || served() > before + 100.0);
        install.service.route_to(&[second.port]);
        third.process.signal("TERM");
        let mut third = third;
        assert!(third.process.child.wait().unwrap().success());
    });

    edit_webhooks(&plane, &yaml("clientConfig: {caBundle: null}"));
    until("caBundle to be repaired", || !bundles(&plane).contains("null"));
    assert!(!second.process.log().contains("\"WARN\""), "{}", second.process.log());
}

#[test]
fn it_recovers_from_an_api_server_restart_and_softens_what_it_cannot_see() {
    let mut plane = Plane::start();
    plane.create_all(&[nodes("ab"), vec![local_class()]].concat());
    let install = Install::with_kustomize(&plane, "Fail");
    let [webhook] = install.replicas(&plane, &[]);
    let known = || webhook.metric(&["plimsoll_state_known"]);
    let (all, on) = (known(), |node: &str| kv(1).pod(&format!("nodeSelector: {{HOST: {node}}}")));

    // It misses these changes, and the restarted API server has no history from which to resume.
    webhook.process.signal("STOP");
    plane.stop_api_server();
    plane.start_api_server();
    plane.create(&node("new", "zone-a"));
    plane.delete(&node("n1", ""));
    plane.stop_api_server();
    webhook.process.signal("CONT");
    until("the outage to show", || known() < all);
    plane.start_api_server();
    until("a relist", || {
        let (status, reply) = dry_run(&plane, &on("new"));
        assert_eq!(status, 201, "{reply}");
        known() == all && webhook.metric(&["plimsoll_state_lists_total", "\"nodes\""]) >= 2.0
    });
    assert_eq!([dry_run(&plane, &on("new")).0, dry_run(&plane, &on("n1")).0], [201, 403]);

    let (role, lacking) =
        (object("rbac.authorization.k8s.io/v1", "ClusterRole", "plimsoll"), claim("data", "local", "1Gi").database());
    assert_eq!(dry_run(&plane, &lacking).0, 403);
    let rules = plane.get(&role)["rules"].to_string().replace("\"persistentvolumes\",", "");
    plane.patch(&role, &json!({"rules": serde_json::from_str::<Value>(&rules).unwrap()}));
    until("the denial to soften", || {
        plane
            .apply(std::slice::from_ref(&lacking), "--dry-run=server")
            .stderr
            .contains("no current view of persistentvolumes")
    });
    let [restarted] = install.replicas(&plane, &[]);
    assert!(restarted.admin("/metrics").1.contains("\nplimsoll_state_known{resource=\"persistentvolumes\"} 0\n"));
    assert!(restarted.process.log().contains("persistentvolumes is forbidden"));
}

#[test]
fn helm_installs_it_and_its_death_stops_nothing() {
    let plane = Plane::scheduling();
    plane.create_all(
        &World::cloud("aa")
            .objects
            .into_iter()
            .map(|object| object.labelled("kubernetes.io/os", "linux"))
            .collect::<Vec<_>>(),
    );
    plane.kubectl(&format!("apply -f {}", path("manifests/namespace.yaml")), "").ok();
    let helm = |action| {
        let mut command = Command::new(program("helm"));
        command
            .env("KUBECONFIG", plane.kubeconfig())
            .env("HELM_CACHE_HOME", plane.file("helm"))
            .env("KUBECACHEDIR", plane.file("cache"));
        run(command.args([action, "plimsoll", &path("manifests/chart"), "--namespace=plimsoll-system"]), "").ok()
    };
    helm("install");
    helm("upgrade");
    // The namespace enforces the restricted profile, so that pods exist at all shows that they meet it.
    until("two replicas on two nodes", || {
        plane
            .list(&ours("v1", "Pod", ""))
            .iter()
            .filter_map(|pod| pod["spec"]["nodeName"].as_str())
            .collect::<BTreeSet<_>>()
            .len()
            == 2
    });

    let install = Install::finish(&plane, "Ignore");
    let [webhook] = install.replicas(&plane, &[]);
    let calls = || webhook.metric(&["plimsoll_reviews_total", "PersistentVolumeClaim"]);
    let before = calls();
    plane.create(&with_claim(statefulset("kv", 2), "gp3", "1Gi"));
    assert!(super::settles(&plane, "kv", 2));
    assert_eq!(dry_run(&plane, &always_denied().with("metadata: {namespace: kube-system}")).0, 201);
    assert_eq!(calls(), before, "the controllers' writes and the system's namespaces reach the webhook");

    webhook.process.signal("STOP");
    assert_eq!(dry_run(&plane, &always_denied()).0, 201);
    drop(webhook);
    plane.apply(&[always_denied(), kv(1).with("metadata: {name: other}").pod("nodeSelector: {pool: none}")], "").ok();
}

#[test]
fn one_replica_audits_and_writes_each_event_once() {
    let plane = Plane::start();
    plane.add_crds(&["TidbCluster"]);
    plane.create_all(&World::cloud("abc").objects);
    let install = Install::with_kustomize(&plane, "Fail");
    let mut replicas = Vec::from(install.replicas::<2>(&plane, &["--audit-interval=1s"]));
    plane.apply(&[tidb("gp3")], "").ok();
    plane.delete(&node("n2", ""));

    let fault = ["plimsoll_audit_findings", "name=\"demo\"", "rule=\"unschedulable\"", "severity=\"deny\""];
    let leader = eventually("the finding", || replicas.iter().position(|replica| replica.metric(&fault) > 0.0));
    let events = || {
        plane
            .list(&namespaced("v1", "Event", ""))
            .into_iter()
            .filter(|event| event["reason"] == "Unschedulable")
            .collect::<Vec<_>>()
    };
    until("its events", || events().len() == 2);
    assert!(replicas[1 - leader].admin("/metrics").1.contains("\nplimsoll_audit_timestamp_seconds 0\n"));
    assert_eq!(events()[0]["involvedObject"]["uid"], plane.get(&tidb("gp3"))["metadata"]["uid"]);

    replicas.remove(leader);
    let audited_at = || replicas[0].metric(&["plimsoll_audit_timestamp_seconds"]);
    let first = eventually("the other replica to take over", || Some(audited_at()).filter(|&time| time > 0.0));
    until("a further audit", || audited_at() > first);
    assert_eq!(events().len(), 2);
    plane.create(&node("n2", "zone-c"));
    until("the finding to end", || replicas[0].metric(&fault) == 0.0);
}
