use super::{Case, Report, Rule, Severity};
use crate::cluster::{Class, Kind, Kinds};
use crate::forecast::{Flaw, Sourcing};
use crate::settings::Reach;

pub const RULE: Rule = Rule {
    name: "wait-without-topology",
    summary: "A class that waits for a pod although its storage has no topology",
    documentation: r#"
**Denies** a new StorageClass with `volumeBindingMode: WaitForFirstConsumer` when every node reaches its storage. That is
taken from the [provisioner table](settings.md#provisioners), or else from every CSINode listing the driver with no
topology key. There is nothing to wait for, and a claim stays Pending until a scheduled pod uses it.

Before Kubernetes 1.12 it also denies that mode on in-tree provisioners, and the claims of such a class: no volume was
made for a waiting claim, so claim and pod waited for each other (pingcap/tidb-operator#129).

Zonal and local disks need the mode, and keep it. So do drivers that place a volume near its pod, and classes with
`allowedTopologies`.

**Fix:** set `volumeBindingMode: Immediate`.
"#,
    rests_on: Kinds::of(&[Kind::Node, Kind::CsiNode]),
    check,
};

fn check(case: &Case<'_>, report: &mut Report<'_>) {
    for claim in case.claims().filter(|claim| claim.sourcing.flaw == Some(Flaw::TooEarly)) {
        let message = format!(
            "class {} waits for a pod, and before Kubernetes 1.12 no volume is made for such a claim",
            claim.sourcing.class_name
        );
        claim.refuse(report, claim.spec.class.field, message, "use a class with volumeBindingMode: Immediate");
    }
    let Some(class) = case.class().filter(|class| class.waits && class.provisions()) else { return };
    let (field, provisioner) = (case.field(&["volumeBindingMode"]), &class.provisioner);
    let fix = "set volumeBindingMode: Immediate";
    // Once it exists, such a class does serve pods today.
    let severity = Severity::deny_if(!case.is_audit);
    let finding = if Sourcing::is_too_early(case.scene, class) {
        let message = format!(
            "before Kubernetes 1.12, {provisioner} makes no volume for a WaitForFirstConsumer claim: claim and pod wait for each other"
        );
        report.deny(field, message, fix).intrinsic()
    } else {
        match evidence(case, class) {
            Some(Evidence::Table) => {
                let message = format!(
                    "every node reaches the storage of {provisioner}, so WaitForFirstConsumer only keeps claims Pending until a pod is scheduled"
                );
                report.add(severity, field, message, fix).intrinsic()
            }
            Some(Evidence::Nodes(nodes)) => {
                let message = format!(
                    "{provisioner} reports no topology key on any of {nodes} nodes, so WaitForFirstConsumer only keeps claims Pending until a pod is scheduled"
                );
                report.add(severity, field, message, fix).lasting()
            }
            None => return,
        }
    };
    finding.repair = case.old.is_none().then_some("Immediate");
}

enum Evidence {
    Table,
    Nodes(usize),
}

fn evidence(case: &Case<'_>, class: &Class) -> Option<Evidence> {
    let (cluster, provisioners) = (case.scene.cluster, &case.scene.settings.provisioners);
    let reach = provisioners.get(&class.provisioner).reach(class);
    if class.allowed.is_some() || reach.is_some_and(|reach| reach != Reach::Everywhere) {
        return None;
    }
    let drivers = cluster.nodes.drivers();
    let spread = provisioners.driver(class, cluster).and_then(|driver| drivers.by_name.get(driver));
    match (reach, spread) {
        (Some(_), _) => Some(Evidence::Table),
        (None, Some(spread)) if spread.with_topology == 0 && spread.nodes.count_ones(..) == drivers.csi_nodes => {
            Some(Evidence::Nodes(drivers.csi_nodes))
        }
        _ => None,
    }
}
