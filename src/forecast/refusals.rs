//! What the API server refuses before the scheduler sees it: LimitRanges and a missing PriorityClass.

use super::{Cause, Doubt, Member, Obstacle, Scene, Words, quota};
use crate::api::{Container, Resource, Resources};
use crate::cluster::{Bounds, LimitRange};
use crate::text::{listed, similar_to};

/// A refusal, and whether it is certain.
pub(super) type Refusal<'a> = (Words<'a>, bool);

pub fn find<'a>(
    scene: Scene<'a>,
    namespace: &str,
    members: &[Member<'a>],
    obstacles: &mut Vec<Obstacle<'a>>,
    doubts: &mut Vec<Doubt<'a>>,
) {
    let home = scene.cluster.namespaces.get(namespace);
    for (index, member) in members.iter().enumerate().filter(|(_, member)| member.to_place() > 0) {
        let ranges = home
            .iter()
            .flat_map(|home| &home.limit_ranges)
            .filter_map(|(name, range)| out_of_range(member, name, range));
        let quotas =
            home.iter().flat_map(|home| &home.quotas).filter_map(|(name, quota)| quota::unstated(member, name, quota));
        match unknown_priority(scene, member)
            .into_iter()
            .chain(ranges)
            .chain(quotas)
            .max_by_key(|(_, certain)| *certain)
        {
            Some((words, true)) => {
                obstacles.push(Obstacle::new(index, None, member.to_place().into(), Cause::Refused(words)))
            }
            Some((words, false)) => doubts.push(Doubt { member: index, words: Some(words) }),
            None => {}
        }
    }
    for (name, quota) in home.iter().flat_map(|home| &home.quotas) {
        obstacles.extend(quota::exceeded(scene, namespace, members, name, quota));
    }
}

fn unknown_priority<'a>(scene: Scene<'a>, member: &Member<'a>) -> Option<Refusal<'a>> {
    let (name, known) = (&member.group.pod.priority_class, &scene.cluster.priorities);
    if name.is_empty()
        || known.contains_key(&name.value)
        || ["system-cluster-critical", "system-node-critical"].contains(&name.as_str())
    {
        return None;
    }
    let near = listed(similar_to(name, known.keys().map(|name| name.as_str())), 2);
    let fix =
        if near.is_empty() { "create it, or remove the field".to_owned() } else { format!("create it, or use {near}") };
    let why = format!("there is no PriorityClass {}, so no {} pod can be created", name.value, member.group.name);
    // Every real cluster has the two built-in classes; without any, the snapshot left the kind out.
    Some((Words { field: name.field, why, fix }, !known.is_empty()))
}

fn out_of_range<'a>(member: &Member<'a>, name: &str, range: &LimitRange) -> Option<Refusal<'a>> {
    let (group, containers) = (member.group, &member.containers);
    let refusal = |field, what: &str, fault: String, certain| {
        let why = format!("LimitRange {name} refuses {what} of {}: {fault}", group.name);
        (Words { field, why, fix: "ask for an amount within the LimitRange, or change it".into() }, certain)
    };
    let of_container = |container: &Container| {
        let above_limit = container
            .requests
            .iter()
            .find(|&(resource, amount)| container.limits.get(resource).is_some_and(|limit| amount > limit));
        let above_limit = above_limit.filter(|(resource, _)| range.default_limits.get(resource).is_some()).map(
            |(resource, amount)| {
                format!(
                    "its {} request of {} is above its limit of {}",
                    resource.name(),
                    resource.show(amount),
                    resource.show(container.limits.of(resource))
                )
            },
        );
        let fault = above_limit.or_else(|| violation(&range.container, &container.requests, &container.limits))?;
        Some(refusal(group.pod.containers.field, &format!("container {}", container.name), fault, !container.implicit))
    };
    let of_pod = || {
        let fault = violation(&range.pod, &member.requests, &containers.limits())?;
        Some(refusal(
            group.pod.containers.field,
            "the pods",
            fault,
            containers.list.iter().all(|container| !container.implicit),
        ))
    };
    let of_claims =
        group.claims.iter().enumerate().filter(|(index, _)| member.unbound(*index) > 0).filter_map(|(_, claim)| {
            let mut size = Resources::default();
            *size.entry(&Resource::named("storage")) = *claim.spec.size;
            Some(refusal(claim.spec.size.field, "the claims", violation(&range.claim, &size, &size)?, true))
        });
    containers.list.iter().filter_map(of_container).chain(of_pod()).chain(of_claims).max_by_key(|(_, certain)| *certain)
}

fn violation(bounds: &Bounds, requests: &Resources, limits: &Resources) -> Option<String> {
    let below = bounds.min.iter().find(|&(resource, min)| requests.of(resource) < min).map(|(resource, min)| {
        format!(
            "{} {} is below the minimum of {}",
            resource.show(requests.of(resource)),
            resource.name(),
            resource.show(min)
        )
    });
    below.or_else(|| {
        bounds.max.iter().find_map(|(resource, max)| {
            match limits.get(resource).map(|limit| limit.max(requests.of(resource))) {
                None => Some(format!("{} needs a limit, of at most {}", resource.name(), resource.show(max))),
                Some(amount) => (amount > max).then(|| {
                    format!(
                        "{} {} is above the maximum of {}",
                        resource.show(amount),
                        resource.name(),
                        resource.show(max)
                    )
                }),
            }
        })
    })
}
