//! ResourceQuota.

use super::refusals::Refusal;
use super::{Cause, Member, Obstacle, Scene, Words};
use crate::api::{Requirement, Resource, Resources};
use crate::cluster::{Pod, Quota, Row, Whereabouts};
use crate::workload::Source;

/// What one line of a quota counts.
enum Counted<'q> {
    Requests(Resource),
    Limits(Resource),
    Claims { class: Option<&'q str>, bytes: bool },
}

impl<'q> Counted<'q> {
    fn of(line: &'q str) -> Option<Self> {
        let (class, rest) =
            line.split_once(".storageclass.storage.k8s.io/").map_or((None, line), |(class, rest)| (Some(class), rest));
        Some(match rest {
            "requests.storage" => Self::Claims { class, bytes: true },
            "persistentvolumeclaims" | "count/persistentvolumeclaims" => Self::Claims { class, bytes: false },
            "pods" | "count/pods" => Self::Requests(Resource::Pods),
            "cpu" | "memory" | "ephemeral-storage" => Self::Requests(Resource::named(rest)),
            _ if rest.starts_with("hugepages-") => Self::Requests(Resource::named(rest)),
            _ => match rest.split_once('.')? {
                ("requests", resource) => Self::Requests(Resource::named(resource)),
                ("limits", resource @ ("cpu" | "memory" | "ephemeral-storage")) => {
                    Self::Limits(Resource::named(resource))
                }
                _ => return None,
            },
        })
    }

    fn unit(&self) -> Resource {
        match self {
            Self::Requests(resource) | Self::Limits(resource) => resource.clone(),
            Self::Claims { bytes: true, .. } => Resource::named("storage"),
            Self::Claims { .. } => Resource::Pods,
        }
    }

    fn in_pod(&self, requests: &Resources, limits: &Resources) -> i128 {
        match self {
            Self::Requests(resource) => requests.of(resource).into(),
            Self::Limits(resource) => limits.of(resource).into(),
            Self::Claims { .. } => 0,
        }
    }

    fn in_running(&self, pod: &Row<Pod>) -> i128 {
        self.in_pod(&pod.footprint.requests, &pod.footprint.limits)
    }

    fn in_claim(&self, its_class: &str, size: i64) -> i128 {
        match *self {
            Self::Claims { class, bytes } if class.is_none_or(|class| class == its_class) => {
                if bytes {
                    size.into()
                } else {
                    1
                }
            }
            _ => 0,
        }
    }

    /// What a member adds in all, less what it gives back, and what one replica takes.
    fn growth(&self, member: &Member<'_>) -> (i128, i128) {
        let (census, per_pod) = (&member.census, self.in_pod(&member.requests, &member.containers.limits()));
        let made_again = || census.known.iter().filter(|replica| replica.pod.is_none() || member.moves(replica));
        let given_back =
            made_again().chain(&census.leaving).filter_map(|replica| replica.pod).map(|(_, pod)| self.in_running(pod));
        let mut growth =
            (per_pod * (i128::from(census.fresh) + made_again().count() as i128) - given_back.sum::<i128>(), per_pod);
        for (index, (template, sourcing)) in member.group.claims.iter().zip(&member.sourcing).enumerate() {
            let is_added = member.old.is_some_and(|old| old.claim(&template.name).is_none());
            let lacks_claim = |replica: &&super::Replica<'_>| match template.source {
                Source::Ephemeral => replica.pod.is_none(),
                _ => {
                    (replica.node.is_none() || (is_added && member.moves(replica)))
                        && replica.held[index].claim.is_none()
                }
            };
            let per_claim = self.in_claim(sourcing.class_name, *template.spec.size);
            let claims = i128::from(census.fresh) + census.known.iter().filter(lacks_claim).count() as i128;
            growth = (growth.0 + per_claim * claims, growth.1 + per_claim);
        }
        growth
    }
}

fn covers(quota: &Quota, member: &Member<'_>) -> bool {
    let asks = |resources: &Resources| resources.of(&Resource::Cpu) > 0 || resources.of(&Resource::Memory) > 0;
    let is_best_effort = || !asks(&member.requests) && !asks(&member.containers.limits());
    quota.scopes.iter().all(|scope: &Requirement| match scope.key.as_str() {
        "NotTerminating" => true,
        "BestEffort" => is_best_effort(),
        "NotBestEffort" => !is_best_effort(),
        "PriorityClass" => {
            scope.accepts(Some(member.group.pod.priority_class.as_str()).filter(|name| !name.is_empty()))
        }
        _ => false,
    })
}

