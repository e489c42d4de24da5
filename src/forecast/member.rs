//! A group in its cluster: what exists of it, and what its pods will really ask for.

use std::borrow::Cow;

use super::census::{Census, Held, Replica};
use super::outcome::{Cause, Doubt, Obstacle};
use super::sourcing::Sourcing;
use super::{PLACEMENT, STORAGE, Scene};
use crate::api::{Containers, DEFAULT_SCHEDULER, Labels, PodTerm, Resources, Sourced};
use crate::cluster::{Kind, Liveness};
use crate::workload::{Group, Naming, Source, Workload, vendor_scheduler};

/// A group that is asked for, and the one that it replaces.
#[derive(Clone, Copy)]
pub struct Demand<'a> {
    pub group: &'a Group<'a>,
    pub old: Option<&'a Group<'a>>,
    /// Its running pods are placed again, one by one.
    pub restarts: bool,
}

impl<'a> Demand<'a> {
    pub fn all(workload: &'a Workload<'a>, old: Option<&'a Workload<'a>>) -> Vec<Self> {
        let demand = |group: &'a Group<'a>| {
            let old = old.and_then(|old| old.group(&group.name));
            Self { group, old, restarts: old.is_some_and(|old| group.restarts_after(old)) }
        };
        workload.groups.iter().map(demand).collect()
    }
}

const REVISION: &str = "controller-revision-hash";
/// Labels that differ from pod to pod, while the forecast treats a group's pods as identical.
const PER_POD: [&str; 2] = ["statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index"];

pub struct Member<'a> {
    pub group: &'a Group<'a>,
    pub old: Option<&'a Group<'a>>,
    pub restarts: bool,
    /// The replicas that restart leave their claims and pins behind.
    pub(super) is_replaced: bool,
    pub census: Census<'a>,
    /// One for each claim template.
    pub sourcing: Vec<Sourcing<'a>>,
    pub liveness: Liveness,
    /// The group's labels, and those that its controller adds.
    pub labels: Cow<'a, Labels>,
    /// With every default applied.
    pub(super) containers: Containers,
    pub(super) requests: Resources,
    pub(super) preempts_below: Option<i32>,
    /// Nothing outside the model can place a pod that the model cannot.
    pub(super) is_modelled: bool,
    unmodelled: Vec<Sourced<'a, &'static str>>,
}

impl<'a> Member<'a> {
    pub(super) fn new(scene: Scene<'a>, namespace: &str, Demand { group, old, restarts }: Demand<'a>) -> Self {
        let (cluster, pod) = (scene.cluster, &group.pod);
        let home = cluster.namespaces.get(namespace);
        let (mut default_requests, mut default_limits) = (Resources::default(), Resources::default());
        for range in home.iter().flat_map(|home| home.limit_ranges.values()) {
            default_requests.fill_from(&range.default_requests);
            default_limits.fill_from(&range.default_limits);
        }
        let containers = pod.containers.defaulted(&default_requests, &default_limits);
        let priority = match pod.priority_class.as_str() {
            "" => cluster.priorities.values().filter(|class| class.is_default).min_by_key(|class| class.value),
            name => cluster.priorities.get(name),
        };
        let preempts_below = match priority {
            Some(class) => class.preempts.then_some(class.value),
            None => Some(if pod.priority_class.is_empty() { 0 } else { i32::MAX }),
        };

        let mut unmodelled = pod.unmodelled.clone();
        if home.is_some_and(|home| home.alters_placement) {
            unmodelled.push(Sourced::new("the namespace's own node selector or tolerations", group.replicas.field));
        }
        let names_one_pod = |term: &PodTerm| {
            let selected = term.selector.iter().flat_map(|selector| &selector.0).map(|requirement| &requirement.key);
            selected.chain(term.own_keys.iter().map(|(key, _)| key)).any(|key| PER_POD.contains(&key.as_str()))
        };
        if hard_terms(group).any(names_one_pod) {
            unmodelled.push(Sourced::new("a selector on a label that differs from pod to pod", group.replicas.field));
        }
        let scheduler = pod.scheduler.as_str();
        let liveness = if scene.unknown.contains(Kind::Lease) && scheduler != DEFAULT_SCHEDULER {
            Liveness::Unknown
        } else {
            cluster.schedulers.liveness(scheduler)
        };
        let is_capped = group.traits.domain_cap.as_ref().is_some_and(|(name, _)| *name == scheduler);
        if scheduler != DEFAULT_SCHEDULER && vendor_scheduler(scheduler).is_none() {
            unmodelled.push(Sourced::new("another scheduler", pod.scheduler.field));
        } else if is_capped && liveness == Liveness::Unknown {
            unmodelled.push(Sourced::new("a scheduler that may not be running", pod.scheduler.field));
        }

        let mut census = Census::take(cluster, namespace, group, old);
        let is_replaced = restarts
            && census.running().next().is_some()
            && (group.traits.restarts_by_replacing || old.is_some_and(|old| group.replaces_volumes_of(old)));
        for replica in census.known.iter_mut().filter(|replica| is_replaced && replica.node.is_some()) {
            replica.held.fill(Held::default());
        }
        Self {
            labels: labels(group, &census, restarts),
            sourcing: group.claims.iter().map(|template| Sourcing::new(scene, &template.spec)).collect(),
            requests: containers.requests(),
            is_modelled: unmodelled.is_empty(),
            group,
            old,
            restarts,
            is_replaced,
            census,
            liveness,
            containers,
            preempts_below,
            unmodelled,
        }
    }

