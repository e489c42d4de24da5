//! Labels and label selectors.

use std::fmt;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::{Name, names};
use crate::json::Json;

/// Shared, because most labels of a cluster are the same few.
type Label = Arc<(Name, Name)>;

/// Sorted by key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Labels(Vec<Label>);

impl FromIterator<Label> for Labels {
    fn from_iter<I: IntoIterator<Item = Label>>(labels: I) -> Self {
        let mut labels = Vec::from_iter(labels);
        labels.sort_unstable();
        Self(labels)
    }
}

impl Labels {
    pub fn read(map: Json<'_>) -> Self {
        map.entries().map(|entry| Arc::new((entry.key().into(), entry.text().into()))).collect()
    }

    pub fn of(pairs: &[(&str, &str)]) -> Self {
        let mut labels = Self(Vec::with_capacity(pairs.len()));
        for (key, value) in pairs {
            labels.set(key, value);
        }
        labels
    }

    fn position(&self, key: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|label| label.0.as_str().cmp(key))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|label| label.0 == key).map(|label| label.1.as_str())
    }

    pub fn set(&mut self, key: &str, value: &str) {
        let label = Arc::new((key.into(), value.into()));
        match self.position(key) {
            Ok(index) => self.0[index] = label,
            Err(index) => self.0.insert(index, label),
        }
    }

    /// These labels, with those of `winner` laid over them.
    pub fn under(mut self, winner: &Self) -> Self {
        self.0.retain(|label| winner.position(&label.0).is_err());
        self.0.extend(winner.0.iter().cloned());
        self.0.sort_unstable();
        self
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|label| (label.0.as_str(), label.1.as_str()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Requirement {
    pub key: Name,
    pub operator: Operator,
    pub values: Vec<Name>,
}

impl Requirement {
    pub fn equal(key: &str, value: &str) -> Self {
        Self { key: key.into(), operator: Operator::In, values: vec![value.into()] }
    }

    pub fn read(expression: Json<'_>) -> Self {
        let field = expression.get("operator");
        let operator = match field.text() {
            "In" => Some(Operator::In),
            "NotIn" => Some(Operator::NotIn),
            "Exists" => Some(Operator::Exists),
            "DoesNotExist" => Some(Operator::DoesNotExist),
            "Gt" => Some(Operator::Gt),
            "Lt" => Some(Operator::Lt),
            _ => field.or(expression).reject("an operator: In, NotIn, Exists, DoesNotExist, Gt or Lt"),
        };
        Self {
            key: expression.get("key").text().into(),
            operator: operator.unwrap_or(Operator::In),
            values: names(expression.get("values")),
        }
    }

    /// Whether a label with this value, or without the key, satisfies it.
    pub fn accepts(&self, value: Option<&str>) -> bool {
        let listed = || value.is_some_and(|value| self.values.iter().any(|known| known == value));
        let order = || match self.values.as_slice() {
            [bound] => Some(value?.parse::<i64>().ok()?.cmp(&bound.parse().ok()?)),
            _ => None,
        };
        match self.operator {
            Operator::In => listed(),
            Operator::NotIn => !listed(),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => order().is_some_and(|order| order.is_gt()),
            Operator::Lt => order().is_some_and(|order| order.is_lt()),
        }
    }

    fn single_value(&self) -> Option<&str> {
        match (self.operator, self.values.as_slice()) {
            (Operator::In, [value]) => Some(value),
            _ => None,
        }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (key, values) = (&self.key, self.values.join(", "));
        match self.operator {
            Operator::In if self.values.len() == 1 => write!(out, "{key}={values}"),
            Operator::In => write!(out, "{key} in ({values})"),
            Operator::NotIn => write!(out, "{key} notin ({values})"),
            Operator::Exists => write!(out, "{key}"),
            Operator::DoesNotExist => write!(out, "!{key}"),
            Operator::Gt => write!(out, "{key}>{values}"),
            Operator::Lt => write!(out, "{key}<{values}"),
        }
    }
}

/// Every requirement must hold, so the empty selector matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selector(pub Vec<Requirement>);

impl Selector {
    /// `None` is the absent selector, which matches nothing.
    pub fn read(selector: Json<'_>) -> Option<Self> {
        let equalities = selector.get("matchLabels").entries();
        let equalities = equalities.map(|entry| Requirement::equal(entry.key(), entry.text()));
        let expressions = selector.get("matchExpressions").items().map(Requirement::read);
        let mut requirements: Vec<_> = equalities.chain(expressions).collect();
        requirements.sort_unstable();
        selector.exists().then_some(Self(requirements))
    }

    pub fn of(labels: &Labels) -> Self {
        Self(labels.iter().map(|(key, value)| Requirement::equal(key, value)).collect())
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|requirement| requirement.accepts(labels.get(&requirement.key)))
    }

    pub fn to_value(&self) -> Value {
        let (mut labels, mut expressions) = (Map::new(), Vec::new());
        for requirement in &self.0 {
            let (key, operator) = (&requirement.key, format!("{:?}", requirement.operator));
            match requirement.single_value() {
                Some(value) if !labels.contains_key(key.as_str()) => {
                    labels.insert(key.to_string(), value.into());
                }
                _ if requirement.values.is_empty() => expressions.push(json!({"key": key, "operator": operator})),
                _ => expressions.push(json!({"key": key, "operator": operator, "values": requirement.values})),
            }
        }
        let labels = (!labels.is_empty()).then_some(("matchLabels", Value::Object(labels)));
        let expressions = (!expressions.is_empty()).then_some(("matchExpressions", Value::Array(expressions)));
        labels.into_iter().chain(expressions).collect()
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, requirement) in self.0.iter().enumerate() {
            write!(out, "{}{requirement}", if index > 0 { "," } else { "" })?;
        }
        Ok(())
    }
}
