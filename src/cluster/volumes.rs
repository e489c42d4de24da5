//! The volumes and reported capacities of the cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::RwLock;

use super::nodes::Nodes;
use super::storage::{Capacity, Volume};
use super::supply::Supply;
use crate::api::Name;

type Key = (Name, Name);

#[derive(Default)]
pub struct Volumes {
    by_name: HashMap<Name, Arc<Volume>>,
    per_class: HashMap<Name, usize>,
    /// Volumes that name a claim but no uid, by namespace and claim.
    reserved: BTreeMap<Key, Arc<Volume>>,
    pub(super) capacities: BTreeMap<Key, Capacity>,
    supplies: RwLock<HashMap<Name, Arc<Supply>>>,
}

impl Volumes {
    pub fn get(&self, name: &str) -> Option<&Volume> {
        self.by_name.get(name).map(Arc::as_ref)
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.by_name.keys()
    }

    pub fn any_of_class(&self, class: &str) -> bool {
        self.per_class.contains_key(class)
    }

    /// The volumes reserved for claims whose names start with `prefix`, each with that name.
    pub fn reserved_for<'a>(&'a self, namespace: &str, prefix: &str) -> impl Iterator<Item = (&'a str, &'a Volume)> {
        let from = self.reserved.range((Name::from(namespace), Name::from(prefix))..);
        let ours = from.take_while(move |((space, claim), _)| space == namespace && claim.starts_with(prefix));
        ours.map(|((_, claim), volume)| (claim.as_str(), volume.as_ref()))
    }

    pub(super) fn set(&mut self, name: &str, volume: Option<Volume>, nodes: &Nodes) {
        if self.get(name) == volume.as_ref() {
            return;
        }
        if let Some(old) = self.by_name.remove(name) {
            self.set_free(&old, false, nodes);
            if let Some(key) =
                reservation(&old).filter(|key| self.reserved.get(key).is_some_and(|held| held.name == name))
            {
                self.reserved.remove(&key);
            }
            match self.per_class.get_mut(&old.class) {
                Some(count @ 2..) => *count -= 1,
                _ => drop(self.per_class.remove(&old.class)),
            }
        }
        if let Some(volume) = volume.map(Arc::new) {
            self.set_free(&volume, true, nodes);
            self.reserved.extend(reservation(&volume).map(|key| (key, Arc::clone(&volume))));
            *self.per_class.entry(volume.class.clone()).or_default() += 1;
            self.by_name.insert(name.into(), volume);
        }
    }

    /// Volumes are bound one after another while a database starts, and a rebuild would pass over them all.
    fn set_free(&mut self, volume: &Arc<Volume>, is_free: bool, nodes: &Nodes) {
        if !volume.is_free() {
            return;
        }
        let supplies = self.supplies.get_mut();
        match supplies.get_mut(&volume.class).and_then(Arc::get_mut).filter(|supply| supply.is_current(nodes)) {
            Some(supply) => supply.set_free(volume, is_free, nodes),
            None => drop(supplies.remove(&volume.class)),
        }
    }

    pub(super) fn set_capacity(&mut self, key: Key, capacity: Option<Capacity>) {
        for changed in self.capacities.remove(&key).iter().chain(&capacity) {
            self.supplies.get_mut().remove(&changed.class);
        }
        self.capacities.extend(capacity.map(|capacity| (key, capacity)));
    }

    /// Built on first use, and again after a change of capacities, or of the nodes that reach the volumes.
    pub fn supply(&self, class: &str, nodes: &Nodes) -> Arc<Supply> {
        if let Some(supply) = self.supplies.read().get(class).filter(|supply| supply.is_current(nodes)) {
            return Arc::clone(supply);
        }
        let of_class = self.any_of_class(class).then(|| self.by_name.values()).into_iter().flatten();
        let free = of_class.filter(|volume| volume.is_free() && volume.class == class);
        let capacities = self.capacities.values().filter(|capacity| capacity.class == class);
        let supply = Arc::new(Supply::new(free, capacities, nodes));
        let mut supplies = self.supplies.write();
        // Class names come from users' manifests.
        if supplies.len() > self.per_class.len() + 64 {
            supplies.clear();
        }
        supplies.insert(class.into(), Arc::clone(&supply));
        supply
    }
}

fn reservation(volume: &Volume) -> Option<Key> {
    let claim = volume.claim.as_ref().filter(|claim| !claim.has_uid && !volume.unusable)?;
    Some((claim.namespace.clone(), claim.name.clone()))
}
