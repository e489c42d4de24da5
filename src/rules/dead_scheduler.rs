use super::{Case, Report, Rule, Severity};
use crate::cluster::{Cluster, Kind, Kinds, Liveness};
use crate::text::{counted, listed};
use crate::workload::vendor_scheduler;

pub const RULE: Rule = Rule {
    name: "dead-scheduler",
    summary: "A schedulerName that nothing answers to",
    documentation: r#"
**Denies** `tidb-scheduler` and `nebula-scheduler` when the scheduler has no Lease, or one that is five minutes stale,
and the scheduler patch did not replace it. Its pods would stay Pending without a single event.

**Warns** of any other scheduler without a live Lease, since that may run without leader election.

Where the scheduler's Deployment exists, an access review names what its service account may not read. A missing
permission on `csinodes` was the cause behind pingcap/tidb-operator#1282.

**Fix:** set `schedulerName: default-scheduler`, or repair the scheduler.
"#,
    rests_on: Kinds::of(&[Kind::Node, Kind::Lease]),
    check,
};

fn check(case: &Case<'_>, report: &mut Report<'_>) {
    for (_, member) in case.active_members().filter(|(_, member)| member.liveness.is_dead()) {
        let (scheduler, waiting) = (&member.group.pod.scheduler, member.to_place());
        let state = describe(case.scene.cluster, scheduler, member.liveness);
        let is_vendors = vendor_scheduler(scheduler).is_some();
        let (message, fix) = match is_vendors {
            true => (
                format!("{state}, so its pods stay Pending without any event"),
                "set schedulerName: default-scheduler, or repair the scheduler",
            ),
            false => (
                format!("{state}; if it is not running, its pods stay Pending without any event"),
                "check that it runs",
            ),
        };
        let finding =
            report.add(Severity::deny_if(is_vendors && waiting > 0), scheduler.field, message, fix).of(member);
        (finding.is_stuck, finding.extent) = (is_vendors, waiting.into());
    }
}

/// "tidb-scheduler holds no Lease", with the cause if one is known.
pub fn describe(cluster: &Cluster, scheduler: &str, liveness: Liveness) -> String {
    let state = match liveness {
        Liveness::Stale { minutes } => format!("{scheduler} last renewed its Lease {} ago", counted(minutes, "minute")),
        _ => format!("{scheduler} holds no Lease"),
    };
    match cluster.schedulers.lacking.get(scheduler).filter(|lacking| !lacking.is_empty()) {
        Some(lacking) => format!("{state} (its service account may not {})", listed(lacking, 3)),
        None => state,
    }
}
