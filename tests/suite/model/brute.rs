//! The scheduler's filters written out plainly, and every order tried. It shares no code with the forecast.

use std::collections::{BTreeMap, HashSet};

use fastrand::Rng;

use super::{Key, Model, Target, Template};

/// A group and an ordinal.
type Replica = (usize, usize);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Placement {
    /// Each pod's node, and whether it has the earlier template.
    pub pods: BTreeMap<Replica, (usize, bool)>,
    /// The node on which a replica's claims were bound, and the local volumes that they took.
    pub claims: BTreeMap<Replica, (usize, Vec<usize>)>,
}

/// Any pod, as the filters see it.
struct Seen<'m> {
    node: usize,
    group: Option<usize>,
    is_old: bool,
    cpu: u32,
    gpu: u32,
    has_port: bool,
    attaches: bool,
    apart: &'m [(Key, Target)],
}

fn selects(target: Target, group: Option<usize>) -> bool {
    match target {
        Target::Group(wanted) => group == Some(wanted),
        Target::AllGroups => group.is_some(),
        Target::Web => group.is_none(),
    }
}

impl Model {
    fn seen(&self, placement: &Placement) -> Vec<Seen<'_>> {
        let web = self.web.iter().map(|web| Seen {
            node: web.node,
            group: None,
            is_old: false,
            cpu: web.cpu,
            gpu: 0,
            has_port: web.has_port,
            attaches: false,
            apart: web.repels.as_slice(),
        });
        let ours = placement.pods.iter().map(|(&(group, _), &(node, is_old))| {
            let Template { cpu, gpu, has_port, apart, .. } =
                &self.before.as_ref().filter(|_| is_old).unwrap_or(&self.groups)[group].template;
            Seen {
                node,
                group: Some(group),
                is_old,
                cpu: *cpu,
                gpu: *gpu,
                has_port: *has_port,
                attaches: self.groups[group].zonal,
                apart,
            }
        });
        web.chain(ours).collect()
    }

    fn admits(&self, others: &[Seen<'_>], group: usize, node: usize) -> bool {
        let (pod, here) = (&self.groups[group].template, || others.iter().filter(|other| other.node == node));
        let is_selected = |node: usize| pod.pool.is_none_or(|pool| self.nodes[node].pool == pool);
        let is_tolerated = |node: usize| pod.tolerates || !self.nodes[node].tainted;
        let shares = |other: &Seen<'_>, key| {
            self.domain(node, key).is_some() && self.domain(node, key) == self.domain(other.node, key)
        };
        let is_apart = others.iter().all(|other| {
            pod.apart.iter().all(|&(key, target)| !(selects(target, other.group) && shares(other, key)))
                && other.apart.iter().all(|&(key, target)| !(selects(target, Some(group)) && shares(other, key)))
        });
        let is_together = pod.together.is_none_or(|(key, target)| {
            let mut matches = others
                .iter()
                .filter(|other| selects(target, other.group) && self.domain(other.node, key).is_some())
                .peekable();
            self.domain(node, key).is_some()
                && if matches.peek().is_none() {
                    selects(target, Some(group))
                } else {
                    matches.any(|other| shares(other, key))
                }
        });
        let is_spread = pod.spreads.iter().all(|spread| {
            let has_keys = |node| pod.spreads.iter().all(|spread| self.domain(node, spread.key).is_some());
            let counted = (0..self.nodes.len()).filter(|&node| {
                has_keys(node)
                    && (spread.ignores_selector || is_selected(node))
                    && (!spread.honors_taints || is_tolerated(node))
            });
            let mut counts = BTreeMap::new();
            for node in counted {
                let is_counted = |other: &&Seen<'_>| {
                    other.node == node && selects(spread.target, other.group) && !(spread.by_revision && other.is_old)
                };
                *counts.entry(self.domain(node, spread.key)).or_insert(0) += others.iter().filter(is_counted).count();
            }
            let least = if counts.len() < spread.min_domains { 0 } else { counts.values().copied().min().unwrap_or(0) };
            has_keys(node)
                && counts.get(&self.domain(node, spread.key)).unwrap_or(&0)
                    + usize::from(selects(spread.target, Some(group)))
                    <= least + spread.skew
        });
        is_selected(node)
            && is_tolerated(node)
            && here().map(|other| other.cpu).sum::<u32>() + pod.cpu <= self.nodes[node].cpu
            && (pod.gpu == 0 || here().map(|other| other.gpu).sum::<u32>() + pod.gpu <= self.nodes[node].gpu)
            && !(pod.has_port && here().any(|other| other.has_port))
            && (!self.groups[group].zonal
                || here().filter(|other| other.attaches).count() < self.nodes[node].attach_limit)
            && is_apart
            && is_together
            && is_spread
    }

    /// The placement with a replica added on each node that can take it.
    fn moves(&self, placement: &Placement, replica: Replica) -> Vec<Placement> {
        let (group, others) = (&self.groups[replica.0], self.seen(placement));
        let place = |node: usize| {
            let mut next = placement.clone();
            next.pods.insert(replica, (node, false));
            if let Some(&(first, _)) = placement.claims.get(&replica) {
                let reaches_disk =
                    !group.zonal || self.nodes[first].zone.is_none() || self.nodes[first].zone == self.nodes[node].zone;
                return (reaches_disk && (group.local.is_empty() || first == node)).then_some(next);
            }
            let (volumes, mut sizes, mut picks) = (
                &self.nodes[node].volumes,
                group.local.iter().enumerate().collect::<Vec<_>>(),
                vec![usize::MAX; group.local.len()],
            );
            sizes.sort_by_key(|(_, size)| **size);
            for (claim, size) in sizes {
                let is_taken = |volume: &usize| {
                    picks.contains(volume)
                        || placement.claims.values().any(|(on, taken)| *on == node && taken.contains(volume))
                };
                picks[claim] = (0..volumes.len())
                    .filter(|volume| volumes[*volume] >= *size && !is_taken(volume))
                    .min_by_key(|&volume| volumes[volume])?;
            }
            if group.zonal || !picks.is_empty() {
                next.claims.insert(replica, (node, picks));
            }
            Some(next)
        };
        (0..self.nodes.len()).filter(|&node| self.admits(&others, replica.0, node)).filter_map(place).collect()
    }

    /// `None` when every replica runs with its template. New pods come first, then restarts one by one.
    fn successors(&self, placement: &Placement) -> Option<Vec<Placement>> {
        let all = (0..self.groups.len())
            .flat_map(|group| (0..self.groups[group].replicas).rev().map(move |ordinal| (group, ordinal)));
        let mut waiting: Vec<Replica> = all.clone().filter(|replica| !placement.pods.contains_key(replica)).collect();
        // Replicas without claims are all alike.
        waiting.dedup_by(|a, b| a.0 == b.0 && !placement.claims.contains_key(a) && !placement.claims.contains_key(b));
        if !waiting.is_empty() {
            return Some(waiting.into_iter().flat_map(|replica| self.moves(placement, replica)).collect());
        }
        let (old, mut vacated) = (all.into_iter().find(|replica| placement.pods[replica].1)?, placement.clone());
        vacated.pods.remove(&old);
        Some(self.moves(&vacated, old))
    }

    /// Where this change starts from, if the earlier groups ended at `earlier`.
    pub fn starting_from(&self, mut earlier: Placement) -> Placement {
        earlier.pods.retain(|_, _| !self.only_claims_remain);
        earlier.pods.iter_mut().for_each(|((group, _), (_, is_old))| *is_old = self.restarts(*group));
        earlier
    }
}

/// Whether some order places every replica, and whether some order does not.
pub fn outcomes(model: &Model, start: &Placement) -> (bool, bool) {
    let (mut succeeds, mut fails, mut seen, mut stack) = (false, false, HashSet::new(), vec![start.clone()]);
    while let Some(placement) = stack.pop().filter(|_| !(succeeds && fails)) {
        match model.successors(&placement) {
            None => succeeds = true,
            Some(next) if next.is_empty() => fails = true,
            Some(next) => stack.extend(next.into_iter().filter(|next| seen.insert(next.clone()))),
        }
    }
    (succeeds, fails)
}

/// One run from an empty cluster, if it happens to place every replica.
pub fn random_placement(model: &Model, rng: &mut Rng) -> Option<Placement> {
    let mut placement = Placement::default();
    while let Some(next) = model.successors(&placement) {
        placement = rng.choice(next)?;
    }
    Some(placement)
}
