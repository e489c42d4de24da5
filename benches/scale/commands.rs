//! Each command's wall time, as its input grows tenfold, and `check` beside `conftest test`.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::generate::{Varied, bare_database};
use crate::measure::{percentile, timed};
use crate::support::objects::example_text;
use crate::support::process::program;
use crate::support::{path, plimsoll};

/// The median, in milliseconds.
fn wall_time(program: &Path, folder: &Path, arguments: &str, runs: usize) -> f64 {
    let mut command = Command::new(program);
    command.current_dir(folder).args(arguments.split_whitespace()).stdout(Stdio::null()).stderr(Stdio::null());
    let run = |_| timed(|| assert!(command.status().expect("it starts").success(), "{arguments}"));
    percentile((0..runs).map(run).collect(), 50).as_secs_f64() * 1e3
}

pub fn run() {
    let folder = tempfile::tempdir().expect("a folder");
    let (folder, one) = (folder.path(), path("examples/tidb.yaml"));
    let ours = |arguments: &str, runs| wall_time(&plimsoll(), folder, arguments, runs);
    let (peer, own) = (
        wall_time(
            &program("conftest"),
            folder,
            &format!("test {one} --policy {}", path("benches/scale/stateless.rego")),
            41,
        ),
        ours(&format!("check {one}"), 41),
    );
    println!("one file: conftest test {peer:.1} ms, check {own:.1} ms, {:.0}x", peer / own);

    for nodes in [200, 500, 5000] {
        Varied { nodes, realistic_pods: false }.write(&folder.join(format!("{nodes}.json"))).expect("the snapshot");
    }
    let grows = |name: &str, [small, large]: [f64; 2]| {
        println!("{name:<42}{small:>7.0} ms {large:>7.0} ms {:>6.1}x", large / small)
    };
    std::fs::write(folder.join("db.json"), bare_database().to_string()).expect("the manifest");
    for (command, manifest) in
        [("check", "db.json"), ("plan", "db.json"), ("fix", "db.json"), ("audit", ""), ("snapshot", "")]
    {
        grows(
            &format!("{command}, 500 and 5,000 nodes"),
            [500, 5000].map(|nodes| ours(&format!("{command} {manifest} --cluster {nodes}.json"), 3)),
        );
    }
    let document = example_text("tidb.yaml").replace("local-storage", "gp3").replace("cpu: 8, memory: 32Gi", "cpu: 1");
    for count in [1000, 10_000] {
        let text: String = (0..count)
            .map(|index| format!("---\n{}", document.replace("orders", &format!("orders-{index}"))))
            .collect();
        std::fs::write(folder.join(format!("{count}.yaml")), text).expect("the manifests");
    }
    for command in ["check", "plan", "fix"] {
        grows(
            &format!("{command}, 1,000 and 10,000 documents"),
            [1000, 10_000].map(|count| ours(&format!("{command} {count}.yaml --cluster 200.json"), 3)),
        );
    }
    for command in ["audit", "snapshot"] {
        grows(
            &format!("{command}, 1,000 and 10,000 documents"),
            [1000, 10_000].map(|count| ours(&format!("{command} --cluster {count}.yaml --cluster 200.json"), 3)),
        );
    }
}
