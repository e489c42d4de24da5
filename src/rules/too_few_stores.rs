use super::{Case, Report, Rule};
use crate::cluster::Kinds;

pub const RULE: Rule = Rule {
    name: "too-few-stores",
    summary: "A scale-in below the number of copies",
    documentation: r#"
**Warns** of a scale-in that leaves fewer stores than the database keeps copies. For TiKV that is PD's
`replication.max-replicas`, 3 unless `spec.pd.config` says otherwise. The data of a store that should go has nowhere to
move, so the scale-in never finishes. A value changed with `pd-ctl` is not seen.

**Fix:** keep that many stores, or lower the number of copies first.
"#,
    rests_on: Kinds::NONE,
    check,
};

fn check(case: &Case<'_>, report: &mut Report<'_>) {
    for (_, member) in case.members() {
        let (group, replicas) = (member.group, &member.group.replicas);
        if let Some((copies, setting)) = group.traits.copies
            && replicas.value < copies
            && member.old.is_some_and(|old| old.replicas.value > replicas.value)
        {
            let message = format!(
                "{copies} copies are kept ({setting}), so a scale-in of {} to {} never finishes",
                group.name, replicas.value
            );
            report
                .warn(replicas.field, message, format!("keep {copies} stores, or lower the number of copies first"))
                .of(member);
        }
    }
}
