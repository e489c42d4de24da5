//! `plimsoll explain`.

use super::Failure;
use crate::rules;

pub fn text(name: Option<&str>, all: bool) -> Result<String, Failure> {
    let Some(name) = name else {
        let list = || rules::ALL.iter().map(|rule| format!("{:<25}{}\n", rule.name, rule.summary)).collect();
        return Ok(if all { rules::reference() } else { list() });
    };
    rules::named(name.trim_matches(['[', ']']))
        .map(rules::Rule::page)
        .ok_or_else(|| Failure(format!("{name:?}: {}", rules::no_such_rule(name))))
}
