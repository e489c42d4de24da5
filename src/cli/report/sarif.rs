//! SARIF 2.1.0.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Entry, Report};
use crate::rules;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn log(report: &Report<'_>) -> Value {
    let rules = rules::ALL.iter().map(|rule| {
        let help = rule.documentation.trim();
        json!({"id": rule.name, "shortDescription": {"text": rule.summary}, "help": {"text": help, "markdown": help}})
    });
    let errors = report.errors.iter().map(|broken| {
        let location = location(&broken.file, json!({"startLine": broken.line.unwrap_or(1)}));
        json!({"level": "error", "message": message(&broken.message), "locations": [location]})
    });
    let notes = report.not_checked.iter().map(|text| json!({"level": "note", "message": message(text)}));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "Plimsoll", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Value>()}},
            "invocations": [{"executionSuccessful": report.errors.is_empty(), "toolExecutionNotifications": errors.chain(notes).collect::<Value>()}],
            "columnKind": "unicodeCodePoints",
            "results": report.findings.iter().map(result).collect::<Value>(),
        }],
    })
}

fn result(entry: &Entry<'_>) -> Value {
    let locations = entry.location.iter().map(|at| {
        location(at.file, json!({"startLine": at.line, "startColumn": at.column, "endColumn": at.end_column}))
    });
    json!({
        "ruleId": entry.rule,
        "level": if entry.is_denial() { "error" } else { "warning" },
        "message": message(&entry.summary()),
        "locations": locations.collect::<Value>(),
    })
}

/// In a message, `[text](target)` would be a link.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "] (")})
}

fn location(file: &str, region: Value) -> Value {
    let uri = utf8_percent_encode(file.trim_start_matches("./"), ESCAPED).to_string();
    let uri = if uri.starts_with('/') { format!("file://{uri}") } else { uri };
    json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}})
}
