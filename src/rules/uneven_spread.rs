use super::{Case, Report, Rule};
use crate::cluster::{Kind, Kinds};
use crate::text::listed;
use crate::workload::Role;

pub const RULE: Rule = Rule {
    name: "uneven-spread",
    summary: "Running pods that are spread unevenly",
    documentation: r#"
**Warns**, in an audit only, when the running pods of a component are further apart than its spread constraint allows.
Without a constraint, components that hold data or a quorum are held to a difference of one between zones. The scheduler
checks a spread only when it places a pod, so soft constraints, scale-ins and outages all leave such a split behind.

**Fix:** make the spread hard. Then restart stateless pods in the fullest domain, or replace stateful replicas there one
at a time.
"#,
    rests_on: Kinds::of(&[Kind::Node, Kind::Pod]),
    check,
};

fn check(case: &Case<'_>, report: &mut Report<'_>) {
    let Some(forecast) = case.forecast.as_ref().filter(|_| case.is_audit) else { return };
    for (index, member) in case.active_members().filter(|(index, _)| case.missing(*index) == 0) {
        let (group, zone_key) = (member.group, case.subject.zone_key());
        let written = group.pod.spreads.iter().filter(|spread| spread.term.selects(&group.labels));
        let mut keys: Vec<_> =
            written.map(|spread| (spread.term.key.as_str(), spread.max_skew as usize, spread.field)).collect();
        if group.role != Role::Stateless && group.pins.is_empty() && keys.iter().all(|(key, ..)| *key != zone_key) {
            keys.push((zone_key, 1, group.replicas.field));
        }
        for (key, skew, field) in keys {
            let domains = case.scene.cluster.nodes.domains(key);
            let mut counts = vec![0; domains.values.len()];
            member.census.running().filter_map(|node| domains.of(node)).for_each(|domain| counts[domain] += 1);
            let mut split: Vec<_> = domains
                .touching(&forecast.nodes_of(index))
                .into_iter()
                .map(|domain| (counts[domain], &domains.values[domain]))
                .collect();
            split.sort_by_key(|&(count, name)| (std::cmp::Reverse(count), name));
            if split.first().zip(split.last()).is_some_and(|(most, least)| most.0 - least.0 > skew) {
                let shares = listed(split.iter().map(|(count, name)| format!("{count} in {name}")), 5);
                report
                    .warn(
                        field,
                        format!("the {} pods are uneven over {key}: {shares}", group.name),
                        "make the spread hard, then move pods out of the fullest",
                    )
                    .of(member);
            }
        }
    }
}
