//! Which replicas of a group already have a pod, a claim or a reserved volume.

use std::collections::BTreeMap;

use compact_str::format_compact;

use super::filters::{pins, usable_nodes};
use crate::api::Name;
use crate::cluster::{Claim, Cluster, NodeId, Pod, Row, RowId, Volume, Whereabouts};
use crate::workload::{Group, Naming, Source};

/// What exists for one claim template of one replica.
#[derive(Clone, Copy, Default)]
pub struct Held<'a> {
    pub claim: Option<&'a Row<Claim>>,
    pub volume: Option<&'a Volume>,
}

impl Held<'_> {
    pub fn is_bound(&self) -> bool {
        self.volume.is_some() || self.claim.is_some_and(|claim| claim.volume.is_some())
    }
}

pub struct Replica<'a> {
    pub name: Name,
    pub ordinal: u32,
    /// Unless it is being deleted.
    pub pod: Option<(RowId, &'a Row<Pod>)>,
    /// Where its pod is, if that node still exists.
    pub node: Option<NodeId>,
    /// One for each claim template.
    pub held: Vec<Held<'a>>,
}

impl Replica<'_> {
    /// What the scheduler last said, if the pod waits for a node.
    pub fn pending(&self) -> Option<&str> {
        match &self.pod?.1.whereabouts {
            Whereabouts::Pending(message) => Some(message),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Census<'a> {
    /// The wanted replicas of which something exists, by ordinal.
    pub known: Vec<Replica<'a>>,
    /// The number of the others.
    pub fresh: u32,
    /// Those that a scale-in removes.
    pub leaving: Vec<Replica<'a>>,
}

impl<'a> Census<'a> {
    pub fn take(cluster: &'a Cluster, namespace: &str, group: &Group<'_>, old: Option<&Group<'_>>) -> Self {
        let mut roll = Roll { cluster, namespace, group, found: BTreeMap::new() };
        let mut census = Self::default();
        match &group.naming {
            Naming::Ordinal { set, .. } => {
                roll.find_by_name(set);
                for replica in roll.found.into_values() {
                    if wants_ordinal(group, replica.ordinal) {
                        census.known.push(replica);
                    } else if old.is_some_and(|old| wants_ordinal(old, replica.ordinal)) {
                        census.leaving.push(replica);
                    }
                }
            }
            Naming::Labelled { instance } => {
                roll.find_by_label(instance);
                census.known.extend(roll.found.into_values());
                if census.known.len() > group.wanted() as usize {
                    census.known = leavers_last(cluster, group, census.known);
                }
                census.leaving = census.known.split_off(census.known.len().min(group.wanted() as usize));
            }
        }
        census.fresh = group.wanted() - census.known.len() as u32;
        census
    }

    pub fn running(&self) -> impl Iterator<Item = NodeId> {
        self.known.iter().filter_map(|replica| replica.node)
    }
}

/// The operator picks who goes: first those that do not run or are outside its pins, then from the fullest
/// pin. Among equals, those on nodes that the new pods may not use are taken to go.
fn leavers_last<'a>(cluster: &Cluster, group: &Group<'_>, mut replicas: Vec<Replica<'a>>) -> Vec<Replica<'a>> {
    let usable = usable_nodes(cluster, &group.pod);
    replicas.sort_by_key(|replica| replica.node.map_or(2, |node| u8::from(!usable.contains(node))));
    let mut pins: Vec<_> =
        group.pins.iter().map(|pin| (pins::nodes_of(cluster, pin), u64::from(pin.weight.max(1)), 0_u64)).collect();
    let mut fullness = |replica: &Replica<'_>| {
        let node = replica.node?;
        let (_, weight, count) = pins.iter_mut().find(|(nodes, ..)| nodes.contains(node))?;
        *count += 1;
        Some(((*count - 1) << 20) / *weight)
    };
    let mut ranked: Vec<_> = replicas.into_iter().map(|replica| (fullness(&replica), replica)).collect();
    ranked.sort_by_key(|(fullness, _)| fullness.unwrap_or(u64::MAX));
    ranked.into_iter().map(|(_, replica)| replica).collect()
}

