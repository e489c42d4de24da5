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
    let mut written = Arrivals::new(input.subjects(&state.home, settings), &state, settings);
    written.user = user;
    let mutated = written.mutated(scene);
    let patched = written.replaced_by(mutated.iter().map(|mutated| mutated.doc.as_ref()));

    let mut report = Report::new(scene, written.indexes().len(), &input.broken);
    for (index, (file, _)) in input.places().enumerate() {
        let locate = |field: &Path| Some(Location::new(&input.files[file], written.object(index).nearest(field)));
        patched.with_request(index, |request| {
            for finding in policy::judge(scene, request).findings {
                report.findings.push(Entry::of_finding(request.subject, &finding, locate(&finding.field)));
            }
            for note in &mutated[index].notes {
                report.patches.push(Entry::of_patch(request.subject, note, locate(&note.field)));
            }
        });
    }
    report.print(format)?;
    Ok(Status::of(report.denials() > 0, !input.broken.is_empty()))
}
