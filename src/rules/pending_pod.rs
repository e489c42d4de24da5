use super::{Case, Report, Rule};
use crate::cluster::{Kind, Kinds};
use crate::text::{listed, shortened};

pub const RULE: Rule = Rule {
    name: "pending-pod",
    summary: "Pods that wait for a node now",
    documentation: r#"
**Warns**, in an audit only, of pods that are Pending without a node, with what the scheduler last said of them. Where
the forecast knows the cause, another finding on the same component gives it.

**Fix:** see that finding, or else the scheduler's message.
"#,
    rests_on: Kinds::of(&[Kind::Pod]),
    check,
};

fn check(case: &Case<'_>, report: &mut Report<'_>) {
    for (index, member) in case.members().filter(|_| case.is_audit) {
        let pending = || member.census.known.iter().filter_map(|replica| Some((&replica.name, replica.pending()?)));
        let said = match pending().map(|(_, message)| message).max() {
            None => continue,
            // A pod that was created a moment ago has no message either.
            Some("") if case.missing(index) == 0 && !member.liveness.is_dead() => continue,
            Some("") => "no scheduler has answered".to_owned(),
            Some(message) => format!(
                "the scheduler says: {}",
                shortened(message.split(" preemption:").next().unwrap_or(message).trim_end_matches('.'), 300)
            ),
        };
        report
            .warn(
                member.group.replicas.field,
                format!("Pending: {}; {said}", listed(pending().map(|(name, _)| name), 4)),
                "",
            )
            .of(member);
    }
}
