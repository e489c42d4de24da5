//! Findings for people and for programs.

mod github;
mod location;
mod sarif;
mod text;

use serde::Serialize;

pub use location::Location;

use super::args::Format;
use super::input::Broken;
use super::{Failure, output};
use crate::api::Name;
use crate::forecast::Scene;
use crate::patch::Note;
use crate::rules::{Finding, Severity};
use crate::workload::Subject;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Deny,
    Warn,
    Patch,
}

#[derive(Serialize)]
pub struct Entry<'a> {
    /// For a patch, its name.
    pub rule: &'static str,
    #[serde(rename = "severity")]
    pub effect: Effect,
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
        let effect = if finding.severity == Severity::Deny { Effect::Deny } else { Effect::Warn };
        let entry = Self::new(subject, finding.rule.name, effect, location);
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
            ..Self::new(subject, note.kind.name(), Effect::Patch, location)
        }
    }

    fn new(subject: &Subject<'_>, rule: &'static str, effect: Effect, location: Option<Location<'a>>) -> Self {
        let (namespace, name, object) = (subject.namespace.into(), subject.name.into(), subject.to_string());
        Self {
            rule,
            effect,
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
        self.effect == Effect::Deny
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
