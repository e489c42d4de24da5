//! `plimsoll check`.

use std::path::PathBuf;

use super::args::{Common, Format, Live};
use super::input::Input;
use super::preview::Arrivals;
use super::report::{Entry, Location, Report};
use super::state::State;
use super::{Failure, Status};
use crate::forecast::Scene;
use crate::json::Path;
use crate::policy;
use crate::settings::Settings;

pub fn run(
    common: &Common,
    settings: &Settings,
    paths: &[PathBuf],
    live: Live,
    user: &str,
    format: Format,
) -> Result<Status, Failure> {
    let input = Input::read(paths, settings);
    let state = State::for_input(common, live, settings, &input)?;
    let scene = Scene::new(&state.snapshot.cluster, settings);
    let (places, subjects) = input.subjects(&state.home, settings);
    let mut written = Arrivals::new(subjects.into_iter(), &state, settings);
    written.0.iter_mut().for_each(|arrival| arrival.user = user);
    let mutated = written.mutated(scene);
    let patched = written.replaced_by(mutated.iter().map(|mutated| mutated.doc.as_ref()), settings);

    let mut report = Report::new(scene, written.0.len(), &input.broken);
    for (index, (arrival, (file, _))) in written.0.iter().zip(places).enumerate() {
        let subject = &arrival.subject;
        let locate = |field: &Path| Some(Location::new(&input.files[file], subject.object.nearest(field)));
        let judgement = patched.with_request(index, |request| policy::judge(scene, request));
        report.findings.extend(
            judgement.findings.iter().map(|finding| Entry::of_finding(subject, finding, locate(&finding.field))),
        );
        report
            .patches
            .extend(mutated[index].notes.iter().map(|note| Entry::of_patch(subject, note, locate(&note.field))));
    }
    report.print(format)?;
    Ok(Status::of(report.denials() > 0, !input.broken.is_empty()))
}
