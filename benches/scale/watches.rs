//! Memory through a list and a relist, and latency under churn, with pods of 10 KiB.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::feed::{CHURNS, Feed};
use crate::generate::{PODS_PER_NODE, Varied, small_database};
use crate::measure::{peak_mib, percentile, timed};
use crate::support::objects::{Edit, object, review};
use crate::support::plane::{Plane, collection, request};
use crate::support::setting;
use crate::support::webhook::Webhook;

const REVIEWS: usize = 2500;
const ROUNDS: usize = 4;

fn cluster() -> Varied {
    Varied { nodes: setting("PLIMSOLL_NODES", 5000) as usize, realistic_pods: true }
}

/// Listing a large cluster can take longer than the tests' helpers wait.
fn wait(mut holds: impl FnMut() -> bool) {
    while !holds() {
        std::thread::sleep(Duration::from_millis(200));
    }
}

fn start(kubeconfig: &str) -> Webhook {
    let mut webhook = Webhook::launch(&["--kubeconfig", kubeconfig]);
    let time = timed(|| {
        wait(|| {
            webhook.process.assert_running();
            webhook.admin("/readyz").0 == 200
        });
    });
    let (_, answer) =
        webhook.connect().post("/validate", &review(&small_database(), None).to_string()).expect("an answer");
    assert!(answer.contains("\"allowed\":true") && !answer.contains("at-risk"), "{answer}");
    println!("{} pods listed in {time:.0?}: peak {} MiB", cluster().nodes * PODS_PER_NODE, peak_mib(&webhook));
    webhook
}

fn await_relist(webhook: &Webhook) {
    wait(|| webhook.metric(&["plimsoll_state_lists_total", "\"pods\""]) >= 2.0);
    println!("after a relist: peak {} MiB", peak_mib(webhook));
}

pub fn under_churn() {
    let (feed, kubeconfig) = Feed::start(cluster()).expect("the feed");
    let file = tempfile::NamedTempFile::new().expect("a file");
    std::fs::write(&file, kubeconfig).expect("the kubeconfig");
    println!("a pod is {} bytes", cluster().pod(0, 0).to_string().len());
    let webhook = start(&file.path().to_string_lossy());
    let (mut client, body) = (webhook.connect(), review(&small_database(), None).to_string());
    // Quiet and busy spells take turns, so that a slow moment of the machine falls on both.
    let mut times = [const { Vec::new() }; 1 + CHURNS.len()];
    for spell in (0..ROUNDS).flat_map(|_| 0..=CHURNS.len()) {
        *feed.churning.lock() = spell.checked_sub(1);
        for _ in 0..REVIEWS {
            std::thread::sleep(Duration::from_micros(700));
            times[spell].push(timed(|| drop(client.post("/validate", &body).expect("an answer"))));
        }
    }
    let [quiet, busy @ ..] = times.map(|times| percentile(times, 99));
    println!("p99 when quiet: {quiet:.0?}");
    for (churn, busy) in CHURNS.iter().zip(busy) {
        println!("while {}: {busy:.0?}, {:.1}x", churn.name, busy.div_duration_f64(quiet));
    }
    *feed.churning.lock() = None;
    feed.expires.store(true, Relaxed);
    await_relist(&webhook);
}

pub fn on_a_real_api_server() {
    let (mut plane, cluster) = (Plane::start(), cluster());
    cluster.infrastructure().for_each(|object| plane.create(&object));
    for namespace in plane.list(&object("v1", "Namespace", "")) {
        plane.create(
            &object("v1", "ServiceAccount", "default")
                .merged(&serde_json::json!({"metadata": {"namespace": namespace["metadata"]["name"]}})),
        );
    }
    std::thread::scope(|scope| {
        for first in 0..4 {
            let mut client = plane.connect().expect("a connection");
            scope.spawn(move || {
                for pod in (first..cluster.nodes * PODS_PER_NODE).step_by(4).map(|index| cluster.pod(index, 0)) {
                    let (status, reply) =
                        request(&mut client, "POST", &collection(&pod), &pod.to_string()).expect("an answer");
                    assert_eq!(status, 201, "{reply}");
                }
            });
        }
    });
    let webhook = start(&plane.kubeconfig());
    // A write that the webhook misses, and then an API server that has no history to resume from.
    webhook.process.signal("STOP");
    plane.create(&object("v1", "Namespace", "missed"));
    plane.stop_api_server();
    webhook.process.signal("CONT");
    plane.start_api_server();
    await_relist(&webhook);
}
