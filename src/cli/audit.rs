//! `plimsoll audit`.

use super::args::{Common, Format, Listing};
use super::report::{Entry, Report};
use super::state::State;
use super::{Failure, Status};
use crate::forecast::Scene;
use crate::policy;
use crate::request::Request;
use crate::settings::Settings;

pub fn run(common: &Common, settings: &Settings, listing: Listing) -> Result<Status, Failure> {
    let only = common.namespace.as_deref();
    let state = State::load(common, true, settings, only.unwrap_or_default(), Vec::new())?;
    let scene = Scene::new(&state.snapshot.cluster, settings);
    let mut report = Report::new(scene, 0, &[]);
    for subject in state.snapshot.audited(only, settings) {
        let judgement = policy::judge(scene, Request::audit(&subject));
        report.findings.extend(judgement.findings.iter().map(|finding| Entry::of_finding(&subject, finding, None)));
        report.objects += 1;
    }
    report.print(if listing == Listing::Json { Format::Json } else { Format::Text })?;
    Ok(Status::of(report.denials() > 0, false))
}
