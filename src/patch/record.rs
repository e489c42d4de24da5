//! The annotations: which patches are wanted, and which were made.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Edits;
use crate::api::{Name, PodTerm, Sourced, Spread};
use crate::json::Path;
use crate::workload::{Group, Subject};

pub const PATCH: &str = "plimsoll.dev/patch";
pub const PATCHED: &str = "plimsoll.dev/patched";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PatchKind {
    Scheduler,
    Affinity,
    Zones,
}

impl PatchKind {
    const ALL: [Self; 3] = [Self::Scheduler, Self::Affinity, Self::Zones];

    pub fn name(self) -> &'static str {
        match self {
            Self::Scheduler => "scheduler",
            Self::Affinity => "affinity",
            Self::Zones => "zones",
        }
    }

    pub(super) fn is_wanted(self, subject: &Subject<'_>) -> bool {
        subject
            .annotation(PATCH)
            .is_none_or(|list| list.split(',').map(str::trim).any(|wanted| wanted == self.name() || wanted == "true"))
    }
}

/// The annotation that declines these patches and keeps the others.
pub fn declining(subject: &Subject<'_>, declined: &[PatchKind]) -> String {
    let kept = PatchKind::ALL.into_iter().filter(|kind| kind.is_wanted(subject) && !declined.contains(kind));
    let kept = kept.map(PatchKind::name).collect::<Vec<_>>().join(",");
    format!("{PATCH}: \"{}\"", if kept.is_empty() { "false" } else { &kept })
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Constraint {
    pub component: Name,
    pub patch: PatchKind,
    pub key: Name,
    pub hard: bool,
    /// The spread has `nodeTaintsPolicy: Honor`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub honor: bool,
    /// The field was unset, so whatever else it holds was carried down from the cluster.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub carried: bool,
}

impl Constraint {
    /// The others are anti-affinity terms.
    pub fn is_spread(&self) -> bool {
        self.hard && self.patch == PatchKind::Zones
    }

    /// Adds a hard constraint to a group, for a trial forecast.
    pub fn add_to(&self, group: &mut Group<'_>) {
        let (term, field) = (PodTerm::new(&self.key, group.identity.clone()), group.replicas.field);
        if self.is_spread() {
            group.pod.spreads.push(Sourced::new(Spread { honors_taints: self.honor, ..Spread::hard(term) }, field));
        } else {
            group.pod.apart.push(Sourced::new(term, field));
        }
    }

    pub fn remove_from(&self, group: &mut Group<'_>) {
        if self.is_spread() {
            group.pod.spreads.retain(|spread| spread.term.key != self.key);
        } else {
            let ours = PodTerm::new(&self.key, group.identity.clone());
            group.pod.apart.retain(|term| term.value != ours);
        }
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.is_spread(), self.hard) {
            (true, _) => write!(out, "a hard spread over {}", self.key),
            (false, true) => write!(out, "required anti-affinity across {}", self.key),
            (false, false) => write!(out, "preferred anti-affinity across {}", self.key),
        }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ReplacedScheduler {
    pub field: Path,
    pub name: Name,
}

/// Stored on users' objects: every later release must read what this one writes.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    version: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub schedulers: Vec<ReplacedScheduler>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub constraints: Vec<Constraint>,
}

impl Default for Record {
    fn default() -> Self {
        Self { version: 1, schedulers: Vec::new(), constraints: Vec::new() }
    }
}

impl Record {
    pub fn read(subject: &Subject<'_>) -> Option<Self> {
        serde_json::from_str(subject.annotation(PATCHED)?)
            .ok()
            .filter(|record: &Self| record.version == Self::default().version)
    }

    pub fn write(&self, subject: &Subject<'_>, edits: &mut Edits<'_>) {
        let path = Path::default().join(&["metadata", "annotations", PATCHED]);
        let text = (*self != Self::default()).then(|| serde_json::to_string(self).ok()).flatten();
        if text.as_deref() != subject.annotation(PATCHED) {
            edits.set(path, text.into());
        }
    }
}
