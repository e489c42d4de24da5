use super::{Case, Report, Rule, Severity};
use crate::api::{Bytes, ClaimSpec};
use crate::cluster::{Claim, Kind, Kinds, Row};
use crate::workload::{Body, Resize};

pub const RULE: Rule = Rule {
    name: "impossible-resize",
    summary: "A change of size or class that the existing volumes cannot follow",
    documentation: r#"
**Denies** an edit that lowers a size below what the claims really have, and one that raises it past the volumes'
capacity on a class without `allowVolumeExpansion`. Going back to the real size after a failed growth passes. So does
any size where the operator replaces volumes, as with `enablePVCReplace`.

**Warns** of a change that would be ignored: a new class for claims that exist, or another size in a StatefulSet's
template or under CloudNativePG's `resizeInUseVolumes: false` or `cnpg.io/validation: disabled`.

**Fix:** keep the size, allow expansion on the class, or move the data to new replicas.
"#,
    rests_on: Kinds::of(&[Kind::Node, Kind::Class, Kind::Claim, Kind::Volume]),
    check,
};

fn check(case: &Case<'_>, report: &mut Report<'_>) {
    let cluster = case.scene.cluster;
    if let (Body::Claim(new), Some(Body::Claim(old))) = (&case.subject.body, case.old.map(|old| &old.body)) {
        let claim =
            cluster.claims.get(case.subject.namespace, case.subject.name).filter(|claim| claim.volume.is_some());
        if let Some(finding) = claim.and_then(|claim| compare(case, new, Some(old), claim, Resize::InPlace, report)) {
            finding.lasting().extent = i64::from(finding.severity == Severity::Deny);
        }
    }
    for (_, member) in case.members().filter(|(_, member)| member.group.traits.resize != Resize::Replaces) {
        for (index, template) in member.group.claims.iter().enumerate() {
            let old = member.old.and_then(|old| old.claim(&template.name)).map(|old| &old.spec);
            let bound = member
                .census
                .known
                .iter()
                .filter_map(|replica| replica.held[index].claim)
                .filter(|claim| claim.volume.is_some());
            for claim in bound {
                if let Some(finding) = compare(case, &template.spec, old, claim, member.group.traits.resize, report) {
                    // An edit of the size makes it worse. More replicas do not: they get claims of the new size.
                    (finding.component, finding.extent) =
                        (member.group.name.clone(), i64::from(finding.severity == Severity::Deny));
                    break;
                }
            }
        }
    }
}

fn compare<'r>(
    case: &Case<'_>,
    new: &ClaimSpec<'_>,
    old: Option<&ClaimSpec<'_>>,
    claim: &Row<Claim>,
    resize: Resize,
    report: &'r mut Report<'_>,
) -> Option<&'r mut super::Finding> {
    let (cluster, size, name) = (case.scene.cluster, *new.size, &claim.name);
    let capacity = claim.capacity.or_else(|| Some(cluster.volume_of(claim)?.size)).unwrap_or(claim.requested);
    // After a growth that failed, the request is above what the volume has.
    let real = claim.requested.min(capacity);
    let class_name = claim.class.as_deref().unwrap_or_default();
    let can_expand = cluster.classes.get(class_name).is_some_and(|class| class.expandable);
    let (lowered, raised) = old.map_or((false, false), |old| (size < *old.size, size > *old.size));
    let is_applied = resize == Resize::InPlace;

    if size < real && (lowered || old.is_none() && !case.is_audit) {
        let message = format!("claim {name} has {}, and a volume cannot shrink to {}", Bytes(real), Bytes(size));
        Some(report.add(
            Severity::deny_if(lowered && is_applied),
            new.size.field,
            message,
            format!("keep {}, or move the data to new replicas", Bytes(real)),
        ))
    } else if size > capacity && !can_expand {
        let message = format!(
            "claim {name} has {} and cannot grow to {}: class {class_name:?} lacks allowVolumeExpansion",
            Bytes(capacity),
            Bytes(size)
        );
        let fix =
            format!("set allowVolumeExpansion: true on the class if its driver can expand, or keep {}", Bytes(real));
        Some(report.add(Severity::deny_if(raised && is_applied), new.size.field, message, fix))
    } else if size > claim.requested && (raised || old.is_none()) && !(is_applied && can_expand) && !case.is_audit {
        let message = format!(
            "existing claims such as {name} stay at {}; only new ones get {}",
            Bytes(claim.requested),
            Bytes(size)
        );
        Some(report.warn(
            new.size.field,
            message,
            if can_expand { "edit the claims themselves to grow them" } else { "" },
        ))
    } else {
        let wanted = new
            .class
            .as_deref()
            .filter(|&wanted| wanted != class_name && old.is_none_or(|old| old.class != new.class) && !case.is_audit)?;
        let message =
            format!("existing claims such as {name} stay in class {class_name:?}; only new ones get {wanted:?}");
        Some(report.warn(new.class.field, message, "move the data to new replicas to change their class"))
    }
}
