//! The one place where a finding becomes a denial, a warning or nothing.

mod before;
mod fold;

pub use fold::folded;

use crate::cluster::{Kind, Kinds};
use crate::forecast::{Demand, Forecast, Scene, Verdict};
use crate::patch;
use crate::request::Request;
use crate::rules::{self, Case, Cure, Finding, Severity};
use crate::settings::Level;
use crate::workload::{ALLOW, Body, Subject};
use before::Before;

#[derive(Default)]
pub struct Judgement {
    /// Denials first.
    pub findings: Vec<Finding>,
    /// The rules that the object's waiver silenced.
    pub waived: Vec<&'static str>,
    pub verdict: Option<Verdict>,
}

impl Judgement {
    pub fn denials(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity == Severity::Deny)
    }

    /// What must be confirmed with the API server before the denials stand.
    pub fn rests_on(&self) -> Kinds {
        self.denials().fold(Kinds::NONE, |kinds, finding| kinds.union(finding.rests_on))
    }
}

pub fn judge(scene: Scene<'_>, request: Request<'_>) -> Judgement {
    if request.subject.is_being_deleted() || is_status_write(request) {
        return Judgement::default();
    }
    let case = Case::of(scene, request);
    let mut judgement = Judgement { verdict: case.forecast.as_ref().map(Forecast::verdict), ..Judgement::default() };
    let (namespace, mut before) = (request.subject.namespace, None);
    for mut finding in rules::check(&case) {
        match scene.settings.level(namespace, finding.rule.name) {
            Some(Level::Off) => continue,
            Some(Level::Warn) => finding.severity = Severity::Warn,
            Some(Level::Deny) if !finding.is_doubt => finding.severity = Severity::Deny,
            _ => {}
        }
        if scene.settings.allows_waivers(namespace) && waivers(request.subject).any(|rule| rule == finding.rule.name) {
            judgement.waived.push(finding.rule.name);
            continue;
        }
        if finding.cure == Cure::Nodes && scene.settings.autoscaling.is_none() {
            finding.rests_on = finding.rests_on.union(AUTOSCALING);
        }
        if finding.severity == Severity::Deny {
            let is_older = || {
                request
                    .old
                    .is_some_and(|old| !before.get_or_insert_with(|| Before::new(&case, old)).is_worsened_by(&finding))
            };
            match leniency(scene, request, &finding, is_older) {
                Some(reason) => {
                    finding.severity = Severity::Warn;
                    finding.message.push_str(&reason);
                }
                None => blame_patch(&case, &mut finding),
            }
        }
        if let Some(original) = patch::original_of(request.subject, &finding.component, &finding.field) {
            finding.field = original;
        }
        judgement.findings.push(finding);
    }
    judgement.waived.dedup();
    judgement.findings = folded(judgement.findings);
    judgement
}

const AUTOSCALING: Kinds = Kinds::of(&[Kind::AutoscalerStatus, Kind::NodePool]);

pub fn waivers<'a>(subject: &Subject<'a>) -> impl Iterator<Item = &'a str> {
    subject.annotation(ALLOW).unwrap_or_default().split(',').map(str::trim).filter(|rule| !rule.is_empty())
}

/// TiDB Operator writes status as a full update, many times a minute.
fn is_status_write(request: Request<'_>) -> bool {
    let (subject, Some(old)) = (request.subject, request.old) else { return false };
    let status = |subject: &Subject<'_>| subject.object.get("status").fingerprint();
    subject.workload().zip(old.workload()).is_some_and(|(new, old)| new.is_placed_like(old))
        && status(subject) != 0
        && status(subject) != status(old)
}

/// Why a denial is only a warning here, as a suffix for its message.
fn leniency(
    scene: Scene<'_>,
    request: Request<'_>,
    finding: &Finding,
    is_older: impl FnOnce() -> bool,
) -> Option<String> {
    let (subject, unknown) = (request.subject, scene.unknown.within(finding.rests_on));
    let is_held_to_all = subject.is_database() || matches!(subject.body, Body::Class(_));
    let reason = if !unknown.is_empty() {
        return Some(format!(" (not certain: no current view of {unknown})"));
    } else if finding.cure == Cure::Recovery {
        " (until cordoned or unready nodes are back)"
    } else if finding.cure == Cure::Nodes && scene.can_add_nodes() {
        " (unless the autoscaler adds a node)"
    } else if (!is_held_to_all && finding.cure != Cure::Nothing) || request.is_exempt() {
        ""
    } else if is_older() {
        " (as before this update)"
    } else if !scene.settings.enforces(subject.namespace) {
        " (denied in enforce mode)"
    } else {
        return None;
    };
    Some(reason.to_owned())
}

/// Says how to decline an earlier patch, if the replicas would fit better without it.
fn blame_patch(case: &Case<'_>, finding: &mut Finding) {
    let Some((index, _)) =
        case.members().find(|(_, member)| finding.is_stuck && member.group.name == finding.component)
    else {
        return;
    };
    for (kind, groups) in patch::each_undone(case.subject) {
        let demands: Vec<_> =
            case.demands.iter().zip(&groups).map(|(demand, group)| Demand { group, ..*demand }).collect();
        if Forecast::new(case.scene, case.subject.namespace, &demands).missing(index) < case.missing(index) {
            finding.fix.push_str(&format!(
                ". Plimsoll added this constraint: to decline it, set the annotation {}",
                patch::declining(case.subject, &kind)
            ));
            return;
        }
    }
}
