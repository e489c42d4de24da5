//! VolumeBinding: where a replica's claims let it run.

use super::narrow;
use crate::api::{AccessModes, Name};
use crate::cluster::{Volume, reach};
use crate::forecast::census::Replica;
use crate::forecast::problem::{Batch, Blocker, Part};
use crate::forecast::stock::Stock;
use crate::forecast::{Doubt, Member, Scene};

/// Confines a part to where the claims are that all its replicas mount.
pub fn confine_to_shared<'a>(scene: Scene<'a>, namespace: &str, part: &mut Part<'a>, doubts: &mut Vec<Doubt<'a>>) {
    let cluster = scene.cluster;
    for name in &part.group.pod.shared_claims {
        let claim = cluster.claims.get(namespace, name);
        let mut doubt = |why: &str, fix| {
            doubts.push(Doubt::new(part.member, name.field, format!("claim {} {why}", name.value), fix))
        };
        match claim.map(|claim| (claim, cluster.volume_of(claim))) {
            None => doubt("does not exist, and the pods wait until it does", "create it"),
            Some((_, None)) => doubt("has no volume yet, and where that will lie is not forecast", ""),
            Some((claim, Some(volume))) => {
                let is_shareable = claim.modes != AccessModes::ONCE && claim.modes != AccessModes::ONCE_POD;
                if part.group.wanted() > 1 && !is_shareable {
                    doubt(
                        &format!("is {}, yet every replica mounts it", claim.modes),
                        "give each replica a claim of its own",
                    );
                }
                narrow(
                    &mut part.allowed,
                    &mut part.excluded,
                    Blocker::BoundVolume,
                    &reach(&cluster.nodes, volume.affinity.as_deref()),
                );
            }
        }
    }
}

/// Narrows a batch to what its claims allow. Returns the claim that leaves it no node, if one does.
pub fn confine<'a>(
    scene: Scene<'a>,
    (index, member): (usize, &Member<'a>),
    replica: Option<&Replica<'a>>,
    batch: &mut Batch,
    stock: &Stock<'a>,
) -> Option<(usize, Name, &'a Volume)> {
    let mut stranded = None;
    for template in 0..member.group.claims.len() {
        let held = replica.map(|replica| replica.held[template]).unwrap_or_default();
        if let Some(volume) = held.volume {
            let had_nodes = !batch.allowed.is_clear();
            narrow(
                &mut batch.allowed,
                &mut batch.excluded,
                Blocker::BoundVolume,
                &reach(&scene.cluster.nodes, volume.affinity.as_deref()),
            );
            if had_nodes && batch.allowed.is_clear() {
                let name = held
                    .claim
                    .map(|claim| Name::from(&*claim.name))
                    .or_else(|| Some(volume.claim.as_ref()?.name.clone()));
                stranded = Some((template, name.unwrap_or_default(), volume));
            }
        } else if let Some(want) = stock.want_of(index, template).filter(|_| !held.is_bound()) {
            match &stock.wants[want].provisioned_on {
                Some(nodes) if stock.wants[want].supply.shelves.is_empty() => {
                    narrow(&mut batch.allowed, &mut batch.excluded, Blocker::Provisioning(template), nodes);
                }
                _ => batch.wants.push(want),
            }
        }
    }
    batch.wants.sort_by_key(|&want| *stock.wants[want].spec.size);
    stranded
}

/// What the scheduler does not check, and may yet keep a volume from being made.
pub fn doubts<'a>(scene: Scene<'a>, member: &Member<'a>, part: &Part<'a>, doubts: &mut Vec<Doubt<'a>>) {
    for (index, (template, sourcing)) in member.group.claims.iter().zip(&member.sourcing).enumerate() {
        let (spec, unbound) = (&template.spec, i64::from(member.unbound(index)));
        let held = || member.unsettled().map(|replica| replica.held[index]);
        if let Some(claim) = held().find(|held| held.is_bound() && held.volume.is_none()).and_then(|held| held.claim) {
            doubts.push(Doubt::new(
                part.member,
                spec.size.field,
                format!("the volume of claim {} is not known", claim.name),
                "",
            ));
        }
        if unbound == 0 {
            continue;
        }
        if let Some(name) = &spec.volume_name {
            doubts.push(Doubt::new(
                part.member,
                name.field,
                "a claim template that names one volume is not forecast",
                "",
            ));
        }
        if sourcing.provisions && sourcing.nodes_without_driver(scene, &part.allowed) > 0 {
            doubts.push(Doubt { member: part.member, words: None });
        }
        if sourcing.provisions && sourcing.reports_capacity(scene) {
            let pools =
                sourcing.supply.pools.iter().filter(|pool| pool.nodes.iter().any(|&node| part.allowed.contains(node)));
            let volumes = pools
                .map(|pool| pool.total.map_or(i64::MAX, |total| total / spec.size.max(1)))
                .fold(0, i64::saturating_add);
            if (1..unbound).contains(&volumes) {
                let why = format!("class {} reports room for {volumes} of the {unbound} volumes", sourcing.class_name);
                doubts.push(Doubt::new(part.member, spec.size.field, why, "add storage, or ask for less"));
            }
        }
    }
}
