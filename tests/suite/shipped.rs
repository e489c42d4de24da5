//! The manifests and the documentation, held to the program.

use std::collections::BTreeSet;
use std::process::Command;

use plimsoll::cluster::Kind;
use serde_json::Value;

use crate::desk::Desk;
use crate::support::objects::documents;
use crate::support::path;
use crate::support::process::{Outcome, program, run};
use crate::support::read;
use crate::support::webhook::configurations;

fn render(values: &str) -> Outcome {
    run(
        Command::new(program("helm")).args([
            "template",
            &path("manifests/chart"),
            "--kube-version=1.34.0",
            "--set",
            values,
        ]),
        "",
    )
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// "group/resource" for each resource in some rules.
fn resources<'r>(rules: impl Iterator<Item = &'r Value>) -> BTreeSet<String> {
    rules
        .flat_map(|rule| {
            strings(&rule["resources"])
                .map(move |resource| format!("{}/{resource}", rule["apiGroups"][0].as_str().unwrap()))
        })
        .collect()
}

#[test]
fn the_plain_manifests_are_the_charts() {
    let folder = tempfile::tempdir().unwrap();
    run(Command::new(path("scripts/render-manifests")).arg(folder.path()), "").ok();
    for file in std::fs::read_dir(&folder).unwrap().map(Result::unwrap) {
        let name = file.file_name().into_string().unwrap();
        assert!(
            std::fs::read_to_string(file.path()).unwrap() == read(&format!("manifests/{name}")),
            "run scripts/render-manifests: {name} differs"
        );
    }
    assert!(read("manifests/server.yaml").contains(&format!("image: plimsoll:{}\n", env!("CARGO_PKG_VERSION"))));
}

#[test]
fn every_adapter_is_registered_and_readable() {
    let name = |endpoint: plimsoll::cluster::Endpoint| format!("{}/{}", endpoint.group(), endpoint.plural);
    let workloads: BTreeSet<_> = plimsoll::workload::adapters().map(|adapter| name(adapter.endpoint)).collect();
    let scales = plimsoll::workload::adapters()
        .filter(|adapter| adapter.scale.is_some())
        .map(|adapter| name(adapter.endpoint) + "/scale");
    let judged = workloads
        .iter()
        .cloned()
        .chain(scales)
        .chain([Kind::Class, Kind::Claim].map(|kind| name(kind.endpoint())))
        .collect();
    let registered = |configuration: &Value| {
        resources(
            configuration["webhooks"].as_array().unwrap().iter().flat_map(|hook| hook["rules"].as_array().unwrap()),
        )
    };
    assert_eq!(configurations().iter().map(registered).collect::<Vec<_>>(), [workloads.clone(), judged]);

    let roles = documents(&read("manifests/rbac.yaml"));
    let rules = || roles.iter().filter_map(|role| role["rules"].as_array()).flatten();
    let granted = |verb| resources(rules().filter(|rule| strings(&rule["verbs"]).any(|own| own == verb)));
    assert_eq!(granted("watch"), Kind::ALL.iter().map(|kind| name(kind.endpoint())).collect());
    assert!(granted("list").is_superset(&workloads));
    assert!(rules().all(|rule| !rule.to_string().contains('*')));
    let is_sensitive = |rule: &&Value| {
        strings(&rule["resources"]).any(|resource| ["secrets", "configmaps"].contains(&resource))
            || strings(&rule["verbs"]).any(|verb| verb == "patch")
    };
    assert!(rules().filter(is_sensitive).all(|rule| strings(&rule["resourceNames"]).count() == 1));
}

#[test]
fn the_charts_options_render() {
    let options = "networkPolicy.enabled=true,monitoring.serviceMonitor=true,monitoring.alertRules=true,monitoring.dashboard=true,\
                   tls.existingSecret=own,tls.certManagerCertificate=own,tls.clientCAConfigMap=ca,audit.enabled=false";
    let text = render(options).ok().stdout;
    let kinds: BTreeSet<_> =
        documents(&text).iter().map(|object| object["kind"].as_str().unwrap().to_owned()).collect();
    assert!(
        ["NetworkPolicy", "ServiceMonitor", "PrometheusRule"].iter().all(|kind| kinds.contains(*kind))
            && text.contains("plimsoll.json")
    );
    assert!(text.contains("--tls-cert=") && !text.contains("secrets") && !text.contains("--audit-lease"));
    let overlay =
        run(Command::new(program("kubectl")).args(["kustomize", &path("certs/cert-manager")]), "").ok().stdout;
    assert!(
        overlay.contains("--tls-cert=")
            && overlay.matches("inject-ca-from").count() == 2
            && !overlay.contains("- secrets")
    );
}

#[test]
fn the_rule_reference_is_the_rules_own() {
    assert!(read("docs/rules.md") == plimsoll::rules::reference(), "run: plimsoll explain --all > docs/rules.md");
}

#[test]
fn the_settings_in_the_docs_are_valid() {
    let page = read("docs/settings.md");
    let samples: Vec<_> = page.split("```yaml\n").skip(1).map(|block| block.split("```").next().unwrap()).collect();
    assert!(!samples.is_empty() && samples.iter().all(|sample| plimsoll::settings::Settings::parse(sample).is_ok()));
}

/// Each `$ plimsoll ...` in the README prints what stands below it; `...` stands for lines left out.
#[test]
fn the_readmes_walk_through_is_true() {
    let readme = read("README.md");
    let sessions =
        readme.split("```console\n").skip(1).flat_map(|block| block.split("```").next().unwrap().split("$ ").skip(1));
    let commands: Vec<_> = sessions.filter_map(|session| session.strip_prefix("plimsoll ")?.split_once('\n')).collect();
    assert!(commands.len() >= 3);
    for (arguments, shown) in commands {
        let printed = run(Desk::new().command(arguments).current_dir(path("")), "").stdout;
        assert!(
            shown.split("...\n").all(|part| printed.contains(part.trim_end())),
            "plimsoll {arguments} prints:\n{printed}"
        );
    }
}

#[test]
fn the_chart_refuses_half_of_a_certificate_setting() {
    for half in ["tls.existingSecret=own", "tls.caBundle=pem", "tls.certManagerCertificate=own"] {
        let outcome = render(half);
        assert!(!outcome.is_ok() && outcome.stderr.contains(" need"), "{half}: {outcome:?}");
    }
}
