//! Findings for people and for programs.

mod github;
mod sarif;
mod text;

use std::ops::Range;

use serde::Serialize;

use super::args::Format;
use super::input::{Broken, File};
use super::{Failure, output};
use crate::api::Name;
use crate::forecast::Scene;
use crate::json::{Json, Shape};
use crate::patch::Note;
use crate::rules::Finding;
use crate::workload::Subject;

/// Past this, a line is no longer read by people, and its columns are counted in bytes.
const LONG_LINE: usize = 400;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Location<'a> {
    file: &'a str,
    line: usize,
    column: usize,
    end_column: usize,
    /// The line, or of a long one the part around the place.
    #[serde(skip)]
    excerpt: &'a str,
    #[serde(skip)]
    underlined: Range<usize>,
}

impl<'a> Location<'a> {
    /// A field's key, and its value if that is on the same line.
    pub fn new(file: &'a File, field: Json<'_>) -> Self {
        let (place, text) = (field.place().cloned().unwrap_or_default(), file.text.as_str());
        let start = text.floor_char_boundary(place.key.start);
        let (line, line_start) = file.lines.at(start);
        let from = text.floor_char_boundary(line_start.max(start.saturating_sub(LONG_LINE)));
        let from = start - text[from..start].trim_start_matches('\u{feff}').len();
        let rest = &text[start..text.floor_char_boundary(start + LONG_LINE)];
        let to = start + rest.find(['\r', '\n']).unwrap_or(rest.len());
        let is_inline = place.value.end <= to && (place.flow || !matches!(field.shape(), Shape::Map | Shape::List));
        let end = if is_inline {
            place.value.end.max(place.key.end)
        } else if place.key.is_empty() {
            to
        } else {
            place.key.end
        };
        let end = text.floor_char_boundary(end.clamp(start, to));
        let skipped = if start - line_start > LONG_LINE { from - line_start } else { 0 };
        let column = skipped + text[from..start].chars().count() + 1;
        Self {
            file: &file.name,
            line,
            column,
            end_column: column + text[start..end].chars().count(),
            excerpt: &text[from..to],
            underlined: start - from..end - from,
        }
    }
}

#[derive(Serialize)]
pub struct Entry<'a> {
    /// For a patch, its name.
    pub rule: &'static str,
    /// `deny`, `warn`, or `patch`.
    pub severity: &'static str,
    #[serde(flatten)]
    location: Option<Location<'a>>,
    kind: &'static str,
    namespace: String,
    name: String,
    component: Name,
    pub field: String,
    pub message: String,
    pub fix: String,
    #[serde(skip)]
    object: String,
}

impl<'a> Entry<'a> {
    pub fn of_finding(subject: &Subject<'_>, finding: &Finding, location: Option<Location<'a>>) -> Self {
        let entry = Self::new(subject, finding.rule.name, finding.severity.name(), location);
        Self {
            component: finding.component.clone(),
            field: finding.field.to_string(),
            message: finding.message.clone(),
            fix: finding.fix.clone(),
            ..entry
        }
    }

    pub fn of_patch(subject: &Subject<'_>, note: &Note, location: Option<Location<'a>>) -> Self {
        Self {
            field: note.field.to_string(),
            message: note.message.clone(),
            ..Self::new(subject, note.kind.name(), "patch", location)
        }
    }

    fn new(subject: &Subject<'_>, rule: &'static str, severity: &'static str, location: Option<Location<'a>>) -> Self {
        let (namespace, name, object) = (subject.namespace.into(), subject.name.into(), subject.to_string());
        Self {
            rule,
            severity,
            location,
            kind: subject.kind,
            namespace,
            name,
            object,
            component: Name::default(),
            field: String::new(),
            message: String::new(),
            fix: String::new(),
        }
    }

    fn is_denial(&self) -> bool {
        self.severity == "deny"
    }

    /// Everything in one sentence or two.
    fn summary(&self) -> String {
        let fix = if self.fix.is_empty() { "" } else { ". Fix: " };
        format!("{}, {}: {}{fix}{}", self.object, self.field, self.message, self.fix)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report<'a> {
    pub findings: Vec<Entry<'a>>,
    pub patches: Vec<Entry<'a>>,
    errors: &'a [Broken],
    pub objects: usize,
    /// What could not be checked, and why.
    not_checked: Option<String>,
}

impl<'a> Report<'a> {
    pub fn new(scene: Scene<'_>, objects: usize, errors: &'a [Broken]) -> Self {
        let not_checked = if scene.cluster.nodes.is_empty() {
            Some("no node is known, so nodes, volumes, classes, quotas and schedulers were not checked; use --live or --cluster".to_owned())
        } else {
            (!scene.unknown.is_empty())
                .then(|| format!("{} could not be read, so nothing that rests on them was denied", scene.unknown))
        };
        Self { findings: Vec::new(), patches: Vec::new(), errors, objects, not_checked }
    }

    pub fn denials(&self) -> usize {
        self.findings.iter().filter(|entry| entry.is_denial()).count()
    }

    pub fn print(&self, format: Format) -> Result<(), Failure> {
        match format {
            Format::Text => output::print(&text::render(self, output::has_colour())),
            Format::Json => output::print_json(self),
            Format::Sarif => output::print_json(&sarif::log(self)),
            Format::Github => output::print(&github::render(self)),
        }
    }
}
