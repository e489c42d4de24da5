//! What kube-scheduler and the volume binder will do with a set of groups.
//!
//! [`member`] finds the replicas and claims that exist. [`precompute`] runs the [`filters`] once and
//! leaves a [`Problem`]: batches of identical pods to place. [`proof`] then shows that every order of
//! placement succeeds, or that none does.

mod census;
mod explain;
mod exposure;
mod filters;
mod member;
mod outcome;
mod precompute;
mod problem;
mod proof;
mod quota;
mod refusals;
mod remedy;
mod replacement;
mod sketch;
mod sourcing;
mod state;
mod stock;
mod want;

pub use census::{Census, Replica};
pub use filters::node_affinity::selected_nodes;
pub use filters::taints::Tolerated;
pub use filters::usable_nodes;
pub use member::{Demand, Member};
pub use outcome::{Cause, Doubt, Obstacle, Shortage, Verdict, Words};
pub use precompute::MOST_PARTS;
pub use sketch::Spot;
pub use sourcing::{Flaw, Sourcing};

use crate::cluster::{Cluster, Kind, Kinds};
use crate::settings::Settings;
use problem::{Outlook, Problem};

/// Everything that a judgement rests on, besides the object.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub cluster: &'a Cluster,
    pub settings: &'a Settings,
    /// Kinds whose state cannot be trusted.
    pub unknown: Kinds,
}

impl<'a> Scene<'a> {
    pub fn new(cluster: &'a Cluster, settings: &'a Settings) -> Self {
        let mut unknown = cluster.unknown;
        if cluster.nodes.is_empty() {
            unknown.set(Kind::Node, true);
        }
        Self { cluster, settings, unknown }
    }

    pub fn can_add_nodes(&self) -> bool {
        self.settings.autoscaling.unwrap_or_else(|| self.cluster.has_autoscaler())
    }
}

/// What the placement of any pod rests on.
pub const PLACEMENT: Kinds =
    Kinds::of(&[Kind::Node, Kind::Pod, Kind::Namespace, Kind::Quota, Kind::LimitRange, Kind::PriorityClass]);
/// What that of a pod with claims also rests on.
pub const STORAGE: Kinds =
    Kinds::of(&[Kind::Class, Kind::Volume, Kind::Claim, Kind::CsiNode, Kind::CsiDriver, Kind::Capacity]);

pub struct Forecast<'a> {
    pub members: Vec<Member<'a>>,
    /// Proofs that replicas will not run.
    pub obstacles: Vec<Obstacle<'a>>,
    /// Reasons why they might not.
    pub doubts: Vec<Doubt<'a>>,
    problem: Problem<'a>,
}

