//! A compact index of what scheduling depends on, fed alike by watches and by snapshot files.

mod by_label;
mod domains;
mod intern;
mod kind;
mod namespace;
mod nodes;
mod pods;
mod postings;
mod priority;
mod schedulers;
mod select;
mod storage;
mod supply;
mod table;
mod version;
mod views;
mod volumes;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

pub use domains::Domains;
pub use kind::{Endpoint, Kind, Kinds};
pub use namespace::{Bounds, LimitRange, Namespace, Quota};
pub use nodes::{Node, NodeId, NodeSet, Nodes, PLENTY};
pub use pods::{Pod, Whereabouts};
pub use schedulers::Liveness;
pub use storage::{Claim, Class, NO_PROVISIONER, Volume};
pub use supply::{Shelf, Supply, reach};
pub use table::{Row, RowId};
pub use version::Version;
pub use views::TaintGroup;

use crate::api::{Labels, Name, NodeSelector, Resources, Taint, timestamp};
use crate::json::Json;
use intern::{Interner, LabelPool};
use nodes::{NodeDriver, NodeTraits};
use priority::Priority;

#[derive(Default)]
pub struct Cluster {
    pub version: Option<Version>,
    /// Kinds that could not be read, or whose watch is broken.
    pub unknown: Kinds,
    pub nodes: Nodes,
    pub pods: pods::Pods,
    pub claims: table::Table<Claim>,
    pub volumes: volumes::Volumes,
    pub classes: BTreeMap<Name, Class>,
    /// CSIDrivers, and whether each reports its capacity.
    pub drivers: BTreeMap<Name, bool>,
    pub namespaces: HashMap<Name, Namespace>,
    pub priorities: BTreeMap<Name, Priority>,
    pub schedulers: schedulers::Schedulers,
    autoscaler_status: BTreeSet<Name>,
    node_pools: BTreeSet<Name>,
    class_parameters: Vec<Name>,
    labels: LabelPool,
    affinities: Interner<NodeSelector>,
}

impl Cluster {
    /// An empty cluster that will keep these parameters of each StorageClass.
    pub fn new(class_parameters: &[Name]) -> Self {
        Self { class_parameters: class_parameters.to_vec(), ..Self::default() }
    }

    /// Adds or replaces an object. `home` is its namespace if it names none.
    pub fn apply(&mut self, kind: Kind, object: Json<'_>, home: &str) {
        let (meta, spec) = (object.get("metadata"), object.get("spec"));
        let (namespace, name) = key_of(kind, object, home);
        let mut labels = || self.labels.read(meta.get("labels"));
        match kind {
            Kind::Namespace => {
                let labels = Labels::clone(&labels()).under(&Labels::of(&[(NAMESPACE_NAME, name)]));
                let known = self.namespaces.entry(name.into()).or_default();
                (known.labels, known.alters_placement) = (Some(labels), Namespace::alters_placement(object));
            }
            Kind::Node => {
                let status = object.get("status");
                self.nodes.set_traits(name, Some(NodeTraits::read(object, labels())));
                self.nodes.set_allocatable(name, Resources::read(status.get("allocatable").or(status.get("capacity"))));
            }
            Kind::Class => drop(self.classes.insert(name.into(), Class::read(object, &self.class_parameters))),
            Kind::CsiDriver => drop(self.drivers.insert(name.into(), spec.get("storageCapacity").is_true())),
            Kind::CsiNode => {
                self.nodes.set_drivers(name, Some(spec.get("drivers").items().map(NodeDriver::read).collect()))
            }
            Kind::Capacity => {
                self.volumes.set_capacity((namespace.into(), name.into()), Some(storage::Capacity::read(object)));
            }
            Kind::Volume => {
                self.volumes.set(name, Some(Volume::read(object, labels(), &mut self.affinities)), &self.nodes)
            }
            Kind::Claim => drop(self.claims.put(namespace, name, labels(), Claim::read(object))),
            Kind::Pod => self.pods.apply(&mut self.nodes, (namespace, name), labels(), object),
            Kind::Quota => {
                self.namespaces.entry(namespace.into()).or_default().quotas.insert(name.into(), Quota::read(object));
            }
            Kind::LimitRange => {
                let ranges = &mut self.namespaces.entry(namespace.into()).or_default().limit_ranges;
                ranges.insert(name.into(), LimitRange::read(object));
            }
            Kind::PriorityClass => drop(self.priorities.insert(name.into(), Priority::read(object))),
            Kind::Lease => self.schedulers.renew(namespace, name, timestamp(spec.get("renewTime"))),
            Kind::AutoscalerStatus if name == kind::AUTOSCALER_STATUS => {
                self.autoscaler_status.insert(namespace.into());
            }
            Kind::AutoscalerStatus => {}
            Kind::NodePool => drop(self.node_pools.insert(name.into())),
        }
    }

