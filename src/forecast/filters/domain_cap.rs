//! The filter of a vendor's scheduler that caps the replicas in each domain.

use super::Context;
use super::limit::{Limit, Rule};
use crate::cluster::Liveness;
use crate::forecast::Member;
use crate::workload::DomainCap;

pub fn in_force<'a>(member: &Member<'a>) -> Option<&'a DomainCap> {
    let (scheduler, cap) = member.group.traits.domain_cap.as_ref()?;
    (member.liveness == Liveness::Alive && member.group.pod.scheduler.value == scheduler).then_some(cap)
}

pub fn limit<'a>(context: Context<'a, '_>, part: usize) -> Option<Limit<'a>> {
    let member = context.member(part);
    let cap = in_force(member)?;
    // The filter lets a pod through whose volume leaves it one node. Capping it here could prove too much.
    if member.unsettled().any(|replica| replica.held.iter().any(|held| held.is_bound())) {
        return None;
    }
    let domains = context.scene.cluster.nodes.domains(&cap.key);
    let pods = member.census.known.iter().filter_map(|replica| Some(replica.pod?.0)).collect();
    let rule = Rule::Cap { most: cap.most.into(), after_domains: cap.after_domains as usize };
    let eligible = (0..domains.values.len()).collect();
    Some(Limit { eligible, ..Limit::new(rule, part, member.group.pod.scheduler.field, domains, 1 << part, pods) })
}
