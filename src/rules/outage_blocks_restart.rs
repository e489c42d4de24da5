use super::{Case, Report, Rule};
use crate::cluster::{Kind, Kinds};

pub const RULE: Rule = Rule {
    name: "outage-blocks-restart",
    summary: "A hard zone spread that blocks restarts while a zone is down",
    documentation: r#"
**Warns** of a hard spread over zones with more replicas in a zone than `maxSkew`. A zone that is down still counts, with
no pods, so a healthy pod that restarts elsewhere would exceed the skew and stays Pending until the zone is back.

It is silent with `nodeTaintsPolicy: Honor`, which leaves out unreachable nodes, unless `minDomains` undoes that.

**Fix:** set `nodeTaintsPolicy: Honor` where the schema has it. Otherwise use preferred anti-affinity across zones, or
be ready to remove the constraint during an outage.
"#,
    rests_on: Kinds::of(&[Kind::Node]),
    check,
};

fn check(case: &Case<'_>, report: &mut Report<'_>) {
    let Some(forecast) = &case.forecast else { return };
    for (index, member) in case.active_members().filter(|(index, _)| case.missing(*index) == 0) {
        let (group, wanted) = (member.group, member.group.wanted());
        let over_zones = group.pod.spreads.iter().filter(|spread| {
            spread.hard && (spread.term.key == case.subject.zone_key() || spread.term.key.ends_with("zone"))
        });
        for spread in over_zones.filter(|spread| wanted > 2 * spread.max_skew && spread.term.selects(&group.labels)) {
            let zones =
                case.scene.cluster.nodes.domains(&spread.term.key).touching(&forecast.nodes_of(index)).len() as u32;
            let is_left_out = spread.honors_taints && spread.min_domains < zones;
            if zones < 2 || is_left_out || wanted.div_ceil(zones) <= spread.max_skew {
                continue;
            }
            let fix = match (spread.honors_taints, group.sites.as_ref().is_some_and(|sites| sites.has_taints_policy)) {
                (true, _) => "lower minDomains",
                (false, true) => "set nodeTaintsPolicy: Honor",
                (false, false) => "use preferred zone anti-affinity, or drop the spread in an outage",
            };
            let message = format!(
                "with {wanted} {} replicas in {zones} zones and one zone down, a healthy pod that restarts stays Pending",
                group.name
            );
            report.warn(spread.field, message, fix).of(member);
        }
    }
}