    pub fn delete(&mut self, kind: Kind, namespace: &str, name: &str) {
        let mut edit_namespace = |namespace: &str, edit: &dyn Fn(&mut Namespace)| {
            if self.namespaces.get_mut(namespace).is_some_and(|known| {
                edit(known);
                known.is_unused()
            }) {
                self.namespaces.remove(namespace);
            }
        };
        match kind {
            Kind::Namespace => edit_namespace(name, &|known| (known.labels, known.alters_placement) = (None, false)),
            Kind::Quota => edit_namespace(namespace, &|known| drop(known.quotas.remove(name))),
            Kind::LimitRange => edit_namespace(namespace, &|known| drop(known.limit_ranges.remove(name))),
            Kind::Node => self.nodes.set_traits(name, None),
            Kind::Class => drop(self.classes.remove(name)),
            Kind::CsiDriver => drop(self.drivers.remove(name)),
            Kind::CsiNode => self.nodes.set_drivers(name, None),
            Kind::Capacity => self.volumes.set_capacity((namespace.into(), name.into()), None),
            Kind::Volume => self.volumes.set(name, None, &self.nodes),
            Kind::Claim => drop(self.claims.remove(namespace, name)),
            Kind::Pod => self.pods.delete(&mut self.nodes, namespace, name),
            Kind::PriorityClass => drop(self.priorities.remove(name)),
            Kind::Lease => drop(self.schedulers.leases.remove(&(name.into(), namespace.into()))),
            Kind::AutoscalerStatus => drop(self.autoscaler_status.remove(namespace)),
            Kind::NodePool => drop(self.node_pools.remove(name)),
        }
    }

    /// The namespace and name of every object of a kind.
    pub fn keys(&self, kind: Kind) -> Box<dyn Iterator<Item = (&str, &str)> + '_> {
        fn global<'a>(names: impl Iterator<Item = &'a Name> + 'a) -> Box<dyn Iterator<Item = (&'a str, &'a str)> + 'a> {
            Box::new(names.map(|name| ("", name.as_str())))
        }
        let (nodes, namespaces) = (self.nodes.slots().iter(), self.namespaces.iter());
        match kind {
            Kind::Namespace => global(namespaces.filter(|(_, known)| known.labels.is_some()).map(|(name, _)| name)),
            Kind::Node => global(nodes.filter(|node| node.traits.is_some()).map(|node| &node.name)),
            Kind::CsiNode => global(nodes.filter(|node| node.drivers.is_some()).map(|node| &node.name)),
            Kind::Class => global(self.classes.keys()),
            Kind::CsiDriver => global(self.drivers.keys()),
            Kind::Volume => global(self.volumes.names()),
            Kind::PriorityClass => global(self.priorities.keys()),
            Kind::NodePool => global(self.node_pools.iter()),
            Kind::Capacity => Box::new(self.volumes.capacities.keys().map(|(space, name)| (&**space, &**name))),
            Kind::Lease => Box::new(self.schedulers.leases.keys().map(|(name, space)| (&**space, &**name))),
            Kind::Claim => Box::new(self.claims.all().map(|row| (&*row.namespace, &*row.name))),
            Kind::Pod => Box::new(self.pods.table.all().map(|row| (&*row.namespace, &*row.name))),
            Kind::Quota => {
                Box::new(namespaces.flat_map(|(space, known)| known.quotas.keys().map(|name| (&**space, &**name))))
            }
            Kind::LimitRange => Box::new(
                namespaces.flat_map(|(space, known)| known.limit_ranges.keys().map(|name| (&**space, &**name))),
            ),
            Kind::AutoscalerStatus => {
                Box::new(self.autoscaler_status.iter().map(|space| (&**space, kind::AUTOSCALER_STATUS)))
            }
        }
    }

    /// Makes nodes unreachable and removes their pods, as an outage does.
    pub fn lose(&mut self, lost: &NodeSet) {
        let on_lost = self.pods.table.all().filter(|pod| pod.node().is_some_and(|node| lost.contains(node)));
        for (namespace, name) in on_lost.map(|pod| (pod.namespace.clone(), pod.name.clone())).collect::<Vec<_>>() {
            self.delete(Kind::Pod, &namespace, &name);
        }
        for node in lost.ones() {
            let (name, mut traits) = (self.nodes[node].name.clone(), self.nodes[node].traits.clone());
            if let Some(traits) = &mut traits {
                traits.taints.push(Taint::no_schedule(Taint::UNREACHABLE));
            }
            self.nodes.set_traits(&name, traits);
        }
    }

    /// An unknown version counts as current.
    pub fn is_at_least(&self, minor: u32) -> bool {
        self.version.is_none_or(|version| version >= Version(minor))
    }

    pub fn has_autoscaler(&self) -> bool {
        !self.autoscaler_status.is_empty() || !self.node_pools.is_empty() || self.nodes.on_demand > 0
    }

    pub fn namespace_labels(&self, namespace: &str) -> Cow<'_, Labels> {
        let known = self.namespaces.get(namespace).and_then(|known| known.labels.as_ref());
        known.map_or_else(|| Cow::Owned(Labels::of(&[(NAMESPACE_NAME, namespace)])), Cow::Borrowed)
    }

    /// The class that a claim without one gets: the newest default, or of equals the first by name.
    pub fn default_class(&self) -> Option<&Class> {
        let defaults = self.classes.values().filter(|class| class.is_default);
        defaults.min_by_key(|class| std::cmp::Reverse(class.created.unwrap_or(i64::MAX)))
    }

    pub fn volume_of(&self, claim: &Claim) -> Option<&Volume> {
        self.volumes.get(claim.volume.as_ref()?)
    }
}

const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";

/// An object's namespace, empty for a kind without one, and its name.
pub fn key_of<'d>(kind: Kind, object: Json<'d>, home: &'d str) -> (&'d str, &'d str) {
    key_in(kind.is_namespaced(), object, home)
}

pub fn key_in<'d>(is_namespaced: bool, object: Json<'d>, home: &'d str) -> (&'d str, &'d str) {
    let meta = object.get("metadata");
    (if is_namespaced { meta.get("namespace").filled().unwrap_or(home) } else { "" }, meta.get("name").text())
}
