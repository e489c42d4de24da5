//! One file for each rule, holding its check, its message, its fix and its documentation.

mod case;
mod data_loss;
mod dead_scheduler;
mod finding;
mod fragile_quorum;
mod immediate_binding;
mod implausible_size;
mod impossible_resize;
mod ineffective_spread;
mod missing_provisioner;
mod missing_storage_class;
mod no_matching_node;
mod no_matching_volume;
mod outage_blocks_restart;
mod pending_pod;
mod rolling_restart;
mod several_default_classes;
mod soft_spread;
mod stranded_volume;
mod too_few_stores;
mod uneven_spread;
mod unschedulable;
mod unsupported_claim;
mod wait_without_topology;
mod zone_mismatch;

pub use case::Case;
pub use dead_scheduler::describe as describe_dead_scheduler;
pub use finding::{Cure, Finding, Severity};
pub use rolling_restart::RULE as ROLLING_RESTART;

use crate::cluster::Kinds;
use finding::Report;

pub struct Rule {
    pub name: &'static str,
    pub summary: &'static str,
    /// Markdown, with a paragraph each on what is denied, what is warned of and the fix.
    pub documentation: &'static str,
    /// The state that its denials rest on.
    rests_on: Kinds,
    check: fn(&Case<'_>, &mut Report<'_>),
}

pub const ALL: &[&Rule] = &[
    &wait_without_topology::RULE,
    &immediate_binding::RULE,
    &several_default_classes::RULE,
    &missing_storage_class::RULE,
    &missing_provisioner::RULE,
    &unsupported_claim::RULE,
    &implausible_size::RULE,
    &impossible_resize::RULE,
    &dead_scheduler::RULE,
    &no_matching_node::RULE,
    &no_matching_volume::RULE,
    &stranded_volume::RULE,
    &unschedulable::RULE,
    &soft_spread::RULE,
    &data_loss::RULE,
    &pending_pod::RULE,
    &rolling_restart::RULE,
    &too_few_stores::RULE,
    &fragile_quorum::RULE,
    &uneven_spread::RULE,
    &ineffective_spread::RULE,
    &outage_blocks_restart::RULE,
    &zone_mismatch::RULE,
];

pub fn named(name: &str) -> Option<&'static Rule> {
    ALL.iter().copied().find(|rule| rule.name == name)
}

pub fn no_such_rule(name: &str) -> String {
    match crate::text::similar_to(name, ALL.iter().map(|rule| rule.name)).first() {
        Some(near) => format!("no such rule; did you mean {near}?"),
        None => "no such rule; `plimsoll explain` lists them".to_owned(),
    }
}

/// Every finding, at the severity that it has for a database, before the policy softens it.
pub fn check(case: &Case<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for &rule in ALL {
        (rule.check)(case, &mut Report::new(rule, case.subject.object, &mut findings));
    }
    findings
}

impl Rule {
    pub fn page(&self) -> String {
        format!("## {}\n\n{}.\n\n{}\n", self.name, self.summary, self.documentation.trim())
    }
}

/// The text of `docs/rules.md`.
pub fn reference() -> String {
    let rows: String = ALL.iter().map(|rule| format!("| [`{0}`](#{0}) | {1} |\n", rule.name, rule.summary)).collect();
    let pages: Vec<String> = ALL.iter().map(|rule| rule.page()).collect();
    format!(
        "# Rules\n\n\
         What a rule denies here, it denies for a database or a class; the [policy](policy.md) says when that becomes a\n\
         warning. This page is the output of `plimsoll explain --all`.\n\n\
         | Rule | Finds |\n|---|---|\n{rows}\n{}",
        pages.join("\n")
    )
}
