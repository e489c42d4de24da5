//! `plimsoll fix`.

mod file;

use std::path::PathBuf;

use super::args::{Common, Live};
use super::input::Input;
use super::output::{self};
use super::preview::Arrivals;
use super::state::State;
use super::{Failure, Status};
use crate::admission;
use crate::cluster::Kind;
use crate::forecast::Scene;
use crate::json::Doc;
use crate::patch::{self, Edits};
use crate::policy;
use crate::request::Request;
use crate::rules::{ROLLING_RESTART, Severity};
use crate::settings::Settings;
use crate::text::counted;

pub fn run(
    common: &Common,
    settings: &Settings,
    paths: &[PathBuf],
    live: Live,
    in_place: bool,
) -> Result<Status, Failure> {
    let input = Input::read(paths, settings);
    let mut state = State::for_input(common, live, settings, &input)?;
    let fixed = mended(&input, &mut state, settings);
    let scene = Scene::new(&state.snapshot.cluster, settings);

    let mut targets: Vec<Vec<Option<&Doc>>> = input.files.iter().map(|file| vec![None; file.docs.len()]).collect();
    for ((file, position), doc) in input.places().zip(&fixed) {
        targets[file][position] = doc.as_ref();
    }
    let (mut changed, mut has_failed) = (0, !input.broken.is_empty());
    for (file, targets) in input.files.iter().zip(targets) {
        match file::fix(file, &targets, in_place) {
            Ok(is_changed) => changed += usize::from(is_changed),
            Err(Failure(message)) => {
                output::complain(&message);
                has_failed = true;
            }
        }
    }

    let written = Arrivals::new(input.subjects(&state.home, settings), &state, settings);
    let (after, mut is_denied) = (written.replaced_by(fixed.iter().map(Option::as_ref)), false);
    for index in after.indexes() {
        after.with_request(index, |request| {
            for finding in policy::judge(scene, request).findings {
                if finding.severity == Severity::Deny {
                    is_denied = true;
                    output::note(&format!("{} is still denied: {}", request.subject, admission::sentence(&finding)));
                } else if finding.rule.name == ROLLING_RESTART.name && fixed[index].is_some() {
                    output::note(&format!("{}: {}", request.subject, finding.message));
                }
            }
        });
    }
    if scene.cluster.nodes.is_empty() {
        output::note("no patch is added, as none can be shown to fit without nodes; use --live or --cluster");
    }
    output::note(&match (changed, in_place) {
        (0, _) if has_failed => "no file is changed".to_owned(),
        (0, _) => "nothing to change".to_owned(),
        (_, true) => format!("changed {}", counted(changed, "file")),
        (_, false) => format!("--write would change {}", counted(changed, "file")),
    });
    Ok(Status::of(is_denied, has_failed))
}

/// Each subject of the input as it should be, or `None` if it is so already.
fn mended(input: &Input, state: &mut State, settings: &Settings) -> Vec<Option<Doc>> {
    let repair: Step = |scene, request| {
        let mut edits = Edits::new(request.subject.object);
        for finding in policy::judge(scene, request).findings {
            finding.repair.inspect(|&value| edits.set(finding.field, value.into()));
        }
        edits.applied()
    };
    // Patches come last: a repaired class or spread changes which of them fit.
    let steps: [Step; 3] = [repair, repair, |scene, request| patch::suggest(scene, request).edits.applied()];
    let mut fixed: Vec<Option<Doc>> = input.places().map(|_| None).collect();
    for step in steps {
        let scene = Scene::new(&state.snapshot.cluster, settings);
        let written = Arrivals::new(input.subjects(&state.home, settings), state, settings);
        let now = written.replaced_by(fixed.iter().map(Option::as_ref));
        let changes: Vec<_> =
            now.indexes().map(|index| now.with_request(index, |request| step(scene, request))).collect();
        for (fixed, doc) in fixed.iter_mut().zip(changes).filter_map(|(fixed, change)| Some((fixed, change?))) {
            Kind::of(doc.root()).inspect(|&kind| state.snapshot.cluster.apply(kind, doc.root(), &state.home));
            *fixed = Some(doc);
        }
    }
    fixed
}

type Step = for<'a> fn(Scene<'a>, Request<'a>) -> Option<Doc>;