fn wants_ordinal(group: &Group<'_>, ordinal: u32) -> bool {
    let Naming::Ordinal { first, skipped, .. } = &group.naming else { return false };
    let gaps =
        skipped.iter().filter(|gap| (*first..ordinal).contains(gap)).collect::<std::collections::BTreeSet<_>>().len();
    ordinal >= *first && !skipped.contains(&ordinal) && ordinal - first - (gaps as u32) < group.wanted()
}

struct Roll<'a, 'g> {
    cluster: &'a Cluster,
    namespace: &'g str,
    group: &'g Group<'g>,
    found: BTreeMap<(u32, Name), Replica<'a>>,
}

impl<'a> Roll<'a, '_> {
    fn replica(&mut self, ordinal: u32, name: Name) -> &mut Replica<'a> {
        let held = || vec![Held::default(); self.group.claims.len()];
        self.found.entry((ordinal, name.clone())).or_insert_with(|| Replica {
            name,
            ordinal,
            pod: None,
            node: None,
            held: held(),
        })
    }

    fn add_pod(&mut self, ordinal: u32, name: Name, id: RowId, pod: &'a Row<Pod>) {
        if pod.whereabouts != Whereabouts::Leaving {
            let node = pod.node().filter(|&node| self.cluster.nodes[node].traits.is_some());
            let replica = self.replica(ordinal, name);
            (replica.name, replica.pod, replica.node) = (pod.name.as_ref().into(), Some((id, pod)), node);
        }
    }

    fn add_claim(&mut self, ordinal: u32, name: Name, template: usize, claim: &'a Row<Claim>) {
        if !claim.leaving {
            self.replica(ordinal, name).held[template] =
                Held { claim: Some(claim), volume: self.cluster.volume_of(claim) };
        }
    }

    fn find_by_name(&mut self, set: &str) {
        let (cluster, group) = (self.cluster, self.group);
        let ordinal_in = |name: &str, prefix: &str| {
            let digits = name.strip_prefix(prefix)?;
            digits.parse::<u32>().ok().filter(|ordinal| format_compact!("{ordinal}") == digits)
        };
        let named = |ordinal| format_compact!("{set}-{ordinal}");
        let prefix = [set, "-"].into_iter().collect::<Name>();
        for (id, pod) in cluster.pods.table.with_prefix(self.namespace, &prefix) {
            if let Some(ordinal) = ordinal_in(&pod.name, &prefix) {
                self.add_pod(ordinal, named(ordinal), id, pod);
            }
        }
        for (index, template) in
            group.claims.iter().enumerate().filter(|(_, template)| template.source == Source::Named)
        {
            let prefix = [&template.name, "-", &prefix].into_iter().collect::<Name>();
            for (_, claim) in cluster.claims.with_prefix(self.namespace, &prefix) {
                if let Some(ordinal) = ordinal_in(&claim.name, &prefix) {
                    self.add_claim(ordinal, named(ordinal), index, claim);
                }
            }
            for (claim, volume) in cluster.volumes.reserved_for(self.namespace, &prefix) {
                if let Some(ordinal) = ordinal_in(claim, &prefix).filter(|_| volume.holds(&template.spec)) {
                    let held = &mut self.replica(ordinal, named(ordinal)).held[index];
                    held.volume = if held.is_bound() { held.volume } else { Some(volume) };
                }
            }
        }
    }

    fn find_by_label(&mut self, instance: &str) {
        let (cluster, group) = (self.cluster, self.group);
        for (id, pod) in cluster.pods.table.matching(Some(self.namespace), &group.identity) {
            self.add_pod(0, pod.labels.get(instance).unwrap_or(&pod.name).into(), id, pod);
        }
        for (index, template) in group.claims.iter().enumerate() {
            let Source::Labelled(selector) = &template.source else { continue };
            for (_, claim) in cluster.claims.matching(Some(self.namespace), selector) {
                if let Some(name) = claim.labels.get(instance) {
                    self.add_claim(0, name.into(), index, claim);
                }
            }
        }
    }
}
