use super::{Case, Report, Rule};
use crate::cluster::{Kind, Kinds};
use crate::forecast::Member;
use crate::text::counted;
use crate::workload::{Erasure, Role, Source};

pub const RULE: Rule = Rule {
    name: "data-loss",
    summary: "A scale-in or a reclaim setting that erases data",
    documentation: r#"
**Denies** a scale to zero that erases every volume of a component: the claims are deleted with the replicas, and the
volumes with the claims. That follows from `persistentVolumeClaimRetentionPolicy.whenScaled: Delete` on volumes whose
reclaim policy is `Delete`, from `enablePVReclaim`, and from operators that always delete a replica's claims.

**Warns** of other scale-ins that erase volumes, and of a database that newly sets `whenDeleted: Delete` or
`pvReclaimPolicy: Delete`.

**Fix:** to stop a database and keep its data, retain the claims or use the operator's way to suspend it.
"#,
    rests_on: Kinds::of(&[Kind::Node, Kind::Claim, Kind::Volume]),
    check,
};

fn check(case: &Case<'_>, report: &mut Report<'_>) {
    for (_, member) in case.members().filter(|(_, member)| member.group.role != Role::Stateless) {
        let (group, Some(erasure)) = (member.group, member.group.traits.erasure) else { continue };
        let Some(before) = member.old.map(|old| *old.replicas).filter(|&before| before > *group.replicas) else {
            continue;
        };
        let (erased, kept) = fate(member, erasure, before);
        let cause = erasure.setting.map_or("the operator deletes their claims".to_owned(), |setting| {
            format!("{} deletes their claims", setting.path_from(case.subject.object))
        });
        let fix = if erasure.setting.is_some() {
            "turn that setting off first"
        } else {
            "set the volumes' reclaim policy to Retain first, or suspend the database"
        };
        if *group.replicas == 0 && erased > 0 && kept == 0 {
            let message = format!(
                "scaling {} to 0 erases all {} and the data on them: {cause}",
                group.name,
                counted(erased, "volume")
            );
            report.deny(group.replicas.field, message, fix).of(member);
        } else if erased > 0 {
            let message = format!(
                "scaling {} from {before} to {} erases {}: {cause}",
                group.name,
                *group.replicas,
                counted(erased, "volume")
            );
            report.warn(group.replicas.field, message, format!("to keep them, {fix}")).of(member);
        }
    }
    let is_new = case.old.and_then(|old| old.workload()).is_none_or(|old| old.erased_on_delete.is_none());
    if let Some(setting) = case
        .subject
        .workload()
        .and_then(|workload| workload.erased_on_delete)
        .filter(|_| is_new && case.subject.is_database())
    {
        report.warn(
            setting,
            "with Delete, removing the database or its claims can erase the data for good",
            "set it to Retain",
        );
    }
}

/// How many volumes of the replicas that go are erased, and how many are kept.
fn fate(member: &Member<'_>, erasure: Erasure<'_>, before: u32) -> (usize, usize) {
    let (mut erased, mut kept) = (0, 0);
    let leaving = member.census.leaving.iter().take((before - *member.group.replicas) as usize);
    for (held, (template, sourcing)) in
        leaving.flat_map(|replica| replica.held.iter().zip(member.group.claims.iter().zip(&member.sourcing)))
    {
        if template.source != Source::Ephemeral && held.claim.is_some() && held.is_bound() {
            let by_policy =
                held.volume.map_or(sourcing.class.is_some_and(|class| class.erases), |volume| volume.erases);
            *if erasure.overrides_policy || by_policy { &mut erased } else { &mut kept } += 1;
        }
    }
    (erased, kept)
}
