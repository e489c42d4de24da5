use super::{Case, Report, Rule};
use crate::cluster::{Kind, Kinds};
use crate::text::listed;
use crate::workload::ZoneAwareness;

pub const RULE: Rule = Rule {
    name: "zone-mismatch",
    summary: "A database whose idea of zones differs from the nodes'",
    documentation: r#"
**Warns** when the database lists zones, as NebulaGraph does in `zone_list`, and one of them has no usable node, or its
pods can land in a zone that is not listed.

It also warns when stores are spread over zones while the database places copies without regard to them. For TiKV that
is a PD without `replication.location-labels`: with more stores than copies, all copies of a region can share a zone.

**Fix:** list the zones that the nodes have. For PD, set `location-labels`, with `pd-ctl` once it has started.
"#,
    rests_on: Kinds::of(&[Kind::Node]),
    check,
};

fn check(case: &Case<'_>, report: &mut Report<'_>) {
    let Some(forecast) = case.forecast.as_ref().filter(|_| !case.scene.cluster.nodes.is_empty()) else { return };
    for (index, member) in case.active_members() {
        let (group, key, Some(awareness)) = (member.group, case.subject.zone_key(), &member.group.traits.zones) else {
            continue;
        };
        let (domains, nodes) = (case.scene.cluster.nodes.domains(key), forecast.nodes_of(index));
        let present: Vec<_> = domains.touching(&nodes).into_iter().map(|domain| &domains.values[domain]).collect();
        match &awareness.value {
            ZoneAwareness::Listed(zones) if !nodes.is_clear() => {
                let empty = listed(zones.iter().filter(|zone| !present.contains(zone)), 4);
                let unlabelled = (!nodes.is_subset(&domains.labelled)).then_some("nodes without a zone");
                let unlisted = listed(
                    present.iter().filter(|zone| !zones.contains(zone)).map(|zone| zone.as_str()).chain(unlabelled),
                    4,
                );
                let empty = (!empty.is_empty()).then(|| format!("no node for {} is in {empty}", group.name));
                let unlisted =
                    (!unlisted.is_empty()).then(|| format!("pods can land in {unlisted}, which the list lacks"));
                if empty.is_some() || unlisted.is_some() {
                    let message = empty.into_iter().chain(unlisted).collect::<Vec<_>>().join("; ");
                    report
                        .warn(
                            awareness.field,
                            message,
                            format!("list the nodes' values of {key}: {}", listed(&present, 6)),
                        )
                        .of(member);
                }
            }
            ZoneAwareness::Blind(advice) if present.len() > 1 => {
                let pod = &group.pod;
                let terms = pod.apart.iter().chain(&pod.rather_apart).map(|term| &term.value);
                if terms.chain(pod.spreads.iter().map(|spread| &spread.term)).any(|term| term.key == key)
                    && group.wanted() > 1
                {
                    report
                        .warn(
                            awareness.field,
                            format!(
                                "{} is spread over {} zones, but its data is placed without regard to them",
                                group.name,
                                present.len()
                            ),
                            *advice,
                        )
                        .of(member);
                }
            }
            _ => {}
        }
    }
}
