//! What the rules look at.

use super::finding::{Finding, Report, Severity};
use crate::api::ClaimSpec;
use crate::cluster::Class;
use crate::forecast::{Demand, Forecast, Member, Obstacle, Scene, Sourcing};
use crate::json::Json;
use crate::request::Request;
use crate::workload::{Body, Subject};

pub struct Case<'a> {
    pub scene: Scene<'a>,
    pub subject: &'a Subject<'a>,
    /// The object that an update replaces.
    pub old: Option<&'a Subject<'a>>,
    /// The object is stored already, and judged by where its pods are.
    pub is_audit: bool,
    /// The subject's groups, then those of the other objects of its database.
    pub demands: Vec<Demand<'a>>,
    pub forecast: Option<Forecast<'a>>,
    own_sourcing: Option<Sourcing<'a>>,
}

/// A claim, or a group's template of claims.
pub struct ClaimUse<'c> {
    pub member: Option<(usize, &'c Member<'c>)>,
    pub template: usize,
    pub spec: &'c ClaimSpec<'c>,
    pub sourcing: &'c Sourcing<'c>,
    /// How many such claims still need a volume.
    pub unbound: u32,
}

impl ClaimUse<'_> {
    pub fn attribute<'f>(&self, finding: &'f mut Finding) -> &'f mut Finding {
        match self.member {
            Some((_, member)) => finding.of(member),
            None => finding,
        }
    }

    /// Reports that such a claim gets no volume. That denies only if one is needed now.
    pub fn refuse<'f>(
        &self,
        report: &'f mut Report<'_>,
        field: Json<'_>,
        message: String,
        fix: impl Into<String>,
    ) -> &'f mut Finding {
        let finding = report.add(Severity::deny_if(self.unbound > 0), field, message, fix);
        (finding.is_stuck, finding.extent) = (true, self.unbound.into());
        self.attribute(finding)
    }
}

impl<'a> Case<'a> {
    pub fn new(
        scene: Scene<'a>,
        subject: &'a Subject<'a>,
        old: Option<&'a Subject<'a>>,
        demands: Vec<Demand<'a>>,
    ) -> Self {
        let own_sourcing = match &subject.body {
            Body::Claim(claim) => Some(Sourcing::new(scene, claim)),
            _ => None,
        };
        let forecast = subject.workload().map(|_| Forecast::new(scene, subject.namespace, &demands));
        Self { scene, subject, old, is_audit: false, demands, forecast, own_sourcing }
    }

    pub fn of(scene: Scene<'a>, request: Request<'a>) -> Self {
        Self { is_audit: request.is_audit, ..Self::new(scene, request.subject, request.old, request.demands()) }
    }

    pub fn class(&self) -> Option<&'a Class> {
        match &self.subject.body {
            Body::Class(class) => Some(class),
            _ => None,
        }
    }

    pub fn field(&self, keys: &[&'a str]) -> Json<'a> {
        self.subject.object.dig(keys)
    }

    /// The subject's own groups, each with its index in the forecast.
    pub fn members(&self) -> impl Iterator<Item = (usize, &Member<'a>)> {
        let own = self.subject.groups().len();
        self.forecast.iter().flat_map(move |forecast| forecast.members.iter().take(own).enumerate())
    }

    /// Those that are to have pods.
    pub fn active_members(&self) -> impl Iterator<Item = (usize, &Member<'a>)> {
        self.members().filter(|(_, member)| member.group.wanted() > 0)
    }

    pub fn obstacles(&self) -> impl Iterator<Item = (&Member<'a>, &Obstacle<'a>)> {
        let all = self.forecast.iter().flat_map(|forecast| &forecast.obstacles);
        all.filter_map(|obstacle| Some((self.members().nth(obstacle.member)?.1, obstacle)))
    }

    pub fn missing(&self, member: usize) -> u32 {
        self.forecast.as_ref().map_or(0, |forecast| forecast.missing(member))
    }

    pub fn claims(&self) -> impl Iterator<Item = ClaimUse<'_>> {
        let own = self.own_sourcing.as_ref().and_then(|sourcing| {
            let Body::Claim(spec) = &self.subject.body else { return None };
            let stored = || self.scene.cluster.claims.get(self.subject.namespace, self.subject.name);
            let is_bound = self.old.is_some_and(|old| old.object.dig(&["status", "phase"]).text() == "Bound")
                || stored().is_some_and(|claim| claim.capacity.is_some() && !claim.leaving);
            (!is_bound).then_some(ClaimUse { member: None, template: 0, spec, sourcing, unbound: 1 })
        });
        let templates = self.active_members().flat_map(|(index, member)| {
            member.group.claims.iter().zip(&member.sourcing).enumerate().map(move |(template, (claim, sourcing))| {
                ClaimUse {
                    member: Some((index, member)),
                    template,
                    spec: &claim.spec,
                    sourcing,
                    unbound: member.unbound(template),
                }
            })
        });
        own.into_iter().chain(templates)
    }
}
