use super::{Case, Cure, Report, Rule};
use crate::cluster::{Kind, Kinds};
use crate::forecast::{Flaw, Sourcing};

pub const RULE: Rule = Rule {
    name: "missing-provisioner",
    summary: "A CSI driver that no node runs",
    documentation: r#"
**Denies** a claim whose class is served by a known CSI driver that no CSINode lists. In-tree names such as
`kubernetes.io/aws-ebs` are translated to the driver that does their work. Without any CSINode, nothing is known and
nothing is reported.

**Warns** of such a class itself, and of a driver that only some of a workload's nodes run.

**Fix:** install the driver, or use a class of one that is installed.
"#,
    rests_on: Kinds::of(&[Kind::Node, Kind::Class, Kind::CsiNode, Kind::CsiDriver]),
    check,
};

fn check(case: &Case<'_>, report: &mut Report<'_>) {
    let cluster = case.scene.cluster;
    let absent = |provisioner: &str, driver: &str| {
        let served = if provisioner == driver { String::new() } else { format!(", which serves {provisioner}") };
        format!("none of the {} nodes runs the CSI driver {driver}{served}", cluster.nodes.drivers().csi_nodes)
    };
    if let Some(class) = case.class()
        && let Some(driver) = case.scene.settings.provisioners.driver(class, cluster)
        && Sourcing::is_driver_absent(case.scene, driver)
    {
        report.warn(
            case.field(&["provisioner"]),
            absent(&class.provisioner, driver),
            format!("install {driver} before a claim uses this class"),
        );
    }
    for claim in case.claims() {
        let (Some(class), Some(driver)) = (claim.sourcing.class, claim.sourcing.driver) else { continue };
        if claim.sourcing.flaw == Some(Flaw::NoDriver) {
            let message = format!("class {} gets no volumes: {}", class.name, absent(&class.provisioner, driver));
            let finding = claim.refuse(
                report,
                claim.spec.class.field,
                message,
                format!("install {driver}, or use another class"),
            );
            // An installed driver may run only on a pool that is scaled to zero.
            if cluster.drivers.contains_key(driver) {
                finding.cure = Cure::Nodes;
            }
        } else if let (Some((index, _)), Some(forecast)) = (claim.member.filter(|_| claim.unbound > 0), &case.forecast)
        {
            let nodes = forecast.nodes_of(index);
            if let lacking @ 1.. = claim.sourcing.nodes_without_driver(case.scene, &nodes) {
                let message = format!(
                    "{lacking} of the {} usable nodes do not run {driver}, and the scheduler may pick them",
                    nodes.count_ones(..)
                );
                claim
                    .attribute(report.warn(
                        claim.spec.class.field,
                        message,
                        "run the driver on them, or keep the pods off them",
                    ))
                    .doubtful();
            }
        }
    }
}
