//! What users store must open in every later release. These inputs are frozen: add new ones, never edit them.

use serde_json::json;

use crate::admit::*;
use crate::desk::{Desk, findings};
use crate::support::objects::*;

#[test]
fn a_version_1_patch_record_is_carried() {
    let record = r#"{"version":1,"schedulers":[{"field":["spec","template","spec","schedulerName"],"name":"tidb-scheduler"}],"constraints":[{"component":"kv","patch":"affinity","key":"kubernetes.io/hostname","hard":true,"carried":true},{"component":"kv","patch":"zones","key":"topology.kubernetes.io/zone","hard":true,"honor":true,"carried":true}]}"#;
    let manifest = statefulset("kv", 3).database().pod("schedulerName: tidb-scheduler");
    let stored = manifest
        .clone()
        .annotated("plimsoll.dev/patched", record)
        .pod("schedulerName: default-scheduler")
        .pod(APART)
        .pod(&spread("DoNotSchedule", "nodeTaintsPolicy: Honor"));
    let carried = World::cloud("abc").update(&stored, &manifest).admitted().object;
    assert_eq!(
        (strength(&carried["spec"]["template"]["spec"]).as_str(), &carried["spec"]),
        ("hard/hard", &stored["spec"])
    );
}

#[test]
fn a_version_1_snapshot_is_read_whole() {
    let header = json!({
        "apiVersion": "plimsoll.dev/v1",
        "kind": "Snapshot",
        "kubeVersion": "1.10",
        "takenAt": 1_900_000_000,
        "unknown": ["resourcequotas"],
        "schedulerLacks": {"tidb-scheduler": ["list csinodes.storage.k8s.io"]},
    });
    let desk = Desk::of(&World::cloud("abc").and([header.clone()]));
    let report =
        desk.check(&list(&[class("pd", "kubernetes.io/gce-pd"), kv(1).pod("schedulerName: tidb-scheduler")])).json();
    assert_eq!(findings(&report), ["deny wait-without-topology", "deny dead-scheduler"]);
    assert!(
        report.to_string().contains("may not list csinodes")
            && report["notChecked"].to_string().contains("resourcequotas")
    );
    let later =
        Desk::of(&World::new(vec![header.with("apiVersion: plimsoll.dev/v2")])).run("audit --cluster cluster.yaml", "");
    assert!(later.code == 2 && later.stderr.contains("later release"));
}
