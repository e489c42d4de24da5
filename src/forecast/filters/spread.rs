//! PodTopologySpread.

use super::Context;
use super::limit::{Limit, Rule};

pub fn limits<'a>(context: Context<'a, '_>, index: usize) -> Vec<Limit<'a>> {
    let (nodes, part, member) = (&context.scene.cluster.nodes, &context.parts[index], context.member(index));
    let hard = || member.group.pod.spreads.iter().filter(|spread| spread.hard);
    let mut limits = Vec::new();
    for spread in hard() {
        let term = spread.term.in_pod(&member.labels);
        // The scheduler counts no pod for an empty selector.
        if term.selector.as_ref().is_none_or(|selector| selector.0.is_empty()) {
            continue;
        }
        let pods = context.selected_by(&term);
        // Evictions can move the minimum either way, so the kindest outlook is to have no limit.
        if pods.iter().any(|&pod| context.is_evictable(pod)) {
            continue;
        }
        let mut counted = if spread.honors_affinity { part.selected.clone() } else { nodes.all().clone() };
        if spread.honors_taints {
            counted.intersect_with(&part.tolerated);
        }
        // A node that lacks the key of one constraint counts for none.
        hard().for_each(|other| counted.intersect_with(&nodes.domains(&other.term.key).labelled));
        let domains = nodes.domains(&term.key);
        let eligible = domains.touching(&counted);
        let rule = Rule::Spread {
            skew: spread.max_skew.into(),
            has_min_domains: eligible.len() >= spread.min_domains as usize,
        };
        let members = context.parts_where(|other| term.selects(&other.labels));
        limits.push(Limit {
            counted: Some(counted),
            eligible,
            ..Limit::new(rule, index, spread.field, domains, members, pods)
        });
    }
    limits
}
