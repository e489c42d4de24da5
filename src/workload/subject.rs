//! Any object that Plimsoll judges.

use super::{Workload, adapter_for};
use crate::api::ClaimSpec;
use crate::cluster::{Class, Kind};
use crate::json::Json;
use crate::settings::Settings;

pub const DATABASE: &str = "plimsoll.dev/database";
pub const ALLOW: &str = "plimsoll.dev/allow";

#[derive(Clone)]
pub enum Body<'d> {
    Class(Class),
    Claim(Box<ClaimSpec<'d>>),
    Workload(Workload<'d>),
}

#[derive(Clone)]
pub struct Subject<'d> {
    pub object: Json<'d>,
    pub kind: &'static str,
    /// Empty for a class.
    pub namespace: &'d str,
    /// Empty while `generateName` has yet to be applied.
    pub name: &'d str,
    pub body: Body<'d>,
}

impl<'d> Subject<'d> {
    /// `None` for a kind that is not judged. `home` is the namespace if the object names none.
    pub fn read(object: Json<'d>, home: &'d str, settings: &Settings) -> Option<Self> {
        let (class, claim) = (Kind::Class.endpoint(), Kind::Claim.endpoint());
        let (kind, body) = if class.holds(object) {
            (class.kind, Body::Class(Class::read(object, &settings.provisioners.parameters)))
        } else if claim.holds(object) {
            (claim.kind, Body::Claim(Box::new(ClaimSpec::read(object))))
        } else {
            let adapter = adapter_for(object)?;
            (adapter.endpoint.kind, Body::Workload((adapter.read)(object)))
        };
        let meta = object.get("metadata");
        let namespace = if kind == class.kind { "" } else { meta.get("namespace").filled().unwrap_or(home) };
        Some(Self { object, kind, namespace, name: meta.get("name").text(), body })
    }

    pub fn workload(&self) -> Option<&Workload<'d>> {
        match &self.body {
            Body::Workload(workload) => Some(workload),
            _ => None,
        }
    }

    pub fn label(&self, key: &'d str) -> Option<&'d str> {
        self.object.dig(&["metadata", "labels", key]).str()
    }

    pub fn annotation(&self, key: &'d str) -> Option<&'d str> {
        self.object.dig(&["metadata", "annotations", key]).str()
    }

    pub fn is_database(&self) -> bool {
        self.workload().is_some_and(|workload| workload.is_database) || self.label(DATABASE) == Some("true")
    }

    /// What an operator made is audited through the operator's own object.
    pub fn is_audited(&self) -> bool {
        matches!(self.body, Body::Class(_)) || (self.is_database() && !self.has_controller())
    }

    pub fn is_being_deleted(&self) -> bool {
        self.object.dig(&["metadata", "deletionTimestamp"]).exists()
    }

    pub fn has_controller(&self) -> bool {
        self.object.dig(&["metadata", "ownerReferences"]).items().any(|owner| owner.get("controller").is_true())
    }
}

impl std::fmt::Display for Subject<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(out, "{} {}{slash}{}", self.kind, self.namespace, self.name)
    }
}
