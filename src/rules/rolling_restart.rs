use super::{Case, Report, Rule};
use crate::api::PodSpec;
use crate::cluster::{Kind, Kinds};
use crate::json::Json;
use crate::text::counted;

pub const RULE: Rule = Rule {
    name: "rolling-restart",
    summary: "An edit of placement that restarts running pods, or that the operator holds back",
    documentation: r#"
**Warns** that an edit of a selector, affinity, spread, tolerations, scheduler or resources restarts the running pods,
and says how many.

It also warns when the operator will not apply the edit. TiDB Operator holds back changes to PD's pod template while PD
is unreachable, so correcting a selector does not free Pending PD pods by itself.

**Fix:** apply such edits when a restart is acceptable. For PD, the message gives the way out.
"#,
    rests_on: Kinds::of(&[Kind::Pod]),
    check,
};

fn check(case: &Case<'_>, report: &mut Report<'_>) {
    for (_, member) in case.active_members() {
        let group = member.group;
        let Some(field) = member.old.and_then(|old| first_change(&group.pod, &old.pod)) else { continue };
        let (known, running) = (&member.census.known, member.census.running().count());
        let is_down = known.iter().any(|replica| replica.pending().is_some()) && 2 * running <= known.len();
        let restarted = known.iter().filter(|replica| member.moves(replica)).count();
        if let Some(way_out) = group.traits.held_while_pending.filter(|_| is_down) {
            report
                .warn(
                    field,
                    format!("the operator will not apply this to {} while its pods are Pending", group.name),
                    way_out,
                )
                .of(member);
        } else if restarted > 0 {
            report
                .warn(
                    field,
                    format!("this edit restarts {} of {}, one by one", counted(restarted, "running pod"), group.name),
                    "",
                )
                .of(member);
        }
    }
}

fn first_change<'a>(new: &PodSpec<'a>, old: &PodSpec<'a>) -> Option<Json<'a>> {
    let changed = [
        (new.scheduler != old.scheduler).then_some(new.scheduler.field),
        (new.containers != old.containers).then_some(new.containers.field),
        (new.tolerations != old.tolerations).then_some(new.tolerations.field),
        new.node_selector.iter().find(|entry| !old.node_selector.contains(entry)).map(|entry| entry.field),
        new.node_affinity.as_ref().filter(|_| new.node_affinity != old.node_affinity).map(|affinity| affinity.field),
        new.spreads.iter().find(|spread| !old.spreads.contains(spread)).map(|spread| spread.field),
        new.apart.iter().find(|term| !old.apart.contains(term)).map(|term| term.field),
    ];
    (new != old).then(|| changed.into_iter().flatten().next().unwrap_or(new.origin.field))
}
