//! Replays the five incidents on a throwaway control plane. Run it with `scripts/demo`.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/support/mod.rs"]
mod support;

use support::objects::example;
use support::plane::Plane;
use support::webhook::Webhook;

const INCIDENTS: [&str; 5] = ["1-waiting-class", "2-empty-term", "3-dead-scheduler", "4-shared-zone", "5-soft-spread"];

fn main() {
    println!("Starting etcd, kube-apiserver and Plimsoll on loopback, with the nodes of examples/cluster.yaml");
    let plane = Plane::start();
    plane.add_crds(&["TidbCluster", "NebulaCluster"]);
    plane.create_all(&[example("cluster.yaml"), example("broken-scheduler.yaml")].concat());
    let _webhook = Webhook::on(&plane);
    for incident in INCIDENTS {
        let file = format!("examples/incidents/{incident}.yaml");
        let manifest = support::read(&file);
        let outcome = plane.kubectl("apply --dry-run=server -f -", &manifest);
        println!("\n{}\n$ kubectl apply --dry-run=server -f {file}", manifest.lines().next().unwrap_or_default());
        print!("{}{}", outcome.stderr.replace("STDIN", &file), outcome.stdout);
    }
}
