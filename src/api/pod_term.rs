//! Constraints between pods: affinity terms and topology spread.

use super::{Labels, Name, Operator, Requirement, Selector, names};
use crate::json::Json;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodTerm {
    pub key: Name,
    pub selector: Option<Selector>,
    pub namespaces: Vec<Name>,
    pub namespace_selector: Option<Selector>,
    /// `matchLabelKeys` and `mismatchLabelKeys`: they take their values from the pod's own labels.
    pub own_keys: Vec<(Name, Operator)>,
}

impl PodTerm {
    pub fn new(key: &str, selector: Selector) -> Self {
        Self { key: key.into(), selector: Some(selector), ..Self::default() }
    }

    pub fn read(term: Json<'_>) -> Self {
        let own_keys = |field, operator| term.get(field).items().map(move |key| (key.text().into(), operator));
        Self {
            key: term.get("topologyKey").text().into(),
            selector: Selector::read(term.get("labelSelector")),
            namespaces: names(term.get("namespaces")),
            namespace_selector: Selector::read(term.get("namespaceSelector")),
            own_keys: own_keys("matchLabelKeys", Operator::In)
                .chain(own_keys("mismatchLabelKeys", Operator::NotIn))
                .collect(),
        }
    }

    /// The term as it stands in a pod with these labels.
    pub fn in_pod(&self, labels: &Labels) -> std::borrow::Cow<'_, Self> {
        let mut term = std::borrow::Cow::Borrowed(self);
        for (key, operator) in &self.own_keys {
            if let (Some(value), Some(selector)) = (labels.get(key), &mut term.to_mut().selector) {
                selector.0.push(Requirement { operator: *operator, ..Requirement::equal(key, value) });
            }
        }
        term
    }

    /// Whether the term, written in a pod of `home`, looks into `namespace`.
    pub fn reaches(&self, home: &str, namespace: &str, namespace_labels: &Labels) -> bool {
        match &self.namespace_selector {
            None if self.namespaces.is_empty() => namespace == home,
            selector => {
                self.namespaces.iter().any(|listed| listed == namespace)
                    || selector.as_ref().is_some_and(|selector| selector.matches(namespace_labels))
            }
        }
    }

    pub fn selects(&self, labels: &Labels) -> bool {
        self.selector.as_ref().is_some_and(|selector| selector.matches(labels))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Spread {
    pub term: PodTerm,
    /// `DoNotSchedule`.
    pub hard: bool,
    pub max_skew: u32,
    pub min_domains: u32,
    pub honors_affinity: bool,
    pub honors_taints: bool,
}

impl Spread {
    pub fn hard(term: PodTerm) -> Self {
        Self { term, hard: true, max_skew: 1, min_domains: 1, honors_affinity: true, honors_taints: false }
    }

    pub fn read(constraint: Json<'_>) -> Self {
        let when = constraint.get("whenUnsatisfiable");
        if !matches!(when.text(), "DoNotSchedule" | "ScheduleAnyway") {
            when.reject::<()>("DoNotSchedule or ScheduleAnyway");
        }
        Self {
            term: PodTerm::read(constraint),
            hard: when.text() != "ScheduleAnyway",
            max_skew: constraint.get("maxSkew").count().unwrap_or(1).max(1),
            min_domains: constraint.get("minDomains").count().unwrap_or(1),
            honors_affinity: constraint.get("nodeAffinityPolicy").text() != "Ignore",
            honors_taints: constraint.get("nodeTaintsPolicy").text() == "Honor",
        }
    }
}
