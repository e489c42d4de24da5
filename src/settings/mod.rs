//! The settings file.

mod provisioners;

use std::collections::BTreeMap;

pub use provisioners::{Provisioner, Provisioners, Reach, WriteMany};

use crate::api::Name;
use crate::json::Json;
use crate::manifest::{self, Lines};
use crate::rules;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Deny,
    Warn,
    Off,
}

/// What can be set for the cluster, and again for a namespace.
#[derive(Default)]
struct Scope {
    enforces: Option<bool>,
    allows_waivers: Option<bool>,
    levels: BTreeMap<&'static str, Level>,
}

pub struct Settings {
    cluster: Scope,
    namespaces: BTreeMap<Name, Scope>,
    /// Whether nodes can still appear; `None` leaves it to detection.
    pub autoscaling: Option<bool>,
    pub provisioners: Provisioners,
}

#[derive(Debug, thiserror::Error)]
#[error("{line}: {cause}")]
pub struct SettingsError {
    pub line: usize,
    pub cause: String,
}

impl Default for Settings {
    fn default() -> Self {
        let mut provisioners = Provisioners::default();
        // A test shows that the table reads without a fault.
        provisioners.extend(manifest::read_document(provisioners::BUILT_IN).unwrap_or_default().root());
        Self { cluster: Scope::default(), namespaces: BTreeMap::new(), autoscaling: None, provisioners }
    }
}

impl Settings {
    pub fn parse(source: &str) -> Result<Self, SettingsError> {
        let error = |offset, cause| SettingsError { line: Lines::new(source).at(offset).0, cause };
        let doc = manifest::read_document(source).map_err(|fault| error(fault.offset, fault.cause))?;
        let root = doc.root();
        only_keys(root, "one of the keys mode, allowWaivers, rules, namespaces, autoscaling, provisioners");
        let mut settings = Self { cluster: Scope::read(root), ..Self::default() };
        for scope in root.get("namespaces").entries() {
            only_keys(scope, "one of the keys mode, allowWaivers, rules");
            settings.namespaces.insert(scope.key().into(), Scope::read(scope));
        }
        let autoscaling =
            choice(root.get("autoscaling"), "one of detect, always, never", [None, Some(true), Some(false)]);
        settings.autoscaling = autoscaling.flatten();
        settings.provisioners.extend(root.get("provisioners"));

        let Some(misread) = doc.misread(root) else { return Ok(settings) };
        let field = root.nearest(&misread.field);
        let cause = if misread.expected == RULE_NAME {
            format!("{}: {}", misread.field, rules::no_such_rule(field.key()))
        } else if misread.expected.starts_with(KEYS) {
            format!("{}: unknown key; expected {}", misread.field, misread.expected)
        } else {
            misread.to_string()
        };
        Err(error(field.place().map_or(0, |place| place.key.start), cause))
    }

    fn lookup<T>(&self, namespace: &str, value: impl Fn(&Scope) -> Option<T>) -> Option<T> {
        self.namespaces.get(namespace).and_then(&value).or_else(|| value(&self.cluster))
    }

    /// False in the mode in which nothing is denied or patched.
    pub fn enforces(&self, namespace: &str) -> bool {
        self.lookup(namespace, |scope| scope.enforces).unwrap_or(true)
    }

    pub fn allows_waivers(&self, namespace: &str) -> bool {
        self.lookup(namespace, |scope| scope.allows_waivers).unwrap_or(true)
    }

    pub fn level(&self, namespace: &str, rule: &str) -> Option<Level> {
        self.lookup(namespace, |scope| scope.levels.get(rule).copied())
    }
}

const RULE_NAME: &str = "the name of a rule";
const KEYS: &str = "one of the keys ";

impl Scope {
    fn read(scope: Json<'_>) -> Self {
        let level = |entry: Json<'_>| {
            let rule = rules::named(entry.key()).or_else(|| entry.reject_key(RULE_NAME))?;
            // Unquoted, YAML reads `off` as false.
            let level = (entry.scalar() == "false").then_some(Level::Off);
            let level =
                level.or_else(|| choice(entry, "one of deny, warn, off", [Level::Deny, Level::Warn, Level::Off]));
            Some((rule.name, level?))
        };
        Self {
            enforces: choice(scope.get("mode"), "one of enforce, warn", [true, false]),
            allows_waivers: scope.get("allowWaivers").bool(),
            levels: scope.get("rules").entries().filter_map(level).collect(),
        }
    }
}

/// `expected` is both the error message and the list of keys.
fn only_keys(map: Json<'_>, expected: &'static str) {
    let known = || expected.trim_start_matches(KEYS).split(", ");
    if let Some(stranger) = map.entries().find(|entry| !known().any(|key| key == entry.key())) {
        stranger.reject_key::<()>(expected);
    }
}

/// `expected` is both the error message and the names of `values`.
fn choice<T, const N: usize>(field: Json<'_>, expected: &'static str, values: [T; N]) -> Option<T> {
    let mut named = expected.trim_start_matches("one of ").split(", ").zip(values);
    named.find(|(name, _)| *name == field.scalar()).map(|(_, value)| value).or_else(|| field.reject(expected))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_built_in_table_is_valid() {
        let table = provisioners::BUILT_IN.lines().map(|line| format!("  {line}\n")).collect::<String>();
        assert!(Settings::parse(&format!("provisioners:\n{table}")).is_ok());
        assert_eq!(
            Settings::default().provisioners.get("rook-ceph.rbd.csi.ceph.com").write_many,
            Some(WriteMany::Block)
        );
    }

    #[test]
    fn a_namespace_overrides_the_cluster() {
        let source =
            "mode: warn\nrules: {soft-spread: off}\nnamespaces:\n  prod: {mode: enforce, rules: {soft-spread: deny}}";
        let settings = Settings::parse(source).unwrap();
        assert_eq!((settings.enforces("dev"), settings.level("dev", "soft-spread")), (false, Some(Level::Off)));
        assert_eq!((settings.enforces("prod"), settings.level("prod", "soft-spread")), (true, Some(Level::Deny)));
    }

    #[test]
    fn faults_name_their_line() {
        for (source, line, cause) in [
            ("mode: warn\nrule: {}", 2, "rule: unknown key"),
            ("mode: warn\nrule:\n", 2, "rule: unknown key"),
            ("rules:\n  data-loss: warn\n  soft-spred: warn", 3, "did you mean soft-spread?"),
            ("namespaces:\n  a:\n    rules: {data-loss: loud}", 3, "expected one of deny, warn, off"),
            ("provisioners:\n- name: x\n  reach: far", 3, "provisioners[0].reach"),
            ("mode: [", 1, ""),
        ] {
            let error = Settings::parse(source).err().unwrap();
            assert!(error.line == line && error.cause.contains(cause), "{source}: {error}");
        }
    }
}
