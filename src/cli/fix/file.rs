//! Writing the changes to a file, or showing them as a diff.

use std::io::{IsTerminal, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use similar::TextDiff;

use crate::cli::Failure;
use crate::cli::input::File;
use crate::cli::output::{self, BAD, BOLD, GOOD, styled};
use crate::json::Doc;
use crate::manifest;
use crate::text::printable;

/// Whether the file needed a change.
pub fn fix(file: &File, targets: &[Option<&Doc>], in_place: bool) -> Result<bool, Failure> {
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
    let name = printable(&file.name);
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
