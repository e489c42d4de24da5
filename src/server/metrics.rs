//! Prometheus metrics. No label holds text from a review, so their number is bounded.

use std::time::Duration;

use axum::http::StatusCode;
use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::certificates::Identity;
use crate::admission::{Decision, Hook};
use crate::live::{Mirror, unix_now};
use crate::rules::Severity;

type Labels<const N: usize> = [(&'static str, &'static str); N];
pub type AuditLabels = [(&'static str, String); 5];

/// Hashed for every review, so without the names of its labels.
#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct ReviewLabels {
    hook: &'static str,
    kind: &'static str,
    decision: &'static str,
}

pub struct Metrics {
    registry: Registry,
    reviews: Family<ReviewLabels, Counter>,
    findings: Family<Labels<3>, Counter>,
    refusals: Family<[(&'static str, u16); 1], Counter>,
    latency: [Histogram; 2],
    known: Family<Labels<1>, Gauge>,
    age: Family<Labels<1>, Gauge>,
    lists: Family<Labels<1>, Counter>,
    expiry: Family<Labels<1>, Gauge>,
    audit_findings: Family<AuditLabels, Gauge>,
    audit_time: Gauge,
}

fn hook_name(hook: Hook) -> &'static str {
    if hook == Hook::Mutate { "mutate" } else { "validate" }
}

impl Metrics {
    pub fn new() -> Self {
        let latency = Family::<Labels<1>, Histogram>::new_with_constructor(|| {
            Histogram::new(exponential_buckets(0.000_025, 4.0, 9))
        });
        let mut all = Self {
            registry: Registry::with_prefix("plimsoll"),
            reviews: Family::default(),
            findings: Family::default(),
            refusals: Family::default(),
            latency: [Hook::Mutate, Hook::Validate]
                .map(|hook| latency.get_or_create(&[("hook", hook_name(hook))]).clone()),
            known: Family::default(),
            age: Family::default(),
            lists: Family::default(),
            expiry: Family::default(),
            audit_findings: Family::default(),
            audit_time: Gauge::default(),
        };
        let registry = &mut all.registry;
        registry.register("reviews", "Reviews by hook, kind and decision", all.reviews.clone());
        registry.register("findings", "Findings in reviews by rule, kind and decision", all.findings.clone());
        registry.register("refused_requests", "Requests that were no usable review", all.refusals.clone());
        registry.register("review_duration_seconds", "Time from a request's head to its answer", latency);
        registry.register("state_known", "1 while the view of a resource is current", all.known.clone());
        registry.register("state_age_seconds", "Time since the API server last spoke of a resource", all.age.clone());
        registry.register("state_lists", "Full lists of a resource", all.lists.clone());
        registry.register("certificate_expiry_timestamp_seconds", "When a certificate expires", all.expiry.clone());
        registry.register(
            "audit_findings",
            "Findings of the last audit, on the replica that audits",
            all.audit_findings.clone(),
        );
        registry.register(
            "audit_timestamp_seconds",
            "When this replica last finished an audit",
            all.audit_time.clone(),
        );
        all
    }

    pub fn reviewed(&self, hook: Hook, decision: &Decision, time: Duration) {
        let (answer, kind) = (&decision.answer, if decision.kind.is_empty() { "other" } else { decision.kind });
        let outcome = match (&answer.denial, &answer.patch) {
            (Some(_), _) => "denied",
            (None, Some(_)) => "patched",
            (None, None) if answer.warnings.is_empty() => "allowed",
            (None, None) => "warned",
        };
        self.reviews.get_or_create(&ReviewLabels { hook: hook_name(hook), kind, decision: outcome }).inc();
        let judged =
            decision.judgement.findings.iter().map(|finding| {
                (finding.rule.name, if finding.severity == Severity::Deny { "denied" } else { "warned" })
            });
        for (rule, outcome) in judged.chain(decision.judgement.waived.iter().map(|&rule| (rule, "waived"))) {
            self.findings.get_or_create(&[("rule", rule), ("kind", kind), ("decision", outcome)]).inc();
        }
        self.latency[usize::from(hook == Hook::Validate)].observe(time.as_secs_f64());
    }

    pub fn refused(&self, status: StatusCode) {
        self.refusals.get_or_create(&[("code", status.as_u16())]).inc();
    }

    pub fn observe_state(&self, mirror: &Mirror) {
        for health in mirror.health() {
            let labels = [("resource", health.kind.endpoint().plural)];
            self.known.get_or_create(&labels).set(health.is_known.into());
            self.age.get_or_create(&labels).set(health.seconds_since_heard);
            self.lists.get_or_create(&labels).inner().store(health.lists, std::sync::atomic::Ordering::Relaxed);
        }
    }

    pub fn observe_certificates(&self, identity: &Identity) {
        let Some(expiry) = identity.expiry() else { return };
        for (name, time) in [("serving", Some(expiry.serving)), ("ca", expiry.ca)] {
            time.map(|time| self.expiry.get_or_create(&[("certificate", name)]).set(time));
        }
    }

    /// `None` when this replica does not audit.
    pub fn audited(&self, findings: Option<&[AuditLabels]>) {
        self.audit_findings.clear();
        for labels in findings.into_iter().flatten() {
            self.audit_findings.get_or_create(labels).inc();
        }
        self.audit_time.set(findings.map_or(0, |_| unix_now()));
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        let _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
