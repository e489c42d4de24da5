//! Workflow commands, which GitHub shows as annotations on a pull request.

use std::fmt::Write;

use super::{Effect, Report};
use crate::text::printable;

pub fn render(report: &Report<'_>) -> String {
    let mut text = String::new();
    for entry in report.findings.iter().chain(&report.patches) {
        let level = match entry.effect {
            Effect::Deny => "error",
            Effect::Warn => "warning",
            Effect::Patch => "notice",
        };
        let place = entry.location.as_ref().map(|at| {
            format!("file={},line={},col={},endColumn={},", property(at.file), at.line, at.column, at.end_column)
        });
        let _ =
            writeln!(text, "::{level} {}title={}::{}", place.unwrap_or_default(), entry.rule, data(&entry.summary()));
    }
    for broken in report.errors {
        let _ = writeln!(
            text,
            "::error file={},line={}::{}",
            property(&broken.file),
            broken.line.unwrap_or(1),
            data(&broken.message)
        );
    }
    if let Some(not_checked) = &report.not_checked {
        let _ = writeln!(text, "::notice::{}", data(not_checked));
    }
    text
}

/// The runner also reads an older form of command, which may start anywhere in a line.
fn data(text: &str) -> String {
    printable(text).replace('%', "%25").replace("##[", "## [")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
