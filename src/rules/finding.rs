//! What a rule reports.

use super::Rule;
use crate::api::Name;
use crate::cluster::Kinds;
use crate::forecast::{Member, Obstacle};
use crate::json::{Json, Path};

const AT_RISK: &str = "at-risk: ";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Deny,
    Warn,
}

impl Severity {
    pub fn name(self) -> &'static str {
        if self == Self::Deny { "deny" } else { "warn" }
    }

    pub fn deny_if(condition: bool) -> Self {
        if condition { Self::Deny } else { Self::Warn }
    }
}

/// What could make a fault go away without an edit of the object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cure {
    Nothing,
    /// Another node.
    Nodes,
    /// A cordoned or unready node that comes back.
    Recovery,
    /// Something else that may yet be created or changed.
    Waiting,
}

#[derive(Clone)]
pub struct Finding {
    pub rule: &'static Rule,
    pub severity: Severity,
    /// Empty for the object as a whole.
    pub component: Name,
    pub field: Path,
    pub message: String,
    pub fix: String,
    /// A value for the field that mends it without a risk.
    pub repair: Option<&'static str>,
    pub cure: Cure,
    pub rests_on: Kinds,
    /// The replicas under the fault.
    pub replicas: u32,
    /// How bad it is, in the rule's own unit.
    pub extent: i64,
    /// It says that replicas get no node.
    pub is_stuck: bool,
    /// It says that they might not, so no setting makes it a denial.
    pub is_doubt: bool,
}

impl Finding {
    pub fn of(&mut self, member: &Member<'_>) -> &mut Self {
        (self.component, self.replicas) = (member.group.name.clone(), member.group.wanted());
        self
    }

    pub fn proven_by(&mut self, member: &Member<'_>, obstacle: &Obstacle<'_>, cure: Cure) -> &mut Self {
        (self.is_stuck, self.extent) = (true, obstacle.missing.into());
        self.cure = if obstacle.passing { Cure::Recovery } else { cure };
        self.of(member)
    }

    pub fn lasting(&mut self) -> &mut Self {
        self.cure = Cure::Nothing;
        self
    }

    /// The object alone shows it.
    pub fn intrinsic(&mut self) -> &mut Self {
        self.rests_on = Kinds::NONE;
        self.lasting()
    }

    pub fn is_at_risk(&self) -> bool {
        self.message.starts_with(AT_RISK)
    }

    pub fn doubtful(&mut self) -> &mut Self {
        self.message.insert_str(0, AT_RISK);
        self.is_doubt = true;
        self
    }
}

/// Collects one rule's findings on one object.
pub struct Report<'r> {
    rule: &'static Rule,
    object: Json<'r>,
    findings: &'r mut Vec<Finding>,
}

impl<'r> Report<'r> {
    pub(super) fn new(rule: &'static Rule, object: Json<'r>, findings: &'r mut Vec<Finding>) -> Self {
        Self { rule, object, findings }
    }

    pub fn add(
        &mut self,
        severity: Severity,
        field: Json<'_>,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> &mut Finding {
        self.findings.push_mut(Finding {
            rule: self.rule,
            severity,
            component: Name::default(),
            // A constraint of another object of the database has no path in this one.
            field: if std::ptr::eq(field.doc(), self.object.doc()) { field } else { self.object.get("spec") }
                .path_from(self.object),
            message: message.into(),
            fix: fix.into(),
            repair: None,
            cure: Cure::Waiting,
            rests_on: self.rule.rests_on,
            replicas: 0,
            extent: 0,
            is_stuck: false,
            is_doubt: false,
        })
    }

    pub fn deny(&mut self, field: Json<'_>, message: impl Into<String>, fix: impl Into<String>) -> &mut Finding {
        self.add(Severity::Deny, field, message, fix)
    }

    pub fn warn(&mut self, field: Json<'_>, message: impl Into<String>, fix: impl Into<String>) -> &mut Finding {
        self.add(Severity::Warn, field, message, fix)
    }
}
