//! A set of identical replicas, and what its operator does with them.

use super::Sites;
use crate::api::{ClaimSpec, Labels, Name, PodSpec, Selector, Sourced};
use crate::json::Json;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Works while a majority of its members does.
    Quorum,
    /// Stores data in copies of which a majority must remain.
    Replicated,
    /// Stores data that survives on any one replica.
    Data,
    Stateless,
}

/// How the replicas that exist are recognised.
#[derive(Clone)]
pub enum Naming {
    /// `<set>-<ordinal>`, as a StatefulSet names them.
    Ordinal { set: Name, first: u32, skipped: Vec<u32> },
    /// By the group's identity, and a label that ties a pod to its claims.
    Labelled { instance: &'static str },
}

impl Naming {
    pub fn ordinals(set: impl Into<Name>) -> Self {
        Self::Ordinal { set: set.into(), first: 0, skipped: Vec::new() }
    }
}

#[derive(Clone, PartialEq)]
pub enum Source {
    /// `<template>-<pod>`.
    Named,
    /// The claims that match.
    Labelled(Selector),
    /// Made anew for every pod.
    Ephemeral,
}

#[derive(Clone, PartialEq)]
pub struct ClaimTemplate<'d> {
    pub name: Name,
    pub source: Source,
    pub spec: ClaimSpec<'d>,
}

impl<'d> ClaimTemplate<'d> {
    pub fn named(name: impl Into<Name>, spec: ClaimSpec<'d>) -> Self {
        Self { name: name.into(), source: Source::Named, spec }
    }

    /// The generic ephemeral volumes in a native list of volumes.
    pub fn ephemeral_in(volumes: Json<'d>) -> impl Iterator<Item = Self> {
        volumes.items().filter_map(|volume| Self::ephemeral(volume.get("name").text(), volume.get("ephemeral")))
    }

    pub fn ephemeral(name: &str, source: Json<'d>) -> Option<Self> {
        let template = Some(source.get("volumeClaimTemplate")).filter(|template| template.exists())?;
        Some(Self { name: name.into(), source: Source::Ephemeral, spec: ClaimSpec::read(template) })
    }
}

/// Node labels that the operator gives a share of the replicas as their selector, for good.
#[derive(Clone, PartialEq)]
pub struct Pin {
    pub labels: Labels,
    pub weight: u32,
}

/// A vendor scheduler's limit on replicas in one domain.
#[derive(Clone)]
pub struct DomainCap {
    pub key: Name,
    pub most: u32,
    /// Until this many domains are in use, each takes one.
    pub after_domains: u32,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Resize {
    /// The operator edits the claims.
    #[default]
    InPlace,
    /// The operator replaces the volumes one by one.
    Replaces,
    /// Existing claims stay as they are.
    Ignored,
}

/// A scale-in deletes the claims of the replicas that go.
#[derive(Clone, Copy)]
pub struct Erasure<'d> {
    /// The setting that asks for it; `None` if the operator always does.
    pub setting: Option<Json<'d>>,
    /// The volumes go too, whatever their reclaim policy.
    pub overrides_policy: bool,
}

/// What the database itself knows of zones.
#[derive(Clone)]
pub enum ZoneAwareness {
    Listed(Vec<Name>),
    /// It places its copies without regard to zones; the text says how to change that.
    Blind(&'static str),
}

#[derive(Clone, Default)]
pub struct Traits<'d> {
    /// The operator has been told to remove the pods and keep the claims.
    pub suspended: bool,
    /// The database keeps working without it.
    pub is_helper: bool,
    /// Ordinals below this keep their pods when the template changes.
    pub restart_from: u32,
    /// How many replicas a failover may add.
    pub spares: u32,
    /// The number of copies kept of the data, and the setting that holds it.
    pub copies: Option<(u32, &'static str)>,
    pub resize: Resize,
    /// A restart makes a new replica, with new claims and a new pin, in place of the old one.
    pub restarts_by_replacing: bool,
    /// A replacement must run before the replica that it replaces is stopped.
    pub surges: bool,
    pub erasure: Option<Erasure<'d>>,
    /// The way out, if the operator holds back template changes while pods are Pending.
    pub held_while_pending: Option<&'static str>,
    pub zones: Option<Sourced<'d, ZoneAwareness>>,
    /// Limits that hold only under the named vendor scheduler.
    pub domain_cap: Option<(&'static str, DomainCap)>,
    pub unmodelled_scheduler: Option<&'static str>,
}

#[derive(Clone)]
pub struct Group<'d> {
    pub name: Name,
    pub role: Role,
    pub replicas: Sourced<'d, u32>,
    pub labels: Labels,
    /// Selects this group's pods and no others.
    pub identity: Selector,
    pub naming: Naming,
    pub pod: PodSpec<'d>,
    /// Stands for what restarts the pods without bearing on placement, such as the image.
    pub revision: u64,
    pub claims: Vec<ClaimTemplate<'d>>,
    pub pins: Vec<Sourced<'d, Pin>>,
    pub traits: Traits<'d>,
    /// `None` for a group that is never patched.
    pub sites: Option<Sites<'d>>,
}

impl<'d> Group<'d> {
    pub fn claim(&self, name: &str) -> Option<&ClaimTemplate<'d>> {
        self.claims.iter().find(|claim| claim.name == name)
    }

    /// The number of pods that should run.
    pub fn wanted(&self) -> u32 {
        if self.traits.suspended { 0 } else { *self.replicas }
    }

    /// The number of replicas whose loss at once stops the group or loses data.
    pub fn fatal_loss(&self) -> Option<u32> {
        match (self.role, self.wanted()) {
            (Role::Stateless, _) | (_, 0) => None,
            (Role::Quorum, wanted) | (Role::Replicated, wanted @ 3..) => Some(wanted.div_ceil(2)),
            (_, wanted) => Some(wanted),
        }
    }

    pub fn restarts_after(&self, old: &Self) -> bool {
        // A StatefulSet's list of claims is fixed. An operator that makes pods itself restarts them onto a new claim.
        let is_new = |claim: &ClaimTemplate<'_>| old.claim(&claim.name).is_none();
        (self.revision, &self.labels, &self.pod) != (old.revision, &old.labels, &old.pod)
            || self.replaces_volumes_of(old)
            || (matches!(self.naming, Naming::Labelled { .. }) && self.claims.iter().any(is_new))
    }

    pub fn replaces_volumes_of(&self, old: &Self) -> bool {
        self.traits.resize == Resize::Replaces && self.claims != old.claims
    }
}
