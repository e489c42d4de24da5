use super::{Case, Report, Rule};
use crate::cluster::{Kind, Kinds, NO_PROVISIONER};
use crate::forecast::{Flaw, Sourcing};
use crate::text::counted;

pub const RULE: Rule = Rule {
    name: "immediate-binding",
    summary: "Volumes that are made or bound before the pod has a node",
    documentation: r#"
**Denies** `volumeBindingMode: Immediate` on a class whose provisioner makes nothing until a node is chosen, such as
`rancher.io/local-path`, and the claims of such a class. Existing volumes of the class count as proof that it works.

**Warns** of `Immediate` on zonal or local disks, which can then land where their pod cannot run. It is silent when only
one zone or node is possible. `Immediate` is the default when the field is left out.

**Fix:** use a class with `volumeBindingMode: WaitForFirstConsumer`. The mode of an existing class cannot be edited:
delete the class and create it again, which leaves its volumes alone.
"#,
    rests_on: Kinds::of(&[Kind::Node, Kind::Class, Kind::Volume]),
    check,
};

fn check(case: &Case<'_>, report: &mut Report<'_>) {
    let use_waiting = "use a class with volumeBindingMode: WaitForFirstConsumer";
    for claim in case.claims() {
        let Some(class) = claim.sourcing.class else { continue };
        if claim.sourcing.flaw == Some(Flaw::NeedsNode) {
            let message = format!(
                "class {} binds at once, and {} makes no volume until a node is chosen",
                class.name, class.provisioner
            );
            claim.refuse(report, claim.spec.class.field, message, use_waiting);
        } else if let Some((choices, unit)) =
            Sourcing::blind_choice(case.scene, class).filter(|_| claim.member.is_some() && claim.unbound > 0)
        {
            let message = format!(
                "class {} makes each volume in one of {}, before its pod is placed",
                class.name,
                counted(choices, unit)
            );
            claim.attribute(report.warn(claim.spec.class.field, message, use_waiting)).doubtful();
        }
    }

    let Some(class) = case.class().filter(|class| !class.waits) else { return };
    let (field, provisioner) = (case.field(&["volumeBindingMode"]), &class.provisioner);
    let fix = "set volumeBindingMode: WaitForFirstConsumer";
    let finding = if Sourcing::needs_node(case.scene, class) {
        report
            .deny(
                field,
                format!(
                    "{provisioner} makes no volume until a node is chosen, so with Immediate every claim stays Pending"
                ),
                fix,
            )
            .intrinsic()
    } else if let Some((choices, unit)) =
        Sourcing::blind_choice(case.scene, class).filter(|_| case.scene.cluster.is_at_least(12))
    {
        report.warn(
            field,
            format!(
                "with Immediate, {provisioner} picks one of {} without regard to where the pod can run",
                counted(choices, unit)
            ),
            fix,
        )
    } else if provisioner == NO_PROVISIONER && may_be_local(case, &class.name) {
        report.warn(
            field,
            "with Immediate, claims are bound to local volumes without regard to where their pods can run",
            fix,
        )
    } else {
        return;
    };
    finding.repair = case.old.is_none().then_some("WaitForFirstConsumer");
}

/// Prepared volumes usually are local, unless those that exist show otherwise.
fn may_be_local(case: &Case<'_>, class: &str) -> bool {
    let cluster = case.scene.cluster;
    let (supply, nodes) = (cluster.volumes.supply(class, &cluster.nodes), cluster.nodes.count());
    nodes > 1 && (supply.shelves.is_empty() || supply.shelves.iter().any(|shelf| shelf.nodes.len() < nodes))
}
