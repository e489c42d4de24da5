//! Which replica an operator pins to which of its listed topologies.

use crate::api::Selector;
use crate::cluster::{Cluster, NodeSet, reach};
use crate::forecast::Member;
use crate::forecast::census::Replica;
use crate::workload::Pin;

/// The turns that are dealt one by one. Past them, the shares have long settled at the weights.
const MOST_TURNS: u32 = 4096;

/// A pin, or none, and a number of replicas.
type Share = (Option<usize>, u32);

pub fn nodes_of(cluster: &Cluster, pin: &Pin) -> NodeSet {
    cluster.nodes.satisfying(&Selector::of(&pin.labels).0)
}

/// The pin of each known replica, and the shares of the fresh ones.
pub fn assign(cluster: &Cluster, member: &Member<'_>) -> (Vec<Option<usize>>, Vec<Share>) {
    let (pins, census) = (&member.group.pins, &member.census);
    if pins.is_empty() {
        return (vec![None; census.known.len()], Vec::from_iter((census.fresh > 0).then_some((None, census.fresh))));
    }
    let nodes: Vec<_> = pins.iter().map(|pin| nodes_of(cluster, pin)).collect();
    // A pin is for good, so where a replica is, or its volume, shows which one it has.
    let found = |replica: &Replica<'_>| {
        let volume = replica.held.iter().find_map(|held| held.volume?.affinity.as_deref());
        let node =
            replica.node.filter(|_| !member.is_replaced).or_else(|| reach(&cluster.nodes, Some(volume?)).minimum())?;
        Some(nodes.iter().position(|pinned| pinned.contains(node)))
    };
    let known: Vec<_> = census.known.iter().map(found).collect();
    let mut dealer =
        Dealer { weights: pins.iter().map(|pin| pin.weight.into()).collect(), counts: vec![0; pins.len()] };
    known.iter().flatten().flatten().for_each(|&pin| dealer.counts[pin] += 1);
    let known = known.into_iter().map(|pin| pin.unwrap_or_else(|| Some(dealer.deal()))).collect();

    let mut shares = vec![0_u32; pins.len()];
    (0..census.fresh.min(MOST_TURNS)).for_each(|_| shares[dealer.deal()] += 1);
    let rest = census.fresh.saturating_sub(MOST_TURNS);
    shares.iter_mut().for_each(|share| *share += (u64::from(*share) * u64::from(rest) / u64::from(MOST_TURNS)) as u32);
    shares[0] += census.fresh - shares.iter().sum::<u32>();
    (
        known,
        shares.into_iter().enumerate().filter(|(_, share)| *share > 0).map(|(pin, share)| (Some(pin), share)).collect(),
    )
}

struct Dealer {
    weights: Vec<i128>,
    counts: Vec<i128>,
}

impl Dealer {
    /// Empty topologies come first, then the one furthest below its share; of equals, the first listed.
    fn deal(&mut self) -> usize {
        let (total, total_weight): (i128, i128) = (self.counts.iter().sum(), self.weights.iter().sum());
        let behind = |pin: &usize| {
            let count = if self.counts[*pin] == 0 { -(self.counts.len() as i128) } else { self.counts[*pin] };
            self.weights[*pin] * total - count * total_weight
        };
        let pin = (0..self.counts.len()).rev().max_by_key(behind).unwrap_or(0);
        self.counts[pin] += 1;
        pin
    }
}