impl<'a> Forecast<'a> {
    pub fn new(scene: Scene<'a>, namespace: &'a str, demands: &[Demand<'a>]) -> Self {
        let mut forecast = Self::as_it_stands(scene, namespace, demands);
        forecast.allow_for_preemption(scene, namespace);
        forecast.allow_for_unmodelled();
        forecast.allow_for_other_leavers();
        forecast.allow_for_replacement(scene, namespace);
        forecast.mark_passing(scene, namespace);
        forecast
    }

    /// The verdict on a trial, for which only `fits` counts. It may say `stuck` for `at-risk`.
    pub fn trial(scene: Scene<'a>, namespace: &'a str, demands: &[Demand<'a>]) -> Verdict {
        Self::as_it_stands(scene, namespace, demands).verdict()
    }

    pub fn verdict(&self) -> Verdict {
        match (self.obstacles.is_empty(), self.doubts.is_empty()) {
            (false, _) => Verdict::Stuck,
            (true, false) => Verdict::AtRisk,
            (true, true) => Verdict::Fits,
        }
    }

    /// How many replicas of a member are proven to get no node.
    pub fn missing(&self, member: usize) -> u32 {
        let own = || self.obstacles.iter().filter(move |obstacle| obstacle.member == member);
        let unpinned = own().filter(|obstacle| obstacle.pin.is_none()).map(|obstacle| obstacle.missing).max();
        let pinned = own()
            .filter(|obstacle| obstacle.pin.is_some())
            .map(|obstacle| obstacle.missing)
            .fold(0, u32::saturating_add);
        unpinned.unwrap_or(0).max(pinned).min(self.members[member].group.wanted())
    }

    fn as_it_stands(scene: Scene<'a>, namespace: &'a str, demands: &[Demand<'a>]) -> Self {
        let members: Vec<_> = demands.iter().map(|demand| Member::new(scene, namespace, *demand)).collect();
        let mut problem = precompute::problem(scene, namespace, &members, Outlook::NOW);
        let (mut obstacles, mut doubts) = (Vec::new(), std::mem::take(&mut problem.doubts));
        for (index, member) in members.iter().enumerate().filter(|(_, member)| member.to_place() > 0) {
            member.review(scene, index, &mut obstacles, &mut doubts);
        }
        if !scene.cluster.nodes.is_empty() {
            refusals::find(scene, namespace, &members, &mut obstacles, &mut doubts);
            match proof::solve(&problem) {
                proof::Outcome::Fits => {}
                proof::Outcome::Stuck(proven) => obstacles.extend(proven),
                proof::Outcome::Unsure(doubt) => doubts.push(doubt),
            }
        }
        Self { members, obstacles, doubts, problem }
    }

    fn obstacles_under(&self, scene: Scene<'a>, namespace: &'a str, outlook: Outlook) -> Vec<Obstacle<'a>> {
        match proof::solve(&precompute::problem(scene, namespace, &self.members, outlook)) {
            proof::Outcome::Stuck(obstacles) => obstacles,
            _ => Vec::new(),
        }
    }

    /// The priority below which pods can be made to give way, if there are any.
    fn evict_below(&self, scene: Scene<'a>) -> Option<i32> {
        let priority = self.members.iter().filter_map(|member| member.preempts_below).max()?;
        scene.cluster.nodes.slots().iter().any(|node| node.has_pods_below(priority)).then_some(priority)
    }

    /// A proof stands only if it also holds with every pod of lower priority gone.
    fn allow_for_preemption(&mut self, scene: Scene<'a>, namespace: &'a str) {
        let is_about_room = |obstacle: &Obstacle<'_>| matches!(obstacle.cause, Cause::Crowded(_) | Cause::Volumes(_));
        let Some(evict_below) = self.obstacles.iter().any(is_about_room).then(|| self.evict_below(scene)).flatten()
        else {
            return;
        };
        let remaining = self.obstacles_under(scene, namespace, Outlook { evict_below, ..Outlook::NOW });
        for obstacle in self.obstacles.extract_if(.., |obstacle| is_about_room(obstacle)) {
            if remaining.iter().all(|other| other.member != obstacle.member) {
                self.doubts.push(explain::needs_preemption(&self.members[obstacle.member], &obstacle));
            }
        }
        self.obstacles.extend(remaining.into_iter().filter(is_about_room));
    }

    /// A feature that is not modelled could make room, or add a toleration. Its doubt is already noted.
    fn allow_for_unmodelled(&mut self) {
        let members = &self.members;
        self.obstacles.retain(|obstacle| {
            members[obstacle.member].is_modelled
                || !matches!(obstacle.cause, Cause::Crowded(_) | Cause::NoNode { selected: 1.. })
        });
    }

    fn mark_passing(&mut self, scene: Scene<'a>, namespace: &'a str) {
        if self.obstacles.is_empty() || !self.problem.parts.iter().any(|part| part.has_resting_nodes) {
            return;
        }
        let outlook = Outlook { evict_below: self.evict_below(scene).unwrap_or(i32::MIN), nodes_recover: true };
        let lasting = self.obstacles_under(scene, namespace, outlook);
        for obstacle in &mut self.obstacles {
            obstacle.passing =
                obstacle.cause.is_about_nodes() && lasting.iter().all(|other| other.member != obstacle.member);
        }
    }
}