/// A quota on CPU or memory refuses every container that does not state it.
pub fn unstated<'a>(member: &Member<'a>, name: &str, quota: &Quota) -> Option<Refusal<'a>> {
    if member.containers.pod_level.is_some() || !covers(quota, member) {
        return None;
    }
    let containers = || member.containers.list.iter();
    let silent = quota.lines.iter().filter_map(|line| {
        let lacking = match Counted::of(&line.name)? {
            Counted::Requests(resource @ (Resource::Cpu | Resource::Memory)) => {
                containers().find(|container| container.requests.get(&resource).is_none())
            }
            Counted::Limits(resource @ (Resource::Cpu | Resource::Memory)) => {
                containers().find(|container| container.limits.get(&resource).is_none())
            }
            _ => None,
        };
        Some((line, lacking?))
    });
    let (line, container) = silent.min_by_key(|(_, container)| container.implicit)?;
    let why = format!(
        "ResourceQuota {name} refuses the pods of {}: container {} must specify {}",
        member.group.name, container.name, line.name
    );
    let fix = "set it, or add a LimitRange with a default".to_owned();
    Some((Words { field: member.group.pod.containers.field, why, fix }, !container.implicit))
}

pub fn exceeded<'a>(
    scene: Scene<'a>,
    namespace: &str,
    members: &[Member<'a>],
    name: &str,
    quota: &Quota,
) -> Option<Obstacle<'a>> {
    let cluster = scene.cluster;
    quota.lines.iter().find_map(|line| {
        let counted = Counted::of(&line.name)
            .filter(|counted| quota.scopes.is_empty() || !matches!(counted, Counted::Claims { .. }))?;
        let covered = members.iter().enumerate().filter(|(_, member)| covers(quota, member));
        let growths: Vec<_> = covered.map(|(index, member)| (index, counted.growth(member))).collect();
        let growth: i128 = growths.iter().map(|(_, (growth, _))| growth).sum();
        let creating =
            growths.iter().filter(|(index, (_, per_replica))| *per_replica > 0 && members[*index].to_place() > 0);
        let &(index, (_, per_replica)) = creating
            .filter(|(index, (growth, _))| *growth > 0 || members[*index].restarts)
            .max_by_key(|(_, (growth, _))| *growth)?;

        let unit = counted.unit();
        let hard = i128::from(unit.amount(line.hard));
        let usage = |leaving: bool| {
            let pods = cluster
                .pods
                .table
                .with_prefix(namespace, "")
                .filter(|(_, pod)| (pod.whereabouts == Whereabouts::Leaving) == leaving);
            let claims = cluster.claims.with_prefix(namespace, "").filter(|(_, claim)| claim.leaving == leaving);
            let claims =
                claims.map(|(_, claim)| counted.in_claim(claim.class.as_deref().unwrap_or_default(), claim.requested));
            pods.map(|(_, pod)| counted.in_running(pod)).chain(claims).sum::<i128>()
        };
        let used = match line.used.map(|used| i128::from(unit.amount(used))) {
            Some(used) if used + growth <= hard => return None,
            // The quota still counts what is being deleted.
            Some(used) => (used - usage(true)).max(0),
            None if quota.scopes.is_empty() => usage(false),
            None => 0,
        };
        let over = Some(used + growth - hard).filter(|&over| over > 0)?;
        let (group, show) = (members[index].group, |amount: i128| unit.show(amount.clamp(0, i64::MAX.into()) as i64));
        let missing = ((over + per_replica - 1) / per_replica).min(members[index].to_place().into()) as i64;
        let why = format!(
            "{} of {} {} replicas fit in ResourceQuota {name}: it allows {} {}, and {} would be used",
            i64::from(group.wanted()) - missing,
            group.wanted(),
            group.name,
            show(hard),
            line.name,
            show(used + growth),
        );
        let fix = format!("raise the quota's {} to {}, or ask for less", line.name, show(used + growth));
        Some(Obstacle::new(index, None, missing, Cause::Refused(Words { field: group.replicas.field, why, fix })))
    })
}
