//! The command line, as a process.

use std::process::{Command, Stdio};

use serde_json::json;

use crate::admit::*;
use crate::desk::{Desk, findings};
use crate::support::objects::*;
use crate::support::process::run;

fn too_large() -> String {
    example_text("tidb.yaml").replace("100Gi", "500Gi")
}

#[test]
fn check_points_at_the_line() {
    let desk = Desk::new();
    desk.write("db.yaml", &too_large());
    let line = too_large().lines().position(|line| line.contains("500Gi")).unwrap() + 1;
    let text = desk.run("check db.yaml --cluster cluster.yaml", "");
    assert_eq!(text.code, 1);
    for expected in [
        "denied[no-matching-volume]",
        &format!("--> db.yaml:{line}:38"),
        " ^^^^^^^^^^^^^^ spec.tikv",
        "fix: add 3 more volumes",
    ] {
        assert!(text.stdout.contains(expected), "{expected}: {}", text.stdout);
    }
    let finding = &desk.run("check db.yaml --cluster cluster.yaml -o json", "").json()["findings"][0];
    assert_eq!(
        (&finding["file"], &finding["line"], &finding["severity"]),
        (&json!("db.yaml"), &json!(line), &json!("deny"))
    );
    let result = &desk.run("check db.yaml --cluster cluster.yaml -o sarif", "").json()["runs"][0]["results"][0];
    assert_eq!(
        (&result["ruleId"], &result["locations"][0]["physicalLocation"]["region"]["startLine"]),
        (&json!("no-matching-volume"), &json!(line))
    );
    assert!(
        desk.run("check db.yaml --cluster cluster.yaml -o github", "")
            .stdout
            .starts_with(&format!("::error file=db.yaml,line={line},"))
    );
}

#[test]
fn check_without_a_cluster_says_what_it_left_out() {
    let outcome = Desk::new().run("check -", &too_large()).ok();
    assert!(outcome.stdout.contains("were not checked"), "{outcome:?}");
    assert_eq!(Desk::new().run("check -", &example_text("incidents/2-empty-term.yaml")).code, 1);
}

#[test]
fn the_input_is_part_of_the_cluster_and_what_exists_is_updated() {
    let desk = Desk::of(&World::cloud("abc"));
    assert_eq!(desk.check(&tidb("fast").to_string()).code, 1);
    desk.check(&list(&[tidb("fast"), class("fast", "ebs.csi.aws.com")])).ok();
    let stored = Desk::of(&World::cloud("abc").and([tidb("fast")]));
    assert_eq!(stored.check(&tidb("fast").to_string()).ok().json()["patches"], json!([]));
    assert_eq!(stored.check(&tidb("fast").spec("tikv: {replicas: 4}").to_string()).code, 1);
    desk.run("check - --cluster cluster.yaml --as system:kube-controller-manager", &tidb("fast").to_string()).ok();
}

#[test]
fn the_groups_of_one_database_are_forecast_together() {
    let desk = Desk::of(&World::local("abcd", &["20Gi"]));
    let pd = tikv_group("local")
        .with("{kind: PDGroup, metadata: {name: pd}}")
        .pod("volumes: [{name: data, storage: 1Gi, storageClassName: local}]");
    desk.check(&list(&[pd.clone().spec("cluster: {name: other}"), tikv_group("local")])).ok();
    for order in [[pd.clone(), tikv_group("local")], [tikv_group("local"), pd]] {
        assert_eq!(
            findings(&desk.check(&list(&order)).json()).iter().filter(|finding| finding.starts_with("deny")).count(),
            1
        );
        assert_eq!(desk.run("plan - --cluster cluster.yaml -o json", &list(&order)).json()["verdict"], "stuck");
    }
}

