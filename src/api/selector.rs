//! Label selectors.

use std::fmt;

use serde_json::{Map, Value, json};

use super::Labels;
use super::{Name, names};
use crate::json::Json;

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

    pub fn single_value(&self) -> Option<&str> {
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
