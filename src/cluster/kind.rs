//! The kinds that scheduling depends on.

use crate::json::Json;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Namespace,
    Node,
    Class,
    CsiDriver,
    CsiNode,
    Capacity,
    Volume,
    Claim,
    Pod,
    Quota,
    LimitRange,
    PriorityClass,
    Lease,
    AutoscalerStatus,
    NodePool,
}

/// Where a kind lives in the API.
#[derive(Clone, Copy, Debug)]
pub struct Endpoint {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    /// A field selector that leaves out what is of no use.
    pub only: &'static str,
}

impl Endpoint {
    pub const fn new(api_version: &'static str, kind: &'static str, plural: &'static str) -> Self {
        Self { api_version, kind, plural, only: "" }
    }

    pub fn group(&self) -> &'static str {
        group_of(self.api_version)
    }

    /// Whether an object is of this kind, in any version.
    pub fn holds(&self, object: Json<'_>) -> bool {
        object.get("kind").scalar() == self.kind && group_of(object.get("apiVersion").scalar()) == self.group()
    }
}

fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

pub const AUTOSCALER_STATUS: &str = "cluster-autoscaler-status";

impl Kind {
    pub const ALL: [Self; 15] = [
        Self::Namespace,
        Self::Node,
        Self::Class,
        Self::CsiDriver,
        Self::CsiNode,
        Self::Capacity,
        Self::Volume,
        Self::Claim,
        Self::Pod,
        Self::Quota,
        Self::LimitRange,
        Self::PriorityClass,
        Self::Lease,
        Self::AutoscalerStatus,
        Self::NodePool,
    ];

    pub const fn endpoint(self) -> Endpoint {
        const STORAGE: &str = "storage.k8s.io/v1";
        match self {
            Self::Namespace => Endpoint::new("v1", "Namespace", "namespaces"),
            Self::Node => Endpoint::new("v1", "Node", "nodes"),
            Self::Class => Endpoint::new(STORAGE, "StorageClass", "storageclasses"),
            Self::CsiDriver => Endpoint::new(STORAGE, "CSIDriver", "csidrivers"),
            Self::CsiNode => Endpoint::new(STORAGE, "CSINode", "csinodes"),
            Self::Capacity => Endpoint::new(STORAGE, "CSIStorageCapacity", "csistoragecapacities"),
            Self::Volume => Endpoint::new("v1", "PersistentVolume", "persistentvolumes"),
            Self::Claim => Endpoint::new("v1", "PersistentVolumeClaim", "persistentvolumeclaims"),
            Self::Pod => {
                Endpoint { only: "status.phase!=Succeeded,status.phase!=Failed", ..Endpoint::new("v1", "Pod", "pods") }
            }
            Self::Quota => Endpoint::new("v1", "ResourceQuota", "resourcequotas"),
            Self::LimitRange => Endpoint::new("v1", "LimitRange", "limitranges"),
            Self::PriorityClass => Endpoint::new("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses"),
            Self::Lease => Endpoint {
                only: "metadata.namespace!=kube-node-lease",
                ..Endpoint::new("coordination.k8s.io/v1", "Lease", "leases")
            },
            Self::AutoscalerStatus => Endpoint {
                only: "metadata.name=cluster-autoscaler-status",
                ..Endpoint::new("v1", "ConfigMap", "configmaps")
            },
            Self::NodePool => Endpoint::new("karpenter.sh/v1", "NodePool", "nodepools"),
        }
    }

    pub fn is_namespaced(self) -> bool {
        use Kind::{AutoscalerStatus, Capacity, Claim, Lease, LimitRange, Pod, Quota};
        matches!(self, Capacity | Claim | Pod | Quota | LimitRange | Lease | AutoscalerStatus)
    }

    pub fn of(object: Json<'_>) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.endpoint().holds(object))
    }
}

/// A set of kinds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kinds(u16);

impl Kinds {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self::of(&Kind::ALL);

    pub const fn of(kinds: &[Kind]) -> Self {
        let (mut bits, mut index) = (0, 0);
        while index < kinds.len() {
            bits |= 1 << kinds[index] as u16;
            index += 1;
        }
        Self(bits)
    }

    pub fn contains(self, kind: Kind) -> bool {
        self.0 & (1 << kind as u16) != 0
    }

    pub fn set(&mut self, kind: Kind, present: bool) {
        self.0 = self.0 & !(1 << kind as u16) | u16::from(present) << kind as u16;
    }

    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn within(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = Kind> {
        Kind::ALL.into_iter().filter(move |&kind| self.contains(kind))
    }
}

impl FromIterator<Kind> for Kinds {
    fn from_iter<I: IntoIterator<Item = Kind>>(kinds: I) -> Self {
        kinds.into_iter().fold(Self::NONE, |all, kind| all.union(Self::of(&[kind])))
    }
}

impl std::fmt::Display for Kinds {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&crate::text::listed(self.iter().map(|kind| kind.endpoint().plural), 4))
    }
}
