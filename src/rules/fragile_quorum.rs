use super::{Case, Report, Rule};
use crate::forecast::PLACEMENT;
use crate::workload::Role;

pub const RULE: Rule = Rule {
    name: "fragile-quorum",
    summary: "One node or zone that can take a majority with it",
    documentation: r#"
**Warns** when one node, or one of three or more zones, holds or can come to hold so many replicas that the rest is no
majority. This covers quorums such as PD and metad, and three or more stores. For other data, such as PostgreSQL
instances, it warns when all replicas can share one. Running pods count where they really are, as did the two of three
TiKV in one zone in pingcap/tidb-operator#2638.

It also warns of an even quorum, which survives no more failures than one member less.

**Fix:** add required host anti-affinity and a hard zone spread; `plimsoll fix` writes them where they fit.
"#,
    rests_on: PLACEMENT,
    check,
};

fn check(case: &Case<'_>, report: &mut Report<'_>) {
    let Some(forecast) = case.forecast.as_ref().filter(|_| case.subject.is_database()) else { return };
    let nodes = &case.scene.cluster.nodes;
    for (index, member) in case.active_members() {
        let (group, wanted) = (member.group, member.group.wanted());
        let (name, field) = (&group.name, group.replicas.field);
        if group.role == Role::Quorum && wanted % 2 == 0 {
            let message = format!("a quorum of {wanted} {name} survives no more failures than one of {}", wanted - 1);
            report.warn(field, message, format!("run {}", wanted + 1)).of(member);
        }
        // While anything is stuck no hard patch is made, so this would only be an echo of that fault.
        let is_placed = if case.is_audit { case.missing(index) == 0 } else { forecast.obstacles.is_empty() };
        let Some(fatal) = group.fatal_loss().filter(|_| is_placed && !nodes.is_empty()) else {
            continue;
        };
        let loss = if fatal == wanted { "all of them" } else { "the majority" };
        if wanted == 1 {
            if group.role == Role::Quorum {
                report
                    .warn(field, format!("the loss of one node stops the only {name}"), "run 3 where that matters")
                    .of(member);
            }
            continue;
        }
        let (hosts, zones) = (nodes.by_name(), nodes.domains(case.subject.zone_key()));
        let by_host = forecast
            .crowded_domain(index, hosts, fatal.into())
            .map(|found| (found, hosts, "node", "require anti-affinity across nodes"));
        let by_zone = || {
            let found = forecast
                .crowded_domain(index, &zones, fatal.into())
                .filter(|_| zones.touching(&forecast.nodes_of(index)).len() >= 3)?;
            let fix = match group.pins.is_empty() {
                true => "add a hard spread over zones",
                false => "list three zones or more, with equal weights",
            };
            Some((found, &zones, "zone", fix))
        };
        let Some(((domain, replicas), domains, unit, fix)) = by_host.or_else(by_zone) else { continue };
        let running = member.census.running().filter(|&node| domains.of(node) == Some(domain)).count();
        let message = match running >= fatal as usize {
            true => format!(
                "{running} of {wanted} {name} replicas run in {unit} {}, whose loss takes {loss}",
                domains.values[domain]
            ),
            false => {
                format!("{replicas} of {wanted} {name} replicas can share one {unit}, whose loss would take {loss}")
            }
        };
        report.warn(field, message, fix).of(member);
    }
}
