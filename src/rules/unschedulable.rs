use super::{Case, Cure, Report, Rule};
use crate::forecast::{Cause, Forecast, PLACEMENT, STORAGE};
use crate::text::counted;

pub const RULE: Rule = Rule {
    name: "unschedulable",
    summary: "Any other proof that replicas get no node, and every doubt",
    documentation: r#"
**Denies** a workload when the [forecast](forecast.md) proves that no placement of all its replicas exists, because of
resources, pod counts, host ports, pod affinity or anti-affinity, spread, attach limits, a ResourceQuota, a LimitRange
or a missing PriorityClass. It says how many replicas fit, what stops the next, and the smallest change that helps.

**Warns**, with the word `at-risk`, when the outcome depends on order, ties, preemption or something not modelled.

**Fix:** the one in the message. `plimsoll plan` draws the placement.
"#,
    rests_on: PLACEMENT,
    check,
};

fn check(case: &Case<'_>, report: &mut Report<'_>) {
    for (member, obstacle) in case.obstacles() {
        let (words, cure) = match &obstacle.cause {
            Cause::Crowded(words) => (words, Cure::Nodes),
            Cause::Refused(words) => (words, Cure::Waiting),
            _ => continue,
        };
        let finding = report.deny(words.field, &words.why, &words.fix).proven_by(member, obstacle, cure);
        if !member.group.claims.is_empty() {
            finding.rests_on = finding.rests_on.union(STORAGE);
        }
    }
    check_companions(case, report);
    for doubt in
        case.forecast.iter().flat_map(|forecast| &forecast.doubts).filter(|doubt| case.missing(doubt.member) == 0)
    {
        if let (Some((_, member)), Some(words)) = (case.members().nth(doubt.member), &doubt.words) {
            report.warn(words.field, &words.why, &words.fix).of(member).doubtful();
        }
    }
}

/// A proof about competing groups may name one in another object, which fits without this one.
fn check_companions(case: &Case<'_>, report: &mut Report<'_>) {
    let (Some(forecast), Some((last, member))) = (&case.forecast, case.members().last()) else { return };
    let mut caused = forecast.obstacles.iter().filter(|obstacle| obstacle.member > last).peekable();
    if caused.peek().is_none() {
        return;
    }
    let alone = Forecast::new(case.scene, case.subject.namespace, &case.demands[last + 1..]);
    if let Some(obstacle) =
        caused.find(|obstacle| forecast.missing(obstacle.member) > alone.missing(obstacle.member - last - 1))
    {
        let (lack, cure) =
            if matches!(obstacle.cause, Cause::Volumes(_)) { ("volume", Cure::Waiting) } else { ("node", Cure::Nodes) };
        let other = &forecast.members[obstacle.member].group.name;
        let message = format!(
            "{} competes with {other}, of which {} would then get no {lack}",
            member.group.name,
            counted(obstacle.missing, "replica")
        );
        report
            .deny(
                member.group.replicas.field,
                message,
                format!("add room for {}", counted(obstacle.missing, "more replica")),
            )
            .proven_by(member, obstacle, cure);
    }
}
