//! Server CPU per review over TLS, on a snapshot of a varied cluster.

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::generate::*;
use crate::measure::{cpu_time, peak_mib};
use crate::support::objects::{claim, review};
use crate::support::setting;
use crate::support::webhook::Webhook;

const CONNECTIONS: usize = 8;
const LOAD: Duration = Duration::from_secs(2);

/// A name, the path, the object, and words that the answer must hold.
type Row = (&'static str, &'static str, Value, &'static str);

pub fn run() {
    let (file, nodes) = (tempfile::NamedTempFile::new().expect("a file"), setting("PLIMSOLL_NODES", 5000) as usize);
    Varied { nodes, realistic_pods: false }.write(file.path()).expect("the snapshot");
    let webhook = Webhook::start(&["--cluster", &file.path().to_string_lossy()]);
    let allowed = "\"allowed\":true";
    let rows: [Row; 8] = [
        ("TidbCluster, 12 replicas", "/validate", small_database(), allowed),
        ("claim", "/validate", claim("data", "gp3", "10Gi"), allowed),
        ("the same TidbCluster", "/mutate", small_database(), allowed),
        ("TidbCluster that gets every patch", "/mutate", bare_database(), "a hard spread"),
        ("500 TiKV", "/validate", wide_database(), allowed),
        ("stuck on memory", "/validate", stuck_database(), "[unschedulable]"),
        ("stuck on volumes", "/validate", volumeless_database(), "[no-matching-volume]"),
        ("24 TiKV under 8 hard constraints", "/validate", constrained_database(), allowed),
    ];
    let mut first = None;
    for (name, path, object, expected) in rows {
        let body = review(&object, None).to_string();
        let (_, answer) = webhook.connect().post(path, &body).expect("an answer");
        assert!(answer.contains(expected) && !answer.contains("at-risk"), "{name}: {answer}");
        let cost = cpu_per_review(&webhook, path, &body).as_secs_f64() * 1e6;
        println!("{name:<36}{path:<11}{cost:>7.0} µs {:>6.1}x", cost / *first.get_or_insert(cost));
    }
    println!("{nodes} nodes, {} pods: peak {} MiB", nodes * PODS_PER_NODE, peak_mib(&webhook));
}

fn cpu_per_review(webhook: &Webhook, path: &str, body: &str) -> Duration {
    let (before, end) = (cpu_time(webhook).expect("CPU time"), Instant::now() + LOAD);
    let load = || {
        let mut client = webhook.connect();
        std::iter::from_fn(|| (Instant::now() < end).then(|| client.post(path, body).expect("an answer"))).count()
            as u32
    };
    let reviews: u32 = std::thread::scope(|scope| {
        [(); CONNECTIONS].map(|()| scope.spawn(load)).map(|thread| thread.join().expect("a count")).iter().sum()
    });
    (cpu_time(webhook).expect("CPU time") - before) / reviews
}
