//! Classes, claims, volumes and reported capacity.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::intern::Interner;
use crate::api::{AccessModes, ClaimSpec, Labels, Name, NodeSelector, Quantity, Selector, class_field, timestamp};
use crate::json::Json;

pub const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";

#[derive(Clone, PartialEq)]
pub struct Class {
    pub name: Name,
    pub provisioner: Name,
    /// `WaitForFirstConsumer`.
    pub waits: bool,
    pub is_default: bool,
    pub expandable: bool,
    pub erases: bool,
    pub allowed: Option<NodeSelector>,
    pub created: Option<i64>,
    /// Keys in lower case.
    pub parameters: BTreeMap<Name, Name>,
}

impl Class {
    pub const DEFAULT_ANNOTATION: &str = "storageclass.kubernetes.io/is-default-class";

    /// `wanted` says which parameters matter; the others may hold credentials and are not read.
    pub fn read(class: Json<'_>, wanted: &[Name]) -> Self {
        let meta = class.get("metadata");
        let marks = [Self::DEFAULT_ANNOTATION, "storageclass.beta.kubernetes.io/is-default-class"];
        let parameters =
            class.get("parameters").entries_where(|key| wanted.iter().any(|name| name.eq_ignore_ascii_case(key)));
        let mode = class.get("volumeBindingMode");
        if !matches!(mode.text(), "Immediate" | "WaitForFirstConsumer") {
            mode.reject::<()>("Immediate or WaitForFirstConsumer");
        }
        Self {
            name: meta.get("name").text().into(),
            provisioner: class.get("provisioner").text().into(),
            waits: mode.text() == "WaitForFirstConsumer",
            is_default: marks.iter().any(|mark| meta.dig(&["annotations", mark]).text() == "true"),
            expandable: class.get("allowVolumeExpansion").is_true(),
            erases: class.get("reclaimPolicy").text() != "Retain",
            allowed: NodeSelector::read_topologies(class.get("allowedTopologies")),
            created: timestamp(meta.get("creationTimestamp")),
            parameters: parameters.map(|entry| (entry.key().to_lowercase().into(), entry.scalar().into())).collect(),
        }
    }

    pub fn provisions(&self) -> bool {
        !self.provisioner.is_empty() && self.provisioner != NO_PROVISIONER
    }
}

pub struct Claim {
    pub class: Option<Name>,
    pub requested: i64,
    /// The size of its volume, once it has one.
    pub capacity: Option<i64>,
    pub modes: AccessModes,
    pub volume: Option<Name>,
    pub leaving: bool,
}

impl Claim {
    pub fn read(claim: Json<'_>) -> Self {
        let spec = ClaimSpec::read(claim);
        Self {
            class: spec.class.value,
            requested: spec.size.value,
            capacity: Quantity::read(claim.dig(&["status", "capacity", "storage"])).map(Quantity::units),
            modes: spec.modes.value,
            volume: spec.volume_name.map(|name| name.value),
            leaving: claim.dig(&["metadata", "deletionTimestamp"]).exists(),
        }
    }
}

#[derive(PartialEq)]
pub struct ClaimRef {
    pub namespace: Name,
    pub name: Name,
    /// With a uid it refers to one claim for good; without, it reserves the volume for a name.
    pub has_uid: bool,
}

#[derive(PartialEq)]
pub struct Volume {
    pub name: Name,
    pub class: Name,
    pub size: i64,
    pub modes: AccessModes,
    pub block: bool,
    pub attributes_class: Name,
    pub labels: Arc<Labels>,
    pub affinity: Option<Arc<NodeSelector>>,
    pub driver: Option<Name>,
    pub claim: Option<ClaimRef>,
    /// Reclaim policy `Delete` or `Recycle`.
    pub erases: bool,
    /// Failed, or being deleted.
    pub unusable: bool,
}

impl Volume {
    pub(super) fn read(volume: Json<'_>, labels: Arc<Labels>, affinities: &mut Interner<NodeSelector>) -> Self {
        let (meta, spec) = (volume.get("metadata"), volume.get("spec"));
        let claim = spec.get("claimRef");
        Self {
            name: meta.get("name").text().into(),
            class: class_field(volume).text().into(),
            size: Quantity::read(spec.dig(&["capacity", "storage"])).map_or(0, Quantity::units),
            modes: AccessModes::read(spec.get("accessModes")),
            block: spec.get("volumeMode").text() == "Block",
            attributes_class: spec.get("volumeAttributesClassName").text().into(),
            labels,
            affinity: NodeSelector::read(spec.dig(&["nodeAffinity", "required"])).map(|terms| affinities.share(terms)),
            driver: spec.dig(&["csi", "driver"]).filled().map(Name::from),
            claim: claim.exists().then(|| ClaimRef {
                namespace: claim.get("namespace").text().into(),
                name: claim.get("name").text().into(),
                has_uid: claim.get("uid").filled().is_some(),
            }),
            erases: matches!(spec.get("persistentVolumeReclaimPolicy").text(), "Delete" | "Recycle"),
            unusable: meta.get("deletionTimestamp").exists() || volume.dig(&["status", "phase"]).text() == "Failed",
        }
    }

    /// An unclaimed volume counts as free even while it is still Pending.
    pub fn is_free(&self) -> bool {
        self.claim.is_none() && !self.unusable
    }

    /// What the binder checks even of a volume that is reserved for the claim.
    pub fn holds(&self, claim: &ClaimSpec<'_>) -> bool {
        self.size >= *claim.size && self.block == claim.block && self.attributes_class == claim.attributes_class
    }

    pub fn suits(&self, claim: &ClaimSpec<'_>) -> bool {
        self.holds(claim)
            && self.modes.covers(*claim.modes)
            && claim.selector.as_ref().is_none_or(|selector| selector.matches(&self.labels))
    }
}

/// A CSIStorageCapacity.
#[derive(PartialEq)]
pub struct Capacity {
    pub class: Name,
    pub nodes: Option<Selector>,
    pub total: Option<i64>,
    pub largest: i64,
}

impl Capacity {
    pub fn read(capacity: Json<'_>) -> Self {
        let size = |key| Quantity::read(capacity.get(key)).map(Quantity::units);
        Self {
            class: capacity.get("storageClassName").text().into(),
            nodes: Selector::read(capacity.get("nodeTopology")),
            total: size("capacity"),
            largest: size("maximumVolumeSize").or(size("capacity")).unwrap_or(0),
        }
    }
}