#[test]
fn files_as_people_save_them_give_the_same_result() {
    let (desk, clean) = (Desk::new(), too_large());
    let object = documents(&clean).remove(0);
    let anchored = clean.replace(
        "  pd:\n    replicas: 3\n    storageClassName: local-storage",
        "  pd:\n    <<: &disk {replicas: 3, storageClassName: local-storage}",
    );
    let variants = [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        format!("---\n# nothing\n---\n{clean}\n---\n...\n"),
        format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: other}}\ndata: {{replicas: x}}\n---\n{clean}"),
        anchored.replace("    replicas: 3 # one for each zone\n    storageClassName: local-storage", "    <<: *disk"),
        clean.replace("  tikv:\n", "  tikv:\n    requests: {storage: 1Gi}\n    nodeSelector:\n"),
        clean.replace("500Gi", "536870912000"),
        list(std::slice::from_ref(&object)),
        format!("{}\n{object:#}", namespaced("v1", "Service", "other")).replace("  ", "\t"),
    ];
    let messages = |text: &str| {
        desk.check(text).json()["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|finding| finding["message"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(messages(&clean).len(), 1);
    for variant in variants {
        assert_eq!(messages(&variant), messages(&clean), "{variant}");
    }
    for cluster in [
        format!("\u{feff}{}", example_text("cluster.yaml").replace('\n', "\r\n")),
        example("cluster.yaml").iter().map(|object| format!("{object:#}\n")).collect(),
    ] {
        desk.write("cluster.yaml", &cluster);
        assert_eq!(findings(&desk.check(&clean).json()), ["deny no-matching-volume"]);
    }
}

#[test]
fn a_broken_file_is_named_and_the_others_are_checked() {
    let desk = Desk::new();
    let bomb: String =
        (0..30).map(|level| format!("a{}: &a{0} [*a{level}, *a{level}, *a{level}, *a{level}]\n", level + 1)).collect();
    for (name, text) in [
        ("in/a.yaml", "kind: Pod\nspec: [\n".to_owned()),
        ("in/b.yml", too_large().replace("500Gi", "500GB")),
        ("in/c/bomb.yaml", format!("a0: &a0 [x]\n{bomb}")),
        ("in/c/deep.json", "[".repeat(100_000)),
        ("in/d.yaml", too_large()),
        ("in/values.yaml", "replicas: 3".to_owned()),
        ("in/.hidden/e.yaml", "[".to_owned()),
    ] {
        desk.write(name, &text);
    }
    let outcome = desk.run("check in missing.yaml --cluster cluster.yaml -o json", "");
    assert_eq!(
        (outcome.code, findings(&outcome.json()), outcome.stderr.lines().count()),
        (2, vec!["deny no-matching-volume".to_owned()], 5),
        "{outcome:?}"
    );
    for cause in [
        "in/a.yaml:2",
        "in/b.yml:20: TidbCluster orders: spec.tikv.requests.storage: expected a quantity",
        "aliases expand",
        "deep.json:1",
        "missing.yaml",
    ] {
        assert!(outcome.stderr.contains(cause), "{cause}: {}", outcome.stderr);
    }
    assert!(desk.run("check in/values.yaml", "").stderr.contains("apiVersion and kind"));
    desk.write("settings.yaml", "rules:\n  soft-spred: warn\n");
    assert!(
        desk.run("check in/d.yaml --settings settings.yaml", "")
            .stderr
            .contains("settings.yaml:2: rules.soft-spred: no such rule")
    );
}

#[test]
fn ten_thousand_documents_are_checked() {
    let text: String = (0..10_000)
        .map(|index| format!("---\n{}\n", claim(&format!("c{index}"), "gp3", if index == 9_999 { "5" } else { "5Gi" })))
        .collect();
    let report = Desk::new().check(&text).json();
    assert_eq!((&report["objects"], &report["findings"][0]["line"]), (&json!(10_000), &json!(20_000)));
}

#[test]
fn plan_draws_zones_losses_and_failover() {
    let desk = Desk::new();
    let plan = Desk::of(&World::cloud("aabbc"))
        .run("plan - --cluster cluster.yaml -o json", &tidb("gp3").to_string())
        .ok()
        .json();
    let database = &plan["databases"][0];
    assert_eq!(
        (&plan["verdict"], &database["components"][1]["failover"]),
        (&json!("fits"), &json!({"wanted": 3, "fit": 2}))
    );
    assert!(database["zones"].as_array().unwrap().iter().all(|zone| zone["lossStops"] == json!([])));
    let text = desk.run("plan - --cluster cluster.yaml", &example_text("tidb.yaml")).stdout;
    assert!(text.contains("┌─ zone-c") && text.contains("any one node") && !text.contains('\u{1b}'), "{text}");

    let two_zones =
        Desk::of(&World::cloud("aab")).run("plan - --cluster cluster.yaml -o json", &tidb("gp3").to_string()).json();
    assert_eq!(two_zones["databases"][0]["zones"][0]["lossStops"], json!(["pd", "tikv"]));
    let large = Desk::of(&World::cloud(&"abcde".repeat(100)))
        .run("plan - --cluster cluster.yaml", &tidb("gp3").spec("tikv: {replicas: 200}").to_string())
        .ok()
        .stdout;
    assert!(
        large.lines().count() < 60 && large.lines().all(|line| line.starts_with('[') || line.chars().count() <= 100),
        "{large}"
    );
}

#[test]
fn plan_without_a_node_says_whether_it_can_be_drained() {
    let stored = World::cloud("aabc").create(&tidb("gp3")).object;
    let desk =
        Desk::of(&World::cloud("aabc").running_tidb("pd", &[0, 2, 3]).running_tidb("tikv", &[0, 2, 3]).and([stored]));
    desk.run("plan --cluster cluster.yaml --without n0", "").ok();
    let stuck = desk.run("plan --cluster cluster.yaml --without zone-c", "");
    assert!(
        stuck.code == 1 && stuck.stdout.contains("[stranded-volume]") && stuck.stdout.contains("tikv-demo-tikv-2"),
        "{stuck:?}"
    );
    assert!(desk.run("plan --cluster cluster.yaml --without zone-x", "").stderr.contains("no such node or zone"));
}

#[test]
fn audit_goes_by_where_the_pods_are() {
    let world = World::cloud("aabc")
        .running_tidb("pd", &[0, 2, 3])
        .running_tidb("tikv", &[0, 1, 2])
        .and([tidb("gp3"), statefulset("ignored", 3).pod("nodeSelector: {a: b}")]);
    let report = Desk::of(&world).run("audit --cluster cluster.yaml -o json", "").ok().json();
    assert_eq!(findings(&report), ["warn fragile-quorum", "warn uneven-spread"]);
    assert!(report.to_string().contains("2 of 3 tikv replicas run in zone zone-a"));
    assert_eq!(Desk::of(&world).run("audit --cluster cluster.yaml -n other -o json", "").json()["objects"], 0);
}

#[test]
fn a_snapshot_keeps_the_verdicts_and_drops_the_rest() {
    let secrets = "containers: [{name: main, command: [hunter2], args: [hunter2], env: [{name: P, value: hunter2}], resources: {requests: {cpu: 15}}}]";
    let stored = World::cloud("abc")
        .create(&tidb("gp3").spec("pd: {config: \"password = 'hunter2'\\n[replication]\\nmax-replicas = 5\"}"))
        .object;
    let world = World::cloud("abc").running_tidb("tikv", &[0, 1, 2]).and([
        stored,
        pod("app", "n0", json!({}))
            .spec(secrets)
            .annotated("kubectl.kubernetes.io/last-applied-configuration", "hunter2"),
        statefulset("kv", 1).pod(secrets).database(),
        class("ceph", "rbd.csi.ceph.com").with("parameters: {userKey: hunter2}"),
        namespaced("v1", "Secret", "s").with("stringData: {password: hunter2}"),
        autoscaler().with("{metadata: {name: app}, data: {password: hunter2}}"),
    ]);
    let desk = Desk::of(&world);
    let snapshot = desk.run("snapshot --cluster cluster.yaml", "").ok().stdout;
    assert!(!snapshot.contains("hunter2"), "{snapshot}");
    desk.write("snapshot.json", &snapshot);
    let edit = tidb("gp3").spec("tikv: {requests: {cpu: 2}}").to_string();
    for command in ["audit", "check -", "plan -"] {
        let [full, reduced] = ["cluster.yaml", "snapshot.json"]
            .map(|file| desk.run(&format!("{command} --cluster {file} -o json"), &edit).json());
        assert!(full == reduced && full.to_string().contains("\"rule\""), "{command}: {full:#}\n{reduced:#}");
    }
}

#[test]
fn habits() {
    let desk = Desk::new();
    let styled = |name: &str| {
        run(desk.command("check -").env("CLICOLOR_FORCE", "1").env(name, "1"), &too_large()).stdout.contains('\u{1b}')
    };
    assert!(styled("UNRELATED") && !styled("NO_COLOR"));
    assert!(desk.run("completions zsh", "").ok().stdout.contains("--without"));
    assert!(desk.run("explain soft-spread", "").ok().stdout.contains("ScheduleAnyway"));
    assert_eq!(
        [desk.run("explain soft", "").code, desk.run("check", "").code, desk.run("plan -", &too_large()).code],
        [2; 3]
    );
    let plugin = run(Command::new(env!("CARGO_BIN_EXE_kubectl-plimsoll")).args(["check", "--help"]), "").ok().stdout;
    assert!(plugin.contains("Usage: kubectl plimsoll check") && plugin.contains("Examples:"), "{plugin}");

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let closed = desk.command("explain --all").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(closed.status.success() && closed.stderr.is_empty());

    let hostile = tidb("a\u{1b}[2J\n::warning::x").to_string();
    for format in ["text", "github"] {
        let shown = desk.run(&format!("check - --cluster cluster.yaml -o {format}"), &hostile).stdout;
        assert!(
            shown.contains("missing-storage-class") && !shown.contains('\u{1b}') && !shown.contains("\n::warning::"),
            "{shown}"
        );
    }
}

#[test]
fn what_a_failed_snapshot_leaves_is_no_cluster() {
    let desk = Desk::new();
    for cut in ["", "{\"apiVersion\":\"v1\",\"kind\":\"List\",\"items\":[\n"] {
        desk.write("cluster.yaml", cut);
        let outcome = desk.check(&example_text("tidb.yaml"));
        assert!(outcome.code == 2 && outcome.stderr.contains("cluster.yaml"), "{outcome:?}");
    }
}
