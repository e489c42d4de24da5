//! `plimsoll fix`, and editing text in place.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::admit::{doc, soft_spread};
use crate::desk::{Desk, findings};
use crate::support::objects::*;

#[track_caller]
fn assert_edit(before: &str, changes: &str, after: &str) {
    let target = documents(before).remove(0).with(changes);
    assert_eq!(plimsoll::manifest::edit(before, &[Some(&doc(&target))]).unwrap(), after);
}

#[test]
fn an_edit_follows_the_style_around_it() {
    assert_edit(
        "a:\n    b: 1 # one\n\n# next\nc: 2\n",
        "a: {d: [x]}",
        "a:\n    b: 1 # one\n    d:\n    - x\n\n# next\nc: 2\n",
    );
    assert_edit("a: 'x' # note\nb: x", "{a: u, b: 'on'}", "a: \"u\" # note\nb: \"on\"");
    assert_edit("a: {} # empty\nb:\nc: 1\n", "{a: {x: 1}, b: {z: 1}}", "a: # empty\n  x: 1\nb:\n  z: 1\nc: 1\n");
    assert_edit("a: {b: 1}\nl: [1]\n", "{a: {c: {d: e}}, l: [1, 2]}", "a: {b: 1, c: {d: e}}\nl: [1, 2]\n");
    assert_edit(
        "l:\n  - a: 1\n    b: |\n      text\nm: 1\n",
        "l: [{a: 1, b: \"text\\n\", c: 2}, {a: 3}]",
        "l:\n  - a: 1\n    b: |\n      text\n    c: 2\n  - a: 3\nm: 1\n",
    );
    assert_edit("\u{feff}a: 1\r\nb: 2", "c: {d: 3}", "\u{feff}a: 1\r\nb: 2\r\nc:\r\n  d: 3");
    assert_edit("{\n  \"a\": 1\n}\n", "b: {c: d}", "{\n  \"a\": 1,\n  \"b\": {\n    \"c\": \"d\"\n  }\n}\n");
    assert_edit("a: 1\nb:\n  x: 1\nb:\n  z: 2\n", "b: {w: 3}", "a: 1\nb:\n  x: 1\nb:\n  z: 2\n  w: 3\n");
}

#[test]
fn an_edit_of_a_shared_value_stays_where_it_is_meant() {
    assert_edit("a: &s\n  k: 1\nb: *s\n", "b: {m: 2}", "a: &s\n  k: 1\nb:\n  k: 1\n  m: 2\n");
    assert_edit("a: &s\n  k: 1\nb: *s\n", "a: {m: 2}", "a: &s\n  k: 1\n  m: 2\nb:\n  k: 1\n");
    assert_edit(
        "a: &s\n  k: 1\nb:\n  <<: *s\n",
        "{a: {m: 2}, b: {k: 3}}",
        "a: &s\n  k: 1\n  m: 2\nb:\n  <<: *s\n  k: 3\n  m: null\n",
    );
}

#[test]
fn fix_adds_lines_and_leaves_nothing_for_check() {
    let desk = Desk::new();
    let files = ["tidb.yaml", "incidents/1-waiting-class.yaml", "incidents/5-soft-spread.yaml"];
    let original = files
        .map(example_text)
        .join("---\n")
        .replace("  version: v8.5.2\n", "  schedulerName: tidb-scheduler # from 2019\n");
    desk.write("real/db.yaml", &original);
    std::fs::set_permissions(desk.0.path().join("real/db.yaml"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("real/db.yaml", desk.0.path().join("db.yaml")).unwrap();

    let diff = desk.run("fix db.yaml --cluster cluster.yaml", "").ok().stdout;
    let removed: Vec<_> = diff
        .lines()
        .filter(|line| line.starts_with('-') && !line.starts_with("---"))
        .map(|line| line[1..].trim())
        .collect();
    assert_eq!(
        removed,
        [
            "schedulerName: tidb-scheduler # from 2019",
            "volumeBindingMode: WaitForFirstConsumer",
            "whenUnsatisfiable: ScheduleAnyway"
        ]
    );
    assert_eq!(desk.read("db.yaml"), original);

    desk.run("fix db.yaml --cluster cluster.yaml --write", "").ok();
    let (fixed, file) = (desk.read("real/db.yaml"), desk.0.path().join("db.yaml"));
    assert!(
        fixed.contains("default-scheduler # from 2019")
            && file.is_symlink()
            && file.metadata().unwrap().permissions().mode() & 0o777 == 0o640
    );
    let report = desk.check(&fixed).ok().json();
    assert_eq!(
        (findings(&report), &report["patches"]),
        (vec!["warn missing-provisioner".to_owned(), "warn outage-blocks-restart".to_owned()], &json!([]))
    );
    assert_eq!(desk.run("fix - --cluster cluster.yaml --write", &fixed).ok().stdout, fixed);
}

#[test]
fn fix_says_what_it_cannot_mend() {
    let outcome = Desk::new().run("fix - --cluster cluster.yaml", &example_text("incidents/2-empty-term.yaml"));
    assert!(outcome.code == 1 && outcome.stderr.contains("still denied: [no-matching-node]"), "{outcome:?}");
}

#[test]
fn comments_and_blank_lines_stay_with_what_they_belong_to() {
    assert_edit("a:\n  b: 1\n  # c: 2\n\n# end\n", "d: 3", "a:\n  b: 1\n  # c: 2\nd: 3\n\n# end\n");
    assert_edit("a: {\n  # keep\n  }\n", "a: {b: 1}", "a:\n  # keep\n  b: 1\n");
    assert_edit("a:\n  b: |+\n    x\n\nc: 1\n", "a: {d: 1}", "a:\n  b: |+\n    x\n\n  d: 1\nc: 1\n");
    assert_edit("a:\n  b: |\n    x\n      \nc: 1\n", "a: {d: 1}", "a:\n  b: |\n    x\n      \n  d: 1\nc: 1\n");
}

#[test]
fn without_nodes_fix_adds_no_patch_that_would_keep_out_a_stronger_one() {
    let manifest = example_text("tidb.yaml");
    assert_eq!(Desk::new().run("fix - --write", &manifest).ok().stdout, manifest);
}

#[test]
fn a_manifest_with_managed_fields_is_fixed_like_one_without() {
    let owners = "metadata:\n  managedFields:\n  - manager: kubectl\n    fieldsV1: {'f:spec': {}}\n";
    let fixed = |manifest: &str| Desk::new().run("fix - --cluster cluster.yaml --write", manifest).ok().stdout;
    let plain = example_text("tidb.yaml");
    assert_ne!(fixed(&plain), plain);
    assert_eq!(fixed(&plain.replacen("metadata:\n", owners, 1)), fixed(&plain).replacen("metadata:\n", owners, 1));
}

#[test]
fn a_repair_does_not_make_fix_overrule_the_users_anti_affinity() {
    let manifest =
        postgres("gp3").spec("affinity: {podAntiAffinityType: preferred}").spec(&soft_spread("cnpg.io/cluster: pg"));
    let fixed = Desk::new().run("fix - --cluster cluster.yaml --write", &manifest.to_string()).ok().json();
    assert_eq!(fixed["spec"]["topologySpreadConstraints"][0]["whenUnsatisfiable"], "DoNotSchedule");
    assert_eq!(fixed["spec"]["affinity"], manifest["spec"]["affinity"]);
}
