//! `plimsoll fix`.

use std::io::{IsTerminal, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use serde_json::Value;
use similar::TextDiff;

use super::args::{Common, Live};
use super::input::{File, Input};
use super::output::{self, BAD, BOLD, GOOD, styled};
use super::preview::Arrivals;
use super::state::State;
use super::{Failure, Status};
use crate::forecast::Scene;
use crate::json::Doc;
use crate::patch::{self, Edits};
use crate::policy::{self, Request};
use crate::settings::Settings;
use crate::text::counted;
use crate::{admission, manifest};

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
    let (places, subjects) = input.subjects(&state.home, settings);

    let mut targets: Vec<Vec<Option<Value>>> = input.files.iter().map(|file| vec![None; file.docs.len()]).collect();
    for (&(file, position), doc) in places.iter().zip(&fixed) {
        targets[file][position] = doc.as_ref().map(|doc| doc.root().to_value());
    }
    let (mut changed, mut has_failed) = (0, !input.broken.is_empty());
    for (file, targets) in input.files.iter().zip(targets) {
        match fix_file(file, targets, in_place) {
            Ok(is_changed) => changed += usize::from(is_changed),
            Err(Failure(message)) => (has_failed, ()) = (true, output::complain(&message)),
        }
    }

    let after =
        Arrivals::new(subjects.into_iter(), &state, settings).replaced_by(fixed.iter().map(Option::as_ref), settings);
    let mut is_denied = false;
    for (index, arrival) in after.0.iter().enumerate() {
        for finding in after.with_request(index, |request| policy::judge(scene, request)).findings {
            if finding.severity == crate::rules::Severity::Deny {
                is_denied = true;
                output::note(&format!("{} is still denied: {}", arrival.subject, admission::sentence(&finding)));
            } else if finding.rule.name == "rolling-restart" && fixed[index].is_some() {
                output::note(&format!("{}: {}", arrival.subject, finding.message));
            }
        }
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
    let mut fixed: Vec<Option<Doc>> = input.subjects(&state.home, settings).1.iter().map(|_| None).collect();
    for step in steps {
        let scene = Scene::new(&state.snapshot.cluster, settings);
        let written = Arrivals::new(input.subjects(&state.home, settings).1.into_iter(), state, settings);
        let now = written.replaced_by(fixed.iter().map(Option::as_ref), settings);
        let changes: Vec<_> =
            (0..fixed.len()).map(|index| now.with_request(index, |request| step(scene, request))).collect();
        for (fixed, doc) in fixed.iter_mut().zip(changes).filter_map(|(fixed, change)| Some((fixed, change?))) {
            crate::cluster::Kind::of(doc.root())
                .inspect(|&kind| state.snapshot.cluster.apply(kind, doc.root(), &state.home));
            *fixed = Some(doc);
        }
    }
    fixed
}

type Step = for<'a> fn(Scene<'a>, Request<'a>) -> Option<Doc>;

/// Whether the file needed a change.
fn fix_file(file: &File, targets: Vec<Option<Value>>, in_place: bool) -> Result<bool, Failure> {
    let is_changed = targets.iter().any(Option::is_some);
    let edited = is_changed.then(|| manifest::edit(&file.text, targets)).transpose();
    let edited =
        edited.map_err(|fault| Failure(format!("{}:{}: {fault}", file.name, file.lines.at(fault.offset).0)))?;
    match (&file.path, edited) {
        (None, edited) if in_place => output::print(edited.as_deref().unwrap_or(&file.text))?,
        (Some(path), Some(edited)) if in_place => {
            replace(path, &file.text, &edited).map_err(|error| Failure(format!("{}: {error}", file.name)))?
        }
        (_, Some(edited)) => print_diff(file, &edited)?,
        (_, None) => {}
    }
    Ok(is_changed)
}

/// A reader sees the old file or the new one, never a part. A link keeps pointing to it.
fn replace(path: &Path, expected: &str, text: &str) -> std::io::Result<()> {
    let path = path.canonicalize()?;
    let metadata = path.metadata()?;
    let mut temporary = tempfile::Builder::new().prefix(".plimsoll").tempfile_in(path.parent().unwrap_or(&path))?;
    temporary.write_all(text.as_bytes())?;
    temporary.as_file().set_permissions(metadata.permissions())?;
    // Only root may give a file away, and only root then needs to.
    let _ = fchown(temporary.as_file(), Some(metadata.uid()), Some(metadata.gid()));
    temporary.as_file().sync_all()?;
    match std::fs::read_to_string(&path)? {
        now if now == expected => temporary.persist(&path).map(drop).map_err(|failure| failure.error),
        now if now == text => Ok(()),
        _ => Err(std::io::Error::other("it changed while it was being fixed, and is left as it is")),
    }
}

fn print_diff(file: &File, edited: &str) -> Result<(), Failure> {
    let name = crate::text::printable(&file.name);
    let diff = TextDiff::from_lines(file.text.as_str(), edited).unified_diff().header(&name, &name).to_string();
    if !std::io::stdout().is_terminal() {
        return output::print(&diff);
    }
    let style = |line: &str| match line.bytes().next() {
        Some(b'+') => GOOD,
        Some(b'-') => BAD,
        Some(b'@') => BOLD,
        _ => anstyle::Style::new(),
    };
    output::print_styled(
        &diff.lines().map(|line| styled(style(line), &line.replace('\t', "    ")) + "\n").collect::<String>(),
    )
}
