//! Findings as a compiler shows them.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::{Effect, Entry, Report};
use crate::text::{counted, printable};

pub fn render(report: &Report<'_>, has_colour: bool) -> String {
    let renderer = if has_colour { Renderer::styled() } else { Renderer::plain() };
    let mut text = String::new();
    // Those that stop the apply come last, where a terminal leaves them in view.
    let (denials, warnings): (Vec<_>, Vec<_>) = report.findings.iter().partition(|entry| entry.is_denial());
    for entry in report.patches.iter().chain(warnings.iter().copied()).chain(denials.iter().copied()) {
        text += &renderer.render(&[group(entry)]);
        text += "\n\n";
    }
    if let Some(not_checked) = &report.not_checked {
        text += &renderer.render(&[Group::with_title(Level::NOTE.primary_title(not_checked))]);
        text += "\n";
    }
    let counts = [
        (denials.len(), "denial"),
        (warnings.len(), "warning"),
        (report.patches.len(), "patch"),
        (report.errors.len(), "unreadable file"),
    ];
    let counts: Vec<_> =
        counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(count, noun)).collect();
    let outcome = if counts.is_empty() { "no findings".to_owned() } else { counts.join(", ") };
    text + &format!("{} checked: {outcome}\n", counted(report.objects, "object"))
}

fn group<'e>(entry: &'e Entry<'_>) -> Group<'e> {
    let level = match entry.effect {
        Effect::Deny => Level::ERROR.with_name("denied"),
        Effect::Warn => Level::WARNING,
        Effect::Patch => Level::NOTE.with_name("patch"),
    };
    let title = level.primary_title(printable(&entry.message)).id(entry.rule);
    let subject = printable(&format!("{} of {}", entry.field, entry.object)).into_owned();
    let group = match &entry.location {
        Some(at) => {
            let snippet = Snippet::source(at.excerpt).path(printable(at.file)).line_start(at.line);
            title.element(snippet.annotation(AnnotationKind::Primary.span(at.underlined.clone()).label(subject)))
        }
        None => title.element(Origin::path(subject)),
    };
    if entry.fix.is_empty() {
        group
    } else {
        group.element(Level::HELP.with_name("fix").message(printable(&entry.fix)))
    }
}
