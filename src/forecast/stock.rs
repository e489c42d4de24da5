//! Matching claims to prepared volumes.

use std::sync::Arc;

use foldhash::HashMap;

use super::want::{Pick, Want};
use super::{Doubt, Member, Scene};
use crate::cluster::{NodeId, Shelf, Volume};

#[derive(Default)]
pub struct Stock<'a> {
    pub wants: Vec<Want<'a>>,
}

impl<'a> Stock<'a> {
    pub fn new(scene: Scene<'a>, members: &[Member<'a>], doubts: &mut Vec<Doubt<'a>>) -> Self {
        let mut wants: Vec<Want<'a>> = Vec::new();
        for (index, member) in members.iter().enumerate() {
            for (template, sourcing) in member.sourcing.iter().enumerate() {
                let spec = &member.group.claims[template].spec;
                if sourcing.flaw.is_some() || spec.volume_name.is_some() || member.unbound(template) == 0 {
                    continue;
                }
                let restricted = sourcing.provisions.then(|| sourcing.provisioned_on(scene, spec));
                if matches!(restricted, Some(None)) && sourcing.supply.shelves.is_empty() {
                    continue;
                }
                let class_of = |want: &Want<'_>| members[want.member].sourcing[want.template].class_name;
                wants.push(Want {
                    member: index,
                    template,
                    spec,
                    supply: Arc::clone(&sourcing.supply),
                    class: wants.iter().position(|want| class_of(want) == sourcing.class_name).unwrap_or(wants.len()),
                    provisioned_on: restricted.map(|nodes| nodes.unwrap_or_else(|| scene.cluster.nodes.all().clone())),
                    largest: i64::MAX,
                    shared: HashMap::default(),
                });
            }
        }
        let mut stock = Self { wants };
        for index in 0..stock.wants.len() {
            let want = &stock.wants[index];
            if !members[want.member].sourcing[want.template].waits() {
                stock.bind_at_once(scene, index, members, doubts);
            }
            let want = &mut stock.wants[index];
            want.shared = want.supply.shared.iter().map(|&shelf| (shelf, want.on_shelf(shelf))).collect();
        }
        stock
    }

    /// The volume controller binds such a claim before its pod is placed, to the smallest volume that
    /// suits. That is the same as letting the pod choose only if it leaves no choice of volumes.
    fn bind_at_once(&mut self, scene: Scene<'a>, index: usize, members: &[Member<'a>], doubts: &mut Vec<Doubt<'a>>) {
        let want = &self.wants[index];
        let unbound = |want: &Want<'_>| members[want.member].unbound(want.template) as usize;
        let claims: usize = self.wants.iter().filter(|other| other.class == want.class).map(unbound).sum();
        let mut suitable: Vec<&Volume> = want.supply.free_volumes().filter(|volume| volume.suits(want.spec)).collect();
        suitable.sort_by_key(|volume| volume.size);
        // It looks at volumes with fewer access modes first.
        let by_size_alone = suitable.windows(2).all(|pair| pair[0].modes == pair[1].modes);
        let largest = suitable.get(claims - 1).filter(|_| by_size_alone).map_or(i64::MAX, |volume| volume.size);
        let candidates = suitable.iter().filter(|volume| volume.size <= largest).count();
        let is_everywhere = |shelf: &Shelf| {
            shelf.nodes.len() == scene.cluster.nodes.count()
                || !shelf.volumes.iter().any(|volume| volume.size <= largest && volume.suits(want.spec))
        };
        let is_determined = self.wants.len() == 1 && candidates == claims;
        if !is_determined && !want.supply.shelves.iter().all(is_everywhere) {
            let why = "its claims are bound at once, to volumes picked without regard to where the pods can run";
            let fix = "use a class with volumeBindingMode: WaitForFirstConsumer";
            doubts.push(Doubt::new(want.member, want.spec.class.field, why, fix));
        }
        self.wants[index].largest = largest;
    }

    pub fn want_of(&self, member: usize, template: usize) -> Option<usize> {
        self.wants.iter().position(|want| (want.member, want.template) == (member, template))
    }

    /// Those of `wants` that only a prepared volume can serve on this node.
    fn unprovisioned<'s>(
        &'s self,
        wants: &'s [usize],
        node: NodeId,
    ) -> impl Iterator<Item = (usize, &'s Want<'a>)> + Clone {
        wants.iter().map(|&index| (index, &self.wants[index])).filter(move |(_, want)| !want.is_provisioned_on(node))
    }

    /// No more pods than this can get their volumes on a node; with the want that sets the bound.
    pub fn most_pods(&self, wants: &[usize], node: NodeId, taken: &[Pick]) -> Option<(i64, usize)> {
        let needy = self.unprovisioned(wants, node);
        let per_pod = |want: &Want<'_>| needy.clone().filter(|(_, other)| other.is_within(want)).count() as i64;
        needy.clone().map(|(index, want)| (want.free_at(node, taken) / per_pod(want), index)).min()
    }

    /// At least this many of `pods` get their volumes on a node, whatever the order. Other pods bring
    /// the claims `here` to this node, and the claims `anywhere` to any node: a count for each want.
    pub fn sure_pods(
        &self,
        wants: &[usize],
        pods: i64,
        node: NodeId,
        taken: &[Pick],
        here: &[i64],
        anywhere: &[i64],
    ) -> i64 {
        let mut sure = pods;
        for (index, threshold) in self.wants.iter().enumerate() {
            let is_shared = threshold.is_shared_at(node);
            let others = if is_shared { anywhere } else { here };
            let is_in_play = wants.contains(&index) || others.get(index).is_some_and(|&claims| claims > 0);
            if !is_in_play || !self.unprovisioned(wants, node).any(|(_, own)| own.is_alike(threshold)) {
                continue;
            }
            let per_pod = wants.iter().filter(|&&own| self.wants[own].can_starve(threshold)).count() as i64;
            let rivals = self.wants.iter().zip(others).filter(|(other, _)| other.can_starve(threshold));
            let left = threshold.free_at(node, taken) - rivals.map(|(_, claims)| claims).sum::<i64>();
            // Our own pods on other nodes draw on a shared shelf too, so it serves all of them or none for sure.
            match left.checked_div(per_pod) {
                Some(served) if is_shared && served < pods => return 0,
                Some(served) => sure = sure.min(served.max(0)),
                None => {}
            }
        }
        sure
    }

    /// Takes a pod's volumes as the binder does: for each claim, the smallest that suits. `Ok` says
    /// whether a tie was broken that could matter; `Err` names the want that found none.
    pub fn take(&self, wants: &[usize], node: NodeId, taken: &mut Vec<Pick>) -> Result<bool, usize> {
        let (before, mut tied) = (taken.len(), false);
        for &index in wants {
            let want = &self.wants[index];
            let is_mixed = self.wants.iter().any(|other| other.class == want.class && !other.is_alike(want));
            let mut found: Vec<Pick> = Vec::new();
            for &shelf in want.supply.shelves_at(node) {
                let volumes = &want.supply.shelves[shelf].volumes;
                let large_enough = volumes.partition_point(|volume| volume.size < *want.spec.size)..volumes.len();
                let picks = large_enough.map(|index| Pick { class: want.class, shelf, index });
                let free = picks.filter(|pick| want.accepts(want.volume(pick)) && !taken.contains(pick));
                found.extend(free.take(if is_mixed { 64 } else { 1 }));
            }
            match found.iter().min_by_key(|pick| want.volume(pick).size) {
                Some(best) => {
                    let differs = |pick: &Pick| {
                        let suits_alike =
                            |other: &Want<'_>| other.accepts(want.volume(pick)) == other.accepts(want.volume(best));
                        pick.shelf != best.shelf
                            || !self.wants.iter().filter(|other| other.class == want.class).all(suits_alike)
                    };
                    tied |= found.iter().any(|pick| want.volume(pick).size == want.volume(best).size && differs(pick));
                    taken.push(*best);
                }
                None if want.is_provisioned_on(node) => {}
                None => {
                    taken.truncate(before);
                    return Err(index);
                }
            }
        }
        Ok(tied)
    }

    /// Names a volume without naming its node, unless several nodes share it.
    pub fn position(&self, pick: &Pick) -> (usize, Option<usize>, usize) {
        (pick.class, self.wants[pick.class].shared.contains_key(&pick.shelf).then_some(pick.shelf), pick.index)
    }

    /// Claims of equal size are taken in no fixed order, which matters if they are not alike.
    pub fn is_order_open(&self, wants: &[usize]) -> bool {
        let clash = |a: &Want<'_>, b: &Want<'_>| a.is_same_kind(b) && !a.is_alike(b) && a.spec.size == b.spec.size;
        wants.iter().any(|&a| wants.iter().any(|&b| clash(&self.wants[a], &self.wants[b])))
    }
}
