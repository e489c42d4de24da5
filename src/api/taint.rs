//! Taints and tolerations.

use std::fmt;

use super::Name;
use crate::json::Json;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Taint {
    pub key: Name,
    pub value: Name,
    pub effect: Name,
}

impl Taint {
    pub const CORDON: &str = "node.kubernetes.io/unschedulable";
    pub const NOT_READY: &str = "node.kubernetes.io/not-ready";
    pub const UNREACHABLE: &str = "node.kubernetes.io/unreachable";

    pub fn no_schedule(key: &str) -> Self {
        Self { key: key.into(), value: Name::default(), effect: "NoSchedule".into() }
    }

    /// `None` for a taint that only lowers a node's score.
    pub fn read(taint: Json<'_>) -> Option<Self> {
        let [key, value, effect] = ["key", "value", "effect"].map(|field| Name::from(taint.get(field).text()));
        (effect != "PreferNoSchedule").then_some(Self { key, value, effect })
    }

    pub fn marks_unready(&self) -> bool {
        self.key == Self::NOT_READY || self.key == Self::UNREACHABLE
    }

    /// Set by Kubernetes or by a starting agent, which takes it off again.
    pub fn is_temporary(&self) -> bool {
        (self.key.starts_with("node.kubernetes.io/") && self.key != "node.kubernetes.io/out-of-service")
            || self.key == "node.cloudprovider.kubernetes.io/uninitialized"
            || self.key.ends_with("/agent-not-ready")
    }
}

impl fmt::Display for Taint {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let equals = if self.value.is_empty() { "" } else { "=" };
        write!(out, "{}{equals}{}:{}", self.key, self.value, self.effect)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Toleration {
    key: Name,
    value: Name,
    effect: Name,
    operator: Name,
}

impl Toleration {
    pub fn read(toleration: Json<'_>) -> Self {
        let [key, value, effect] = ["key", "value", "effect"].map(|field| Name::from(toleration.get(field).text()));
        Self { key, value, effect, operator: toleration.get("operator").filled().unwrap_or("Equal").into() }
    }

    pub fn tolerates(&self, taint: &Taint) -> bool {
        let order = || Some(taint.value.parse::<i64>().ok()?.cmp(&self.value.parse().ok()?));
        let value_matches = match self.operator.as_str() {
            "Exists" => true,
            "Gt" => order().is_some_and(|order| order.is_gt()),
            "Lt" => order().is_some_and(|order| order.is_lt()),
            _ => self.value == taint.value,
        };
        value_matches
            && (self.key.is_empty() || self.key == taint.key)
            && (self.effect.is_empty() || self.effect == taint.effect)
    }
}
