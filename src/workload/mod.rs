//! One adapter per kind turns an object into groups of replicas. Nothing else knows a vendor's schema.

mod cnpg;
mod group;
mod nebula;
mod sites;
mod statefulset;
mod subject;
mod tidb;
mod tidb_v2;

use serde_json::Value;

pub use group::{ClaimTemplate, DomainCap, Erasure, Group, Naming, Pin, Resize, Role, Source, Traits, ZoneAwareness};
pub use sites::{BuiltInApart, Site, Sites};
pub use subject::{ALLOW, Body, DATABASE, Schema, Subject};

use crate::api::{Name, ZONE};
use crate::cluster::Endpoint;
use crate::json::Json;

const REGISTRY: &[&[Adapter]] =
    &[statefulset::ADAPTERS, tidb::ADAPTERS, nebula::ADAPTERS, tidb_v2::ADAPTERS, cnpg::ADAPTERS];

/// Schedulers that an operator ships: kube-scheduler with one more filter.
pub const VENDOR_SCHEDULERS: &[VendorScheduler] = &[tidb::SCHEDULER, nebula::SCHEDULER];

pub struct Adapter {
    pub endpoint: Endpoint,
    /// The key under `spec` that `/scale` writes, if the kind has that subresource.
    pub scale: Option<&'static str>,
    pub read: for<'d> fn(Json<'d>) -> Workload<'d>,
    /// Trims a value that is read whole but may hold more than a snapshot should.
    pub redact: fn(&mut Value),
}

impl Adapter {
    const fn new(endpoint: Endpoint, scale: Option<&'static str>, read: for<'d> fn(Json<'d>) -> Workload<'d>) -> Self {
        Self { endpoint, scale, read, redact: |_| {} }
    }
}

pub fn adapters() -> impl Iterator<Item = &'static Adapter> {
    REGISTRY.iter().copied().flatten()
}

pub fn adapter_for(object: Json<'_>) -> Option<&'static Adapter> {
    adapters().find(|adapter| adapter.endpoint.holds(object))
}

pub struct VendorScheduler {
    pub name: &'static str,
    /// A part of its Deployment's name.
    pub deployment: &'static str,
}

pub fn vendor_scheduler(name: &str) -> Option<&'static VendorScheduler> {
    VENDOR_SCHEDULERS.iter().find(|scheduler| scheduler.name == name)
}

pub struct Workload<'d> {
    pub groups: Vec<Group<'d>>,
    /// A database by its kind, whatever its labels.
    pub is_database: bool,
    /// The node label that stands for zones.
    pub zone_key: &'d str,
    /// Where a database is made of several objects, the name that they share.
    pub part_of: Option<Name>,
    /// A setting by which deleting the object or its claims erases the data.
    pub erased_on_delete: Option<Json<'d>>,
}

impl<'d> Workload<'d> {
    fn database(groups: Vec<Group<'d>>) -> Self {
        Self { groups, is_database: true, zone_key: ZONE, part_of: None, erased_on_delete: None }
    }

    pub fn group(&self, name: &str) -> Option<&Group<'d>> {
        self.groups.iter().find(|group| group.name == name)
    }

    /// Whether both ask for the same pods and claims, however they spell it.
    pub fn is_placed_like(&self, other: &Self) -> bool {
        self.groups.len() == other.groups.len()
            && self.groups.iter().zip(&other.groups).all(|(ours, theirs)| {
                !ours.restarts_after(theirs)
                    && (ours.wanted(), &ours.claims, &ours.pins) == (theirs.wanted(), &theirs.claims, &theirs.pins)
            })
    }
}

const APP_NAME: &str = "app.kubernetes.io/name";
const APP_INSTANCE: &str = "app.kubernetes.io/instance";
const APP_COMPONENT: &str = "app.kubernetes.io/component";
const APP_MANAGED_BY: &str = "app.kubernetes.io/managed-by";

/// Equal only if each of the fields is.
fn fingerprint<'d>(fields: impl IntoIterator<Item = Json<'d>>) -> u64 {
    fields.into_iter().fold(0, |all, field| all.rotate_left(7) ^ field.fingerprint())
}
