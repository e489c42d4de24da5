//! Where patches go in an object.

use serde_json::{Value, json};

use super::Group;
use crate::api::{Name, Selector};
use crate::json::{Json, Path};

/// A field that a patch may write.
#[derive(Clone, Copy)]
pub struct Site<'d> {
    pub owner: Json<'d>,
    pub keys: &'static [&'static str],
    /// What applies while the field is unset, and is therefore carried down into it.
    pub inherited: Option<Json<'d>>,
}

impl<'d> Site<'d> {
    pub fn own(self) -> Json<'d> {
        self.owner.dig(self.keys)
    }

    pub fn path(self, object: Json<'d>) -> Path {
        self.owner.path_from(object).join(self.keys)
    }
}

/// Anti-affinity that the operator adds by itself.
#[derive(Clone)]
pub struct BuiltInApart {
    pub key: Name,
    /// The user picked this setting, so no patch overrides it.
    pub chosen: bool,
}

#[derive(Clone)]
pub struct Sites<'d> {
    pub affinity: Site<'d>,
    pub anti_affinity_key: &'static str,
    pub built_in_apart: Option<BuiltInApart>,
    pub spread: Site<'d>,
    /// A hard spread over a key, in this schema. The text is the object's name.
    pub spread_entry: fn(&Group<'_>, &str, &str) -> Value,
    pub has_taints_policy: bool,
}

impl<'d> Sites<'d> {
    /// The fields of a native pod spec, at `affinity` and `spread` below `owner`.
    pub fn native(owner: Json<'d>, affinity: &'static [&'static str], spread: &'static [&'static str]) -> Self {
        Self {
            affinity: Site { owner, keys: affinity, inherited: None },
            anti_affinity_key: "podAntiAffinity",
            built_in_apart: None,
            spread: Site { owner, keys: spread, inherited: None },
            spread_entry: |group, _, key| native_spread(key, &group.identity),
            has_taints_policy: true,
        }
    }

    /// A component whose fields replace those of the cluster, with a spread schema of its own.
    pub fn inheriting(
        component: Json<'d>,
        cluster: Json<'d>,
        spread_entry: fn(&Group<'_>, &str, &str) -> Value,
    ) -> Self {
        let site = |keys| Site { owner: component, keys, inherited: Some(cluster.dig(keys)) };
        Self {
            affinity: site(&["affinity"]),
            spread: site(&["topologySpreadConstraints"]),
            spread_entry,
            has_taints_policy: false,
            ..Self::native(component, &[], &[])
        }
    }
}

pub fn native_spread(key: &str, selector: &Selector) -> Value {
    json!({"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector.to_value()})
}
