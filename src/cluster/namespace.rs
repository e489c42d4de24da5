//! What a namespace imposes on its pods and claims.

use std::collections::BTreeMap;

use crate::api::{Labels, Name, Quantity, Requirement, Resources};
use crate::json::Json;

#[derive(Default)]
pub struct Namespace {
    /// `None` until the Namespace itself has been seen.
    pub labels: Option<Labels>,
    /// An annotation asks an admission plugin to add a node selector or tolerations to every pod.
    pub alters_placement: bool,
    pub quotas: BTreeMap<Name, Quota>,
    pub limit_ranges: BTreeMap<Name, LimitRange>,
}

impl Namespace {
    pub fn alters_placement(namespace: Json<'_>) -> bool {
        let annotations = namespace.dig(&["metadata", "annotations"]);
        [
            "scheduler.alpha.kubernetes.io/node-selector",
            "scheduler.alpha.kubernetes.io/defaultTolerations",
            "openshift.io/node-selector",
        ]
        .iter()
        .any(|key| annotations.get(key).filled().is_some())
    }

    pub(super) fn is_unused(&self) -> bool {
        self.labels.is_none() && self.quotas.is_empty() && self.limit_ranges.is_empty()
    }
}

pub struct Quota {
    pub lines: Vec<QuotaLine>,
    /// `scopes` and `scopeSelector` alike, with the scope's name as the key.
    pub scopes: Vec<Requirement>,
}

pub struct QuotaLine {
    pub name: Name,
    pub hard: Quantity,
    pub used: Option<Quantity>,
}

impl Quota {
    pub fn read(quota: Json<'_>) -> Self {
        let (spec, used) = (quota.get("spec"), quota.dig(&["status", "used"]));
        let line = |entry: Json<'_>| {
            Some(QuotaLine {
                name: entry.key().into(),
                hard: Quantity::read(entry)?,
                used: Quantity::read(used.get(entry.key())),
            })
        };
        let plain = spec.get("scopes").items().map(|scope| Requirement {
            key: scope.text().into(),
            operator: crate::api::Operator::Exists,
            values: Vec::new(),
        });
        let selected = spec.dig(&["scopeSelector", "matchExpressions"]).items();
        let selected =
            selected.map(|scope| Requirement { key: scope.get("scopeName").text().into(), ..Requirement::read(scope) });
        Self { lines: spec.get("hard").entries().filter_map(line).collect(), scopes: plain.chain(selected).collect() }
    }
}

#[derive(Default)]
pub struct Bounds {
    pub min: Resources,
    pub max: Resources,
}

#[derive(Default)]
pub struct LimitRange {
    pub default_requests: Resources,
    pub default_limits: Resources,
    pub container: Bounds,
    pub pod: Bounds,
    pub claim: Bounds,
}

impl LimitRange {
    pub fn read(range: Json<'_>) -> Self {
        let mut all = Self::default();
        for item in range.dig(&["spec", "limits"]).items() {
            let read = |key| Resources::read(item.get(key));
            let bounds = Bounds { min: read("min"), max: read("max") };
            match item.get("type").text() {
                "Container" => {
                    // The API server's own defaults, which a hand-written LimitRange lacks.
                    all.default_limits = read("default");
                    all.default_limits.fill_from(&bounds.max);
                    all.default_requests = read("defaultRequest");
                    all.default_requests.fill_from(&all.default_limits);
                    all.default_requests.fill_from(&bounds.min);
                    all.container = bounds;
                }
                "Pod" => all.pod = bounds,
                "PersistentVolumeClaim" => all.claim = bounds,
                _ => {}
            }
        }
        all
    }
}
