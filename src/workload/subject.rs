//! Any object that Plimsoll judges.

use super::{Adapter, Group, Workload, adapter_for};
use crate::api::{ClaimSpec, ZONE};
use crate::cluster::{Class, Endpoint, Kind, key_in};
use crate::json::Json;
use crate::settings::Settings;

pub const DATABASE: &str = "plimsoll.dev/database";
pub const ALLOW: &str = "plimsoll.dev/allow";

/// How an object that Plimsoll judges is read.
#[derive(Clone, Copy)]
pub enum Schema {
    Class,
    Claim,
    Workload(&'static Adapter),
}

impl Schema {
    pub fn of(object: Json<'_>) -> Option<Self> {
        let built_in = [Self::Class, Self::Claim].into_iter().find(|schema| schema.endpoint().holds(object));
        built_in.or_else(|| adapter_for(object).map(Self::Workload))
    }

    pub fn endpoint(self) -> Endpoint {
        match self {
            Self::Class => Kind::Class.endpoint(),
            Self::Claim => Kind::Claim.endpoint(),
            Self::Workload(adapter) => adapter.endpoint,
        }
    }

    /// The object's namespace, which is `home` if it names none, and its name.
    pub fn key<'d>(self, object: Json<'d>, home: &'d str) -> (&'d str, &'d str) {
        key_in(!matches!(self, Self::Class), object, home)
    }

    pub fn read<'d>(self, object: Json<'d>, home: &'d str, settings: &Settings) -> Subject<'d> {
        let body = match self {
            Self::Class => Body::Class(Class::read(object, &settings.provisioners.parameters)),
            Self::Claim => Body::Claim(Box::new(ClaimSpec::read(object))),
            Self::Workload(adapter) => Body::Workload((adapter.read)(object)),
        };
        let (namespace, name) = self.key(object, home);
        Subject { object, schema: self, kind: self.endpoint().kind, namespace, name, body }
    }
}

pub enum Body<'d> {
    Class(Class),
    Claim(Box<ClaimSpec<'d>>),
    Workload(Workload<'d>),
}

pub struct Subject<'d> {
    pub object: Json<'d>,
    pub schema: Schema,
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
        Some(Schema::of(object)?.read(object, home, settings))
    }

    pub fn workload(&self) -> Option<&Workload<'d>> {
        match &self.body {
            Body::Workload(workload) => Some(workload),
            _ => None,
        }
    }

    pub fn groups(&self) -> &[Group<'d>] {
        self.workload().map_or(&[], |workload| &workload.groups)
    }

    pub fn zone_key(&self) -> &'d str {
        self.workload().map_or(ZONE, |workload| workload.zone_key)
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
