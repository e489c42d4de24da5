//! The parts of Kubernetes' API that scheduling depends on, with Kubernetes' own semantics.

mod claim;
mod container;
mod labels;
mod node_selector;
mod pod;
mod pod_term;
mod quantity;
mod resources;
mod selector;
mod taint;

use std::ops::Deref;

pub use claim::{AccessModes, ClaimSpec, class_field};
pub use container::{Container, Containers, HostPort, Stage};
pub use labels::Labels;
pub use node_selector::{NodeSelector, NodeTerm};
pub use pod::PodSpec;
pub use pod_term::{PodTerm, Spread};
pub use quantity::{Bytes, Quantity};
pub use resources::{Resource, Resources};
pub use selector::{Operator, Requirement, Selector};
pub use taint::{Taint, Toleration};

use crate::json::Json;

pub type Name = compact_str::CompactString;

pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const DEFAULT_SCHEDULER: &str = "default-scheduler";
pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// A value and the field it came from. Only the value is compared.
#[derive(Clone)]
pub struct Sourced<'d, T> {
    pub value: T,
    pub field: Json<'d>,
}

impl<'d, T> Sourced<'d, T> {
    pub fn new(value: T, field: Json<'d>) -> Self {
        Self { value, field }
    }
}

impl<T> Deref for Sourced<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: PartialEq> PartialEq for Sourced<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

pub fn names(list: Json<'_>) -> Vec<Name> {
    list.items().map(|item| item.text().into()).collect()
}

/// Seconds since the epoch.
pub fn timestamp(field: Json<'_>) -> Option<i64> {
    let parsed = field.filled()?.parse::<k8s_openapi::jiff::Timestamp>();
    parsed.map(|time| time.as_second()).ok().or_else(|| field.reject("a time such as 2027-01-02T06:00:00Z"))
}
