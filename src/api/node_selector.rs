//! Node selector terms, as in node affinity, a volume's affinity and `allowedTopologies`.

use std::fmt;

use super::{Operator, Requirement, Selector, names};
use crate::json::Json;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeTerm {
    pub labels: Selector,
    /// Requirements on the node's name.
    pub fields: Vec<Requirement>,
}

impl NodeTerm {
    /// Unlike an empty label selector, an empty term matches no node.
    pub fn is_empty(&self) -> bool {
        self.labels.0.is_empty() && self.fields.is_empty()
    }

    /// Whether no labels whatever could satisfy both this term and `also`.
    pub fn is_impossible_with(&self, also: &Selector) -> bool {
        let all = || self.labels.0.iter().chain(&also.0);
        let contradicted = |requirement: &Requirement| {
            let allowed = |value| all().filter(|other| other.key == requirement.key).all(|other| other.accepts(value));
            match requirement.operator {
                Operator::In => !requirement.values.iter().any(|value| allowed(Some(value.as_str()))),
                Operator::DoesNotExist => !allowed(None),
                _ => false,
            }
        };
        self.is_empty() || all().any(contradicted)
    }
}

/// A node matches if it matches any term.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeSelector(pub Vec<NodeTerm>);

impl NodeSelector {
    pub fn read(selector: Json<'_>) -> Option<Self> {
        let term = |term: Json<'_>| NodeTerm {
            labels: Selector(term.get("matchExpressions").items().map(Requirement::read).collect()),
            fields: term.get("matchFields").items().map(Requirement::read).collect(),
        };
        selector.exists().then(|| Self(selector.get("nodeSelectorTerms").items().map(term).collect()))
    }

    pub fn read_topologies(topologies: Json<'_>) -> Option<Self> {
        let requirement = |expression: Json<'_>| Requirement {
            key: expression.get("key").text().into(),
            operator: Operator::In,
            values: names(expression.get("values")),
        };
        let term = |term: Json<'_>| NodeTerm {
            labels: Selector(term.get("matchLabelExpressions").items().map(requirement).collect()),
            fields: Vec::new(),
        };
        (!topologies.is_empty()).then(|| Self(topologies.items().map(term).collect()))
    }
}

impl fmt::Display for NodeSelector {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, term) in self.0.iter().enumerate() {
            let all = Selector(term.labels.0.iter().chain(&term.fields).cloned().collect());
            write!(out, "{}{all}", if index > 0 { " or " } else { "" })?;
        }
        Ok(())
    }
}
