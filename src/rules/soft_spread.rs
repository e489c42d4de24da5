use super::{Case, Report, Rule};
use crate::api::{Sourced, Spread};
use crate::forecast::{Cause, Demand, Forecast, Member, PLACEMENT, STORAGE, Verdict};
use crate::text::counted;
use crate::workload::Group;

pub const RULE: Rule = Rule {
    name: "soft-spread",
    summary: "A spread that the scheduler is free to ignore",
    documentation: r#"
**Denies** `whenUnsatisfiable: ScheduleAnyway` with several replicas and several domains, when `DoNotSchedule` would
fit. The soft form is one score among many: in vesoft-inc/nebula-operator#425 it left 10, 10 and 8 pods in three zones.
The message shows the split that `DoNotSchedule` gives. It passes where required anti-affinity or an operator's pins
already decide the split.

**Warns** instead when `DoNotSchedule` would be stuck or at risk, with what is lacking.

**Fix:** set `whenUnsatisfiable: DoNotSchedule`. Admission never rewrites the field; `plimsoll fix` does.
"#,
    rests_on: PLACEMENT.union(STORAGE),
    check,
};

fn check(case: &Case<'_>, report: &mut Report<'_>) {
    let Some(forecast) = &case.forecast else { return };
    let nodes = &case.scene.cluster.nodes;
    let mut soft: Vec<(usize, &Member<'_>, &Sourced<'_, Spread>)> = Vec::new();
    for (index, member) in case.members().filter(|(_, member)| member.group.wanted() > 1) {
        let has_choice =
            |key: &str| nodes.is_empty() || nodes.domains(key).touching(&forecast.nodes_of(index)).len() > 1;
        let candidates = member.group.pod.spreads.iter().filter(|spread| is_soft_only(member.group, spread));
        soft.extend(candidates.filter(|spread| has_choice(&spread.term.key)).map(|spread| (index, member, spread)));
    }
    if soft.is_empty() {
        return;
    }
    let mut keys: Vec<&str> = soft.iter().map(|(.., spread)| spread.term.key.as_str()).collect();
    keys.sort_unstable();
    keys.dedup();

    // Each key is tried on top of those that passed, so that following every fix at once also fits.
    let mut hardened: Vec<Group<'_>> = case.demands.iter().map(|demand| demand.group.clone()).collect();
    for key in keys.into_iter().rev().take(MOST_KEYS) {
        let mut groups = hardened.clone();
        groups.iter_mut().for_each(|group| harden(group, key));
        // A component that is stuck anyway says nothing about the spread.
        let tried: Vec<usize> = (0..groups.len()).filter(|&index| forecast.missing(index) == 0).collect();
        let demand = |&index: &usize| {
            let (before, group) = (case.demands[index], &groups[index]);
            Demand { group, old: before.old, restarts: before.restarts || group.pod != before.group.pod }
        };
        let demands: Vec<_> = tried.iter().map(demand).collect();
        let trial = Forecast::new(case.scene, case.subject.namespace, &demands);
        let fits = trial.verdict() == Verdict::Fits;
        for &(index, member, spread) in soft.iter().filter(|(.., spread)| spread.term.key == key) {
            let field = spread.field.get("whenUnsatisfiable");
            let message = format!(
                "ScheduleAnyway can leave the {} {} replicas uneven over {key}",
                member.group.wanted(),
                member.group.name
            );
            let position = tried.iter().position(|&tried| tried == index);
            match position.filter(|_| fits) {
                Some(position) => {
                    let message = format!("{message}; DoNotSchedule {}", outcome(&trial, position, spread));
                    report.deny(field, message, "set whenUnsatisfiable: DoNotSchedule").of(member).repair =
                        Some("DoNotSchedule");
                }
                None => {
                    let (why, fix) = lack(&trial).filter(|_| position.is_some()).unwrap_or_default();
                    let then = if fix.is_empty() { "" } else { "; then " };
                    report
                        .warn(
                            field,
                            format!("{message}{why}"),
                            format!("{fix}{then}set whenUnsatisfiable: DoNotSchedule"),
                        )
                        .of(member)
                        .is_doubt = true;
                }
            }
        }
        drop(trial);
        if fits {
            hardened = groups;
        }
    }
}

/// Each key costs a forecast.
const MOST_KEYS: usize = 4;

/// A soft constraint that selects the group's pods, where nothing firmer decides their split over its key.
fn is_soft_only(group: &Group<'_>, spread: &Spread) -> bool {
    !spread.hard
        && spread.term.selects(&group.labels)
        && !group.pod.spreads.iter().any(|other| other.hard && other.term.key == spread.term.key)
        && !group.pod.apart.iter().any(|term| term.key == spread.term.key && term.selects(&group.labels))
        && !group.pins.iter().any(|pin| pin.labels.get(&spread.term.key).is_some())
}

fn harden(group: &mut Group<'_>, key: &str) {
    if let Some(index) =
        group.pod.spreads.iter().position(|spread| spread.term.key == key && is_soft_only(group, spread))
    {
        group.pod.spreads[index].value.hard = true;
    }
}

fn outcome(trial: &Forecast<'_>, member: usize, spread: &Spread) -> String {
    let Some(split) = trial.split(member, &spread.term.key).filter(|_| spread.max_skew == 1) else {
        return format!("keeps the domains within {} of each other", spread.max_skew);
    };
    let shares: Vec<String> = match split.iter().map(|(_, domains)| domains).sum::<usize>() {
        ..=6 => split.iter().flat_map(|&(pods, domains)| std::iter::repeat_n(pods.to_string(), domains)).collect(),
        _ => split
            .iter()
            .filter(|(pods, _)| *pods > 0)
            .map(|(pods, domains)| format!("{pods} each in {}", counted(domains, "domain")))
            .collect(),
    };
    match shares.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("gives {} and {last}", rest.join(", ")),
        _ => format!("gives {}", shares.concat()),
    }
}

/// Why the hard form does not fit, and what would make it.
fn lack(trial: &Forecast<'_>) -> Option<(String, String)> {
    let Some(obstacle) = trial.obstacles.first() else {
        let doubt = trial.doubts.iter().find_map(|doubt| doubt.words.as_ref())?;
        return Some((format!(", and DoNotSchedule would be at-risk: {}", doubt.why), doubt.fix.clone()));
    };
    let why = format!(
        ", but DoNotSchedule would leave {} of {} Pending",
        obstacle.missing, trial.members[obstacle.member].group.name
    );
    match &obstacle.cause {
        Cause::Crowded(words) | Cause::Refused(words) => {
            Some((why, words.fix.trim_end_matches("; or loosen the constraint").to_owned()))
        }
        _ => Some((why, "add volumes where the replicas would have to go".to_owned())),
    }
}
