//! How a constraint is spelt in an object, and putting it in and taking it out again.

use serde_json::{Value, json};

use super::edits::{Edits, child};
use super::record::Constraint;
use crate::api::{PREFERRED, REQUIRED};
use crate::workload::{Group, Site, Sites, Subject};

/// The two fields of a group that constraints go into.
#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Affinity,
    Spread,
}

impl Field {
    pub const BOTH: [Self; 2] = [Self::Affinity, Self::Spread];

    pub fn of(constraint: &Constraint) -> Self {
        if constraint.is_spread() { Self::Spread } else { Self::Affinity }
    }

    pub fn site<'d>(self, sites: &Sites<'d>) -> Site<'d> {
        if self == Self::Spread { sites.spread } else { sites.affinity }
    }

    /// An empty list of constraints inherits, while an empty affinity overrides.
    pub fn is_unset(self, own: &Value) -> bool {
        own.is_null() || (self == Self::Spread && own.as_array().is_some_and(Vec::is_empty))
    }
}

/// The anti-affinity term, or the entry of the spread list.
pub fn term(constraint: &Constraint, name: &str, group: &Group<'_>, sites: &Sites<'_>) -> Value {
    if !constraint.is_spread() {
        return json!({"labelSelector": group.identity.to_value(), "topologyKey": constraint.key});
    }
    let mut entry = (sites.spread_entry)(group, name, &constraint.key);
    if constraint.honor {
        *child(&mut entry, "nodeTaintsPolicy") = "Honor".into();
    }
    entry
}

/// The keys from the field down to the list that holds the constraint.
fn list_keys(constraint: &Constraint, sites: &Sites<'_>) -> Vec<&'static str> {
    match (constraint.is_spread(), constraint.hard) {
        (true, _) => Vec::new(),
        (false, hard) => vec![sites.anti_affinity_key, if hard { REQUIRED } else { PREFERRED }],
    }
}

fn item(constraint: &Constraint, term: Value) -> Value {
    if constraint.hard { term } else { json!({"weight": 100, "podAffinityTerm": term}) }
}

pub fn is_in(constraint: &Constraint, name: &str, group: &Group<'_>) -> bool {
    group.sites.as_ref().is_some_and(|sites| {
        let mut value = Field::of(constraint).site(sites).own().to_value();
        remove(&mut value, constraint, sites, &[term(constraint, name, group, sites)])
    })
}

/// Takes any of `terms` out of a field's value, with the list and map that held only it.
pub fn remove(value: &mut Value, constraint: &Constraint, sites: &Sites<'_>, terms: &[Value]) -> bool {
    fn below(value: &mut Value, keys: &[&str], items: &[Value]) -> bool {
        match (keys.split_first(), value) {
            (None, Value::Array(list)) => {
                list.iter().rposition(|item| items.contains(item)).map(|index| list.remove(index)).is_some()
            }
            (Some((key, rest)), Value::Object(map)) => {
                let removed = map.get_mut(*key).is_some_and(|inner| below(inner, rest, items));
                if removed && map.get(*key).is_some_and(|inner| *inner == json!([]) || *inner == json!({})) {
                    map.shift_remove(*key);
                }
                removed
            }
            _ => false,
        }
    }
    let items: Vec<_> = terms.iter().map(|term| item(constraint, term.clone())).collect();
    below(value, &list_keys(constraint, sites), &items)
}

/// Holds no scalar at any depth. Go drops such values when an operator writes the object back.
pub fn is_hollow(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.values().all(is_hollow),
        other => other.is_null(),
    }
}

/// The user's value of a field with constraints added, on top of what it inherits if it is unset.
pub fn extended(
    field: Field,
    own: Value,
    constraints: &mut [Constraint],
    name: &str,
    group: &Group<'_>,
    sites: &Sites<'_>,
) -> Value {
    let mut added = constraints.iter_mut().filter(|constraint| Field::of(constraint) == field).peekable();
    if added.peek().is_none() {
        return own;
    }
    let carried = field.is_unset(&own);
    let mut value =
        if carried { field.site(sites).inherited.map_or(Value::Null, |inherited| inherited.to_value()) } else { own };
    for constraint in added {
        constraint.carried = carried;
        let item = item(constraint, term(constraint, name, group, sites));
        match list_keys(constraint, sites).into_iter().fold(&mut value, child) {
            Value::Array(list) => list.push(item),
            other => *other = json!([item]),
        }
    }
    value
}

/// Adds new constraints to a group, and returns them as they are to be recorded.
pub fn add(
    subject: &Subject<'_>,
    group: &Group<'_>,
    mut constraints: Vec<Constraint>,
    edits: &mut Edits<'_>,
) -> Vec<Constraint> {
    let Some(sites) = &group.sites else { return Vec::new() };
    for field in Field::BOTH {
        if constraints.iter().any(|constraint| Field::of(constraint) == field) {
            let site = field.site(sites);
            edits.set(
                site.path(subject.object),
                extended(field, site.own().to_value(), &mut constraints, subject.name, group, sites),
            );
        }
    }
    constraints
}
