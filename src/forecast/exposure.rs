//! How unevenly a group's replicas can end up.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Forecast;
use super::problem::{Batch, merged};
use super::state::Gate;
use crate::cluster::{Domains, NodeSet};

impl Forecast<'_> {
    /// The nodes that a member's pods may use or do use.
    pub fn nodes_of(&self, member: usize) -> NodeSet {
        let mut nodes = if self.members[member].to_place() == 0 {
            super::usable_nodes(self.problem.cluster, &self.members[member].group.pod)
        } else {
            let mut allowed = self.problem.cluster.nodes.none();
            let parts = self.problem.parts.iter().filter(|part| part.member == member);
            parts.for_each(|part| allowed.union_with(&part.allowed));
            allowed
        };
        nodes.extend(self.members[member].census.running());
        nodes
    }

    /// A domain that holds, or can come to hold, at least `replicas` of a member; and how many it can.
    pub fn crowded_domain(&self, index: usize, domains: &Arc<Domains>, replicas: i64) -> Option<(usize, i64)> {
        let (problem, member) = (&self.problem, &self.members[index]);
        let mut staying: BTreeMap<usize, i64> = BTreeMap::new();
        for replica in member.census.known.iter().filter(|replica| !member.moves(replica)) {
            replica.node.and_then(|node| domains.of(node)).inspect(|&domain| *staying.entry(domain).or_default() += 1);
        }
        if let Some((&domain, &count)) = staying.iter().find(|(_, count)| **count >= replicas) {
            return Some((domain, count));
        }
        let parts = || (0..problem.parts.len()).filter(|&part| problem.parts[part].member == index);
        let state = problem.vacated();
        // A limit on these domains, or on larger ones when these are single nodes, caps each of them.
        let peak = |part: usize| {
            let own = problem.parts[part].limits.iter().map(|&limit| (limit, &problem.limits[limit]));
            let covering = own.filter(|(_, limit)| {
                limit.is_own()
                    && (domains.per_node || Arc::ptr_eq(&limit.domains, domains))
                    && problem.parts[part].allowed.is_subset(&limit.domains.labelled)
            });
            covering.map(|(index, limit)| limit.peak(state.total(index))).min().unwrap_or(i64::MAX)
        };
        let peak = parts().map(peak).max().filter(|&peak| peak >= replicas)?;

        let batches = merged(problem.batches().filter(|batch| problem.parts[batch.part].member == index));
        let gates: Vec<_> = batches.iter().map(|batch| Gate::new(problem, &state, batch).at_best()).collect();
        (0..domains.values.len()).find_map(|domain| {
            let arriving = |(batch, gate): (&Batch, &Gate<'_>)| {
                let mut pods = 0;
                for &node in domains.members[domain].iter().filter(|&&node| batch.allowed.contains(node)) {
                    pods += gate.slots(node).0.min(batch.count);
                    if pods >= batch.count {
                        break;
                    }
                }
                pods.min(batch.count)
            };
            let total = staying.get(&domain).unwrap_or(&0) + batches.iter().zip(&gates).map(arriving).sum::<i64>();
            (total >= replicas).then_some((domain, total.min(peak)))
        })
    }

    /// The replicas in each domain under a member's hard spread over `key`, if it fills them evenly.
    /// As pairs of a number of replicas and the number of domains that get it, largest first.
    pub fn split(&self, member: usize, key: &str) -> Option<Vec<(i64, usize)>> {
        let problem = &self.problem;
        let (index, limit) = problem.limits.iter().enumerate().find(|(_, limit)| {
            limit.is_spread()
                && limit.is_own()
                && limit.domains.key == key
                && problem.parts[limit.part].member == member
        })?;
        let state = problem.vacated();
        let mut counts: Vec<i64> = limit.eligible.iter().map(|&domain| state.count(index, domain)).collect();
        counts.sort_unstable();
        // The emptiest domains are filled to one level; the others already stand above it.
        let (mut pods, mut filled) = (limit.pending, 0);
        while counts.get(filled).is_some_and(|&count| count * filled as i64 <= pods) {
            pods += counts[filled];
            filled += 1;
        }
        let mut split = BTreeMap::new();
        for (position, &count) in counts.iter().enumerate() {
            let level = pods / filled as i64 + i64::from((position as i64) < pods % filled as i64);
            *split.entry(if position < filled { level } else { count }).or_default() += 1;
        }
        Some(split.into_iter().rev().collect())
    }
}
