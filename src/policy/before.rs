//! Telling the faults that an update brings in from those that were there.

use crate::api::Name;
use crate::forecast::{Demand, Member};
use crate::rules::{self, Case, Finding};
use crate::workload::{Group, Subject};

/// The faults that the old object has, under the same restarts.
pub struct Before {
    findings: Vec<Finding>,
    /// The components of which the update lets more replicas run.
    improved: Vec<Name>,
}

impl Before {
    pub fn new(now: &Case<'_>, old: &Subject<'_>) -> Self {
        let groups = old.groups();
        let restarts =
            |group: &Group<'_>| now.members().any(|(_, member)| member.group.name == group.name && member.restarts);
        let own = groups.iter().map(|group| Demand { group, old: None, restarts: restarts(group) });
        let case =
            Case::new(now.scene, old, None, own.chain(now.demands[now.members().count()..].iter().copied()).collect());
        let has_improved = |(index, member): (usize, &Member<'_>)| {
            let before = groups.iter().position(|group| group.name == member.group.name)?;
            (now.missing(index) < case.missing(before) && member.group.wanted() <= groups[before].wanted())
                .then(|| member.group.name.clone())
        };
        Self { findings: rules::check(&case), improved: now.members().filter_map(has_improved).collect() }
    }

    pub fn is_worsened_by(&self, finding: &Finding) -> bool {
        // Mending one fault may uncover the next, which the update did not bring in.
        if finding.is_stuck && self.improved.contains(&finding.component) {
            return false;
        }
        let mut same =
            self.findings.iter().filter(|old| old.rule.name == finding.rule.name && old.component == finding.component);
        !same.any(|old| finding.replicas <= old.replicas && finding.extent <= old.extent)
    }
}
