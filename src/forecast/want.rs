//! Which prepared volumes the claims of one template can take.

use std::sync::Arc;

use foldhash::HashMap;

use crate::api::ClaimSpec;
use crate::cluster::{NodeId, NodeSet, Supply, Volume};

/// A claim template whose claims may take prepared volumes, or cannot be provisioned everywhere.
pub struct Want<'a> {
    pub member: usize,
    pub template: usize,
    pub spec: &'a ClaimSpec<'a>,
    pub supply: Arc<Supply>,
    /// The first want of the same class.
    pub class: usize,
    /// Where a volume is made if none is free; `None` if nowhere.
    pub provisioned_on: Option<NodeSet>,
    /// Immediate binding takes the smallest volumes wherever they are, so it never gets to larger ones.
    pub largest: i64,
    /// Suitable volumes on each shelf that several nodes share.
    pub shared: HashMap<usize, i64>,
}

impl Want<'_> {
    pub fn accepts(&self, volume: &Volume) -> bool {
        volume.size <= self.largest && volume.suits(self.spec)
    }

    pub fn is_provisioned_on(&self, node: NodeId) -> bool {
        self.provisioned_on.as_ref().is_some_and(|nodes| nodes.contains(node))
    }

    pub fn is_same_kind(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.spec, other.spec);
        (self.class, ours.block, &ours.attributes_class) == (other.class, theirs.block, &theirs.attributes_class)
    }

    /// They differ at most in size, so the binder's best fit never lets one spoil the other needlessly.
    pub fn is_alike(&self, other: &Self) -> bool {
        self.is_same_kind(other) && (&self.spec.modes, &self.spec.selector) == (&other.spec.modes, &other.spec.selector)
    }

    /// Every volume that suits this want suits `other`.
    pub fn is_within(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.spec, other.spec);
        self.is_same_kind(other)
            && *ours.size >= *theirs.size
            && self.largest <= other.largest
            && ours.modes.covers(*theirs.modes)
            && (theirs.selector.is_none() || ours.selector == theirs.selector)
    }

    /// It may take a volume that `other` needs, although another would do.
    pub fn can_starve(&self, other: &Self) -> bool {
        self.is_same_kind(other) && !(self.is_alike(other) && *self.spec.size < *other.spec.size)
    }

    pub fn on_shelf(&self, shelf: usize) -> i64 {
        let count = || self.supply.shelves[shelf].volumes.iter().filter(|volume| self.accepts(volume)).count() as i64;
        if self.shared.is_empty() { count() } else { self.shared.get(&shelf).copied().unwrap_or_else(count) }
    }

    /// The suitable volumes that a node reaches and that are not taken.
    pub fn free_at(&self, node: NodeId, taken: &[Pick]) -> i64 {
        let shelves = self.supply.shelves_at(node);
        let is_ours =
            |pick: &&Pick| pick.class == self.class && shelves.contains(&pick.shelf) && self.accepts(self.volume(pick));
        shelves.iter().map(|&shelf| self.on_shelf(shelf)).sum::<i64>() - taken.iter().filter(is_ours).count() as i64
    }

    pub fn is_shared_at(&self, node: NodeId) -> bool {
        !self.shared.is_empty() && self.supply.shelves_at(node).iter().any(|shelf| self.shared.contains_key(shelf))
    }

    /// Equal for two nodes whose volumes this want cannot tell apart.
    pub fn view_from(&self, node: NodeId) -> impl std::hash::Hash + use<> {
        let view = |&shelf: &usize| {
            let volumes = &self.supply.shelves[shelf].volumes;
            let is_shared = self.shared.contains_key(&shelf);
            // Next to a shared shelf, sizes decide which shelf is drawn on; else only their order counts.
            let size = |index: usize| {
                if self.is_shared_at(node) {
                    volumes[index].size
                } else {
                    i64::from(index > 0 && volumes[index - 1].size == volumes[index].size)
                }
            };
            let own =
                (0..volumes.len()).filter(|_| !is_shared).map(|index| (self.accepts(&volumes[index]), size(index)));
            (is_shared.then_some(shelf), own.collect::<Vec<_>>())
        };
        (self.is_provisioned_on(node), self.supply.shelves_at(node).iter().map(view).collect::<Vec<_>>())
    }

    pub fn volume(&self, pick: &Pick) -> &Volume {
        &self.supply.shelves[pick.shelf].volumes[pick.index]
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Pick {
    pub class: usize,
    pub shelf: usize,
    pub index: usize,
}
