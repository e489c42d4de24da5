use super::{Case, Cure, Report, Rule};
use crate::api::{Bytes, ClaimSpec, Selector};
use crate::forecast::{Cause, Member, Obstacle, PLACEMENT, STORAGE, Shortage, Sourcing};
use crate::text::{counted, listed};

pub const RULE: Rule = Rule {
    name: "no-matching-volume",
    summary: "Too few prepared volumes",
    documentation: r#"
**Denies** claims on a class that provisions nothing, such as one of local disks, when too few free volumes have the
size, mode and labels on nodes that the pods may use. Components that share a class are counted together. A volume that
is still Pending counts as free; one that is Released or reserved for another claim does not.

An autoscaler does not soften this: it adds no node for a pod that needs a prepared disk.

**Fix:** add the volumes that the message counts, or ask for a size that the free ones have.
"#,
    rests_on: PLACEMENT.union(STORAGE),
    check,
};

fn check(case: &Case<'_>, report: &mut Report<'_>) {
    for (member, obstacle) in case.obstacles() {
        if let Cause::Volumes(shortage) = &obstacle.cause {
            let spec = &member.group.claims[shortage.template].spec;
            let (message, fix) = of_group(case, member, obstacle, shortage);
            report.deny(spec.size.field, message, fix).proven_by(member, obstacle, Cure::Waiting);
        }
    }
    for claim in case.claims().filter(|claim| claim.member.is_none() && !case.scene.cluster.nodes.is_empty()) {
        let (spec, sourcing, subject) = (claim.spec, claim.sourcing, case.subject);
        let is_reserved = || {
            case.scene
                .cluster
                .volumes
                .reserved_for(subject.namespace, subject.name)
                .any(|(name, volume)| name == subject.name && volume.holds(spec))
        };
        let is_served = sourcing.provisions || sourcing.flaw.is_some() || spec.volume_name.is_some();
        if !is_served && !sourcing.supply.free_volumes().any(|volume| volume.suits(spec)) && !is_reserved() {
            let message = format!("no free volume {}{}", described(spec, sourcing), others(spec, sourcing));
            claim.refuse(report, spec.size.field, message, "add such a volume, or ask for one that is free");
        }
    }
}

fn of_group(case: &Case<'_>, member: &Member<'_>, obstacle: &Obstacle<'_>, shortage: &Shortage) -> (String, String) {
    let (group, sourcing) = (member.group, &member.sourcing[shortage.template]);
    let spec = &group.claims[shortage.template].spec;
    let place = obstacle.pin.map_or(String::new(), |pin| format!(" in {}", Selector::of(&group.pins[pin].labels)));
    let add = format!("add {} of {}", counted(shortage.needed - shortage.free, "more volume"), Bytes(*spec.size));
    if let Some(misplaced) = &shortage.misplaced {
        let message = format!(
            "{} of {}{place} can get no volume {}: {misplaced}",
            counted(obstacle.missing, "replica"),
            group.name,
            described(spec, sourcing)
        );
        return (message, format!("{add} on nodes{place} that can take another {} pod", group.name));
    }
    let rivals = shortage.shared_with.iter().map(|&rival| &case.demands[rival].group.name);
    let rivals = if shortage.shared_with.is_empty() { String::new() } else { format!(", with {},", listed(rivals, 4)) };
    let message = format!(
        "{}{rivals} needs {} {}, and the usable nodes have {}{}",
        group.name,
        counted(shortage.needed, "volume"),
        described(spec, sourcing),
        shortage.free,
        others(spec, sourcing),
    );
    (message, format!("{add}, or ask for less"))
}

fn described(spec: &ClaimSpec<'_>, sourcing: &Sourcing<'_>) -> String {
    let class = if sourcing.class_name.is_empty() {
        "without a class".to_owned()
    } else {
        format!("in class {}", sourcing.class_name)
    };
    let labels = spec.selector.as_ref().map_or(String::new(), |selector| format!(" with {}", selector.value));
    format!("of {} {class}{labels}", Bytes(*spec.size))
}

/// Why the other free volumes of the class are of no use.
fn others(spec: &ClaimSpec<'_>, sourcing: &Sourcing<'_>) -> String {
    let (mut too_small, mut largest, mut unsuited) = (0, 0, 0);
    for shelf in &sourcing.supply.shelves {
        let (small, large) = shelf.split_at_size(*spec.size);
        (too_small, largest) =
            (too_small + small.len(), small.last().map_or(largest, |volume| volume.size.max(largest)));
        unsuited += large.iter().filter(|volume| !volume.suits(spec)).count();
    }
    let too_small =
        (too_small > 0).then(|| format!("{too_small} free ones are too small, the largest {}", Bytes(largest)));
    let unsuited = (unsuited > 0).then(|| format!("{unsuited} free ones differ in mode or labels"));
    too_small.into_iter().chain(unsuited).map(|fact| format!("; {fact}")).collect()
}
