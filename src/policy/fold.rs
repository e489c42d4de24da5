//! Saying a fault once.

use crate::api::Name;
use crate::rules::Finding;
use crate::text;

/// One finding for a fault that several components inherit from one field: that of the largest.
pub fn folded(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by_key(|finding| finding.severity);
    let mut kept: Vec<(Finding, Vec<Name>)> = Vec::with_capacity(findings.len());
    for mut finding in findings {
        let is_twin = |known: &Finding| {
            (known.rule.name, known.severity, &known.field, &known.fix)
                == (finding.rule.name, finding.severity, &finding.field, &finding.fix)
                && (known.component != finding.component || known.message == finding.message)
        };
        match kept.iter_mut().rev().take(MOST_FOLDED).find(|(known, _)| is_twin(known)) {
            Some((known, _)) if known.message == finding.message => {}
            Some((known, others)) => {
                if finding.replicas > known.replicas {
                    std::mem::swap(known, &mut finding);
                }
                others.push(finding.component);
            }
            None => kept.push((finding, Vec::new())),
        }
    }
    let with_others = |(mut finding, others): (Finding, Vec<Name>)| {
        if !others.is_empty() {
            finding.message += &format!("; likewise {}", text::listed(others, 8));
        }
        finding
    };
    kept.into_iter().map(with_others).collect()
}

/// A rule's findings stand together, so a twin is never far back.
const MOST_FOLDED: usize = 16;
