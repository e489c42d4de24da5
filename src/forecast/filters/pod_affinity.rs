//! InterPodAffinity.

use std::borrow::Cow;
use std::sync::Arc;

use super::Context;
use super::limit::{Limit, Rule};
use crate::api::PodTerm;
use crate::cluster::{Domains, RowId};
use crate::forecast::Member;
use crate::json::Json;

/// Anti-affinity works both ways: our terms against other pods, and theirs against ours.
pub fn apart<'a>(context: Context<'a, '_>, part: usize) -> Vec<Limit<'a>> {
    let (cluster, member) = (context.scene.cluster, context.member(part));
    let mut limits = ByKey { context, part, limits: Vec::new() };
    for term in &member.group.pod.apart {
        let resolved = term.in_pod(&member.labels);
        let limit = limits.on(&term.key, term.field);
        limit.members |= context.parts_where(|other| context.selects_ours(&resolved, &other.labels));
        limit.pods.extend(context.selected_by(&resolved));
    }
    for other in (0..context.parts.len()).filter(|&other| other != part) {
        let theirs = context.member(other);
        let against_us = |term: &PodTerm| context.selects_ours(&term.in_pod(&theirs.labels), &member.labels);
        for term in theirs.group.pod.apart.iter().filter(|term| against_us(term)) {
            limits.on(&term.key, term.field).members |= 1 << other;
        }
    }
    for id in cluster.pods.might_repel(&member.labels) {
        let Some(pod) = cluster.pods.table.row(id) else { continue };
        let repels = |term: &&PodTerm| {
            term.reaches(&pod.namespace, context.namespace, context.namespace_labels) && term.selects(&member.labels)
        };
        for term in pod.footprint.apart.iter().filter(repels) {
            limits.on(&term.key, member.group.replicas.field).pods.push(id);
        }
    }
    for limit in &mut limits.limits {
        limit.pods.retain(|&pod| !context.is_evictable(pod));
        limit.pods.sort_unstable();
        limit.pods.dedup();
    }
    limits.limits
}

struct ByKey<'a, 'p> {
    context: Context<'a, 'p>,
    part: usize,
    limits: Vec<Limit<'a>>,
}

impl<'a> ByKey<'a, '_> {
    fn on(&mut self, key: &str, field: Json<'a>) -> &mut Limit<'a> {
        let index = self.limits.iter().position(|limit| limit.domains.key == key).unwrap_or_else(|| {
            let domains: Arc<Domains> = self.context.scene.cluster.nodes.domains(key);
            self.limits.push(Limit::new(Rule::Apart, self.part, field, domains, 0, Vec::new()));
            self.limits.len() - 1
        });
        &mut self.limits[index]
    }
}

/// A pod counts for affinity only if it matches every term.
pub fn together<'a>(context: Context<'a, '_>, part: usize) -> Vec<Limit<'a>> {
    let member = context.member(part);
    let written = &member.group.pod.together;
    let terms: Vec<Cow<'_, PodTerm>> = written.iter().map(|term| term.in_pod(&member.labels)).collect();
    let both = |mut all: Vec<RowId>, next: Vec<RowId>| {
        all.retain(|pod| next.binary_search(pod).is_ok());
        all
    };
    let Some(pods) = terms.iter().map(|term| context.selected_by(term)).reduce(both) else { return Vec::new() };
    let members =
        context.parts_where(|other: &Member<'_>| terms.iter().all(|term| context.selects_ours(term, &other.labels)));
    // Evicting the last match frees a pod that matches itself to go anywhere.
    if members & 1 << part != 0 && pods.iter().any(|&pod| context.is_evictable(pod)) {
        return Vec::new();
    }
    let nodes = &context.scene.cluster.nodes;
    written
        .iter()
        .map(|term| Limit::new(Rule::Together, part, term.field, nodes.domains(&term.key), members, pods.clone()))
        .collect()
}
