use super::case::ClaimUse;
use super::{Case, Report, Rule};
use crate::api::{Bytes, Name, Sourced};
use crate::cluster::{Kind, Kinds};
use crate::forecast::Flaw;
use crate::settings::WriteMany;

pub const RULE: Rule = Rule {
    name: "unsupported-claim",
    summary: "A claim that its class or volume cannot serve",
    documentation: r#"
**Denies**, unless a prepared volume suits the claim:

- `ReadWriteMany` on a driver that lacks it, or has it only for raw block devices;
- a `selector` on a class of a CSI driver, which provisions nothing for such claims;
- a `volumeName` whose volume is missing, taken, too small, or of another class, mode or access mode;
- `nodeName` in a pod whose claim waits for the scheduler, which `nodeName` bypasses.

**Fix:** the message names the field to change. In place of `nodeName`, select `kubernetes.io/hostname`.
"#,
    rests_on: Kinds::of(&[Kind::Node, Kind::Class, Kind::Volume]),
    check,
};

fn check(case: &Case<'_>, report: &mut Report<'_>) {
    for claim in case.claims() {
        let (spec, class) = (claim.spec, claim.sourcing.class_name);
        let provisioner =
            claim.sourcing.driver.or(claim.sourcing.class.map(|class| class.provisioner.as_str())).unwrap_or_default();
        match (claim.sourcing.flaw, &spec.selector) {
            (Some(Flaw::WriteMany), _) => {
                let only_block = case.scene.settings.provisioners.get(provisioner).write_many == Some(WriteMany::Block);
                let what = if only_block { "ReadWriteMany file system" } else { "ReadWriteMany" };
                let message = format!("{provisioner}, behind class {class}, offers no {what}");
                claim
                    .refuse(
                        report,
                        spec.modes.field,
                        message,
                        "ask for ReadWriteOnce, or use a class of shared file storage",
                    )
                    .lasting();
            }
            (Some(Flaw::Selector), Some(selector)) => {
                let message = format!(
                    "{provisioner} makes no volume for a claim with a selector, and no free volume of class {class} matches {}",
                    selector.value
                );
                claim
                    .refuse(report, selector.field, message, "remove the selector, or create a volume that matches it")
                    .lasting();
            }
            _ => {}
        }
        if let Some(name) =
            spec.volume_name.as_ref().filter(|_| claim.member.is_none() && !case.scene.cluster.nodes.is_empty())
        {
            check_named_volume(case, &claim, name, report);
        }
        if let Some((_, member)) = claim.member.filter(|(_, member)| member.skips_binding(claim.template))
            && let Some(node) = &member.group.pod.node_name
        {
            let message = format!(
                "nodeName bypasses the scheduler, which is what binds a claim of the WaitForFirstConsumer class {class}"
            );
            claim
                .refuse(
                    report,
                    node.field,
                    message,
                    format!("replace it with nodeSelector: {{kubernetes.io/hostname: {}}}", node.value),
                )
                .lasting();
        }
    }
}

fn check_named_volume(case: &Case<'_>, claim: &ClaimUse<'_>, name: &Sourced<'_, Name>, report: &mut Report<'_>) {
    let (spec, class, subject) = (claim.spec, claim.sourcing.class_name, case.subject);
    let Some(volume) = case.scene.cluster.volumes.get(name) else {
        claim.refuse(
            report,
            name.field,
            format!("there is no volume {}", name.value),
            "create it, or remove volumeName",
        );
        return;
    };
    if let Some(holder) = &volume.claim {
        // The binder checks nothing more of a volume that names the claim. A uid may be that of a
        // claim restored along with it, so it is no proof of a fault.
        if holder.namespace != subject.namespace || holder.name != subject.name {
            let fix = "name a free volume, or clear this one's spec.claimRef if its claim is gone";
            claim.refuse(report, name.field, format!("volume {} belongs to another claim", name.value), fix);
        }
        return;
    }
    let (fault, fix) = if volume.class != class {
        (
            format!("is of class {:?}, and the claim of class {class:?}", volume.class),
            format!("set storageClassName: {:?}", volume.class),
        )
    } else if volume.size < *spec.size {
        (
            format!("holds {}, and the claim asks for {}", Bytes(volume.size), Bytes(*spec.size)),
            format!("ask for at most {}", Bytes(volume.size)),
        )
    } else if !volume.modes.covers(*spec.modes) {
        (
            format!("offers {}, and the claim asks for {}", volume.modes, spec.modes.value),
            format!("ask for {}", volume.modes),
        )
    } else if volume.block != spec.block {
        (
            "has another volumeMode".to_owned(),
            format!("set volumeMode: {}", if volume.block { "Block" } else { "Filesystem" }),
        )
    } else {
        return;
    };
    claim.refuse(report, name.field, format!("volume {} {fault}", name.value), fix).lasting();
}