    /// Whether a running replica will be placed again.
    pub fn moves(&self, replica: &Replica<'_>) -> bool {
        self.restarts && replica.node.is_some() && replica.ordinal >= self.group.traits.restart_from
    }

    pub(super) fn unsettled(&self) -> impl Iterator<Item = &Replica<'a>> {
        self.census.known.iter().filter(|replica| replica.node.is_none() || self.moves(replica))
    }

    /// How many pods the scheduler will be asked to place.
    pub fn to_place(&self) -> u32 {
        self.census.fresh + self.unsettled().count() as u32
    }

    /// How many claims of a template will need a volume.
    pub fn unbound(&self, template: usize) -> u32 {
        self.census.fresh + self.unsettled().filter(|replica| !replica.held[template].is_bound()).count() as u32
    }

    /// Adds what can be said without placing anything.
    pub(super) fn review(
        &self,
        scene: Scene<'a>,
        index: usize,
        obstacles: &mut Vec<Obstacle<'a>>,
        doubts: &mut Vec<Doubt<'a>>,
    ) {
        let (group, scheduler) = (self.group, &self.group.pod.scheduler);
        let mut not_modelled = |field, what: &str| {
            doubts.push(Doubt::new(index, field, format!("placement depends on {what}, which is not forecast"), ""));
        };
        if scene.cluster.nodes.is_empty() {
            return doubts.push(Doubt { member: index, words: None });
        }
        self.unmodelled.iter().for_each(|feature| not_modelled(feature.field, feature.value));
        if self.liveness.is_dead() && vendor_scheduler(scheduler).is_some() {
            obstacles.push(Obstacle::new(index, None, self.to_place().into(), Cause::DeadScheduler(self.liveness)));
        } else if group.traits.unmodelled_scheduler == Some(scheduler) {
            not_modelled(scheduler.field, &format!("the zone filter of {}", scheduler.value));
        }
        let needed = if group.claims.is_empty() { PLACEMENT } else { PLACEMENT.union(STORAGE) };
        let unknown = scene.unknown.within(needed);
        if !unknown.is_empty() {
            doubts.push(Doubt::new(
                index,
                group.replicas.field,
                format!("Plimsoll has no current view of {unknown}"),
                "",
            ));
        }
        for (template, sourcing) in self.sourcing.iter().enumerate().filter(|(template, _)| self.unbound(*template) > 0)
        {
            if sourcing.flaw.is_some() || self.skips_binding(template) {
                obstacles.push(Obstacle::new(index, None, self.unbound(template).into(), Cause::Storage));
            } else if sourcing.provisions
                && sourcing.class.is_some_and(|class| Sourcing::blind_choice(scene, class).is_some())
            {
                doubts.push(Doubt { member: index, words: None });
            }
            doubts.extend(self.stale_claim(index, template));
        }
    }

    /// `nodeName` bypasses the scheduler, which is what binds a waiting claim.
    pub fn skips_binding(&self, template: usize) -> bool {
        self.group.pod.node_name.is_some()
            && self.sourcing[template].waits()
            && self.group.claims[template].spec.volume_name.is_none()
    }

    /// A Pending claim keeps asking for what the template said when the claim was made.
    fn stale_claim(&self, index: usize, template: usize) -> Option<Doubt<'a>> {
        let (wanted, class) = (&self.group.claims[template], self.sourcing[template].class_name);
        let pending = self.unsettled().map(|replica| replica.held[template]).filter(|held| !held.is_bound());
        let differs = |asked: Option<&str>, size| asked.is_some_and(|asked| asked != class) || size > *wanted.spec.size;
        let claim =
            pending.filter_map(|held| held.claim).find(|claim| differs(claim.class.as_deref(), claim.requested))?;
        let why = format!("the Pending claim {} still asks for its earlier class or size", claim.name);
        let fix = "delete the Pending claims and their pods; they hold no data and are made again";
        (wanted.source != Source::Ephemeral).then(|| Doubt::new(index, wanted.spec.size.field, why, fix))
    }
}

fn hard_terms<'g>(group: &'g Group<'_>) -> impl Iterator<Item = &'g PodTerm> {
    let (pod, spreads) = (&group.pod, group.pod.spreads.iter().filter(|spread| spread.hard));
    pod.apart.iter().chain(&pod.together).map(|term| &term.value).chain(spreads.map(|spread| &spread.term))
}

fn labels<'a>(group: &'a Group<'a>, census: &Census<'_>, restarts: bool) -> Cow<'a, Labels> {
    let mut labels = Cow::Borrowed(&group.labels);
    if matches!(group.naming, Naming::Ordinal { .. }) && hard_terms(group).any(|term| !term.own_keys.is_empty()) {
        let current = census.known.iter().rev().find_map(|replica| replica.pod?.1.labels.get(REVISION));
        labels.to_mut().set(REVISION, current.filter(|_| !restarts).unwrap_or("next"));
    }
    labels
}
