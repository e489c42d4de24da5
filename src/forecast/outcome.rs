//! What a forecast can come to.

use crate::api::Name;
use crate::cluster::{Liveness, Volume};
use crate::json::Json;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Every replica gets a node, whichever way the scheduler breaks ties.
    Fits,
    /// It depends on order, ties, preemption or something not modelled.
    AtRisk,
    /// No placement of all replicas exists.
    Stuck,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(match self {
            Self::Fits => "fits",
            Self::AtRisk => "at-risk",
            Self::Stuck => "stuck",
        })
    }
}

#[derive(Clone)]
pub struct Words<'a> {
    pub field: Json<'a>,
    pub why: String,
    pub fix: String,
}

/// Too few prepared volumes for one claim template.
#[derive(Clone)]
pub struct Shortage {
    pub template: usize,
    /// Suitable free volumes on nodes that the pods may use.
    pub free: i64,
    /// Claims that want them, those of `shared_with` included.
    pub needed: i64,
    pub shared_with: Vec<usize>,
    /// Where there are enough, but on the wrong nodes: what stops the next pod.
    pub misplaced: Option<String>,
}

#[derive(Clone)]
pub enum Cause<'a> {
    DeadScheduler(Liveness),
    /// A claim can get no volume at all; its [`Sourcing`](super::Sourcing) says why.
    Storage,
    /// `selected` nodes match the selector and affinity, and none of them is tolerated.
    NoNode {
        selected: usize,
    },
    /// Claims, by template, whose volumes lie where their pods may not run.
    Stranded(Vec<(usize, Name, &'a Volume)>),
    Volumes(Shortage),
    /// Resources, ports, anti-affinity, spread or attach limits.
    Crowded(Words<'a>),
    /// The API server will not create the pods or claims.
    Refused(Words<'a>),
}

impl Cause<'_> {
    pub(super) fn is_about_nodes(&self) -> bool {
        !matches!(self, Self::DeadScheduler(_) | Self::Storage | Self::Refused(_))
    }
}

#[derive(Clone)]
pub struct Obstacle<'a> {
    pub member: usize,
    pub pin: Option<usize>,
    /// At least this many replicas get no node.
    pub missing: u32,
    pub cause: Cause<'a>,
    /// It goes away when cordoned and unready nodes come back.
    pub passing: bool,
}

impl<'a> Obstacle<'a> {
    pub(super) fn new(member: usize, pin: Option<usize>, missing: i64, cause: Cause<'a>) -> Self {
        Self { member, pin, missing: missing.clamp(1, u32::MAX.into()) as u32, cause, passing: false }
    }
}

pub struct Doubt<'a> {
    pub member: usize,
    /// `None` where a rule of its own tells the user: immediate binding, a driver, a scheduler, missing nodes.
    pub words: Option<Words<'a>>,
}

impl<'a> Doubt<'a> {
    pub(super) fn new(member: usize, field: Json<'a>, why: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { member, words: Some(Words { field, why: why.into(), fix: fix.into() }) }
    }
}
