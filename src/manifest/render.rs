//! Writing a value as a piece of a YAML or JSON file.

use serde_json::Value;

use super::scalar;

#[derive(Clone, Copy)]
pub struct Style {
    pub is_json: bool,
    pub newline: &'static str,
}

impl Style {
    pub fn of(text: &str) -> Self {
        let is_json = text.trim_start_matches('\u{feff}').trim_start().starts_with('{');
        Self { is_json, newline: if text.contains("\r\n") { "\r\n" } else { "\n" } }
    }

    pub fn string(self, text: &str) -> String {
        let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "._/-".contains(c));
        if is_word && !self.is_json && scalar::resolve(text).is_none() {
            text.to_owned()
        } else {
            Value::from(text).to_string()
        }
    }

    /// On one line.
    pub fn inline(self, value: &Value) -> String {
        match value {
            Value::String(text) => self.string(text),
            Value::Array(items) => {
                format!("[{}]", items.iter().map(|item| self.inline(item)).collect::<Vec<_>>().join(", "))
            }
            Value::Object(entries) => {
                let entries: Vec<_> = entries
                    .iter()
                    .map(|(key, value)| format!("{}: {}", self.string(key), self.inline(value)))
                    .collect();
                format!("{{{}}}", entries.join(", "))
            }
            other => other.to_string(),
        }
    }

    /// An entry of a block map, or with no key an item of a block list. Each line starts with a line break.
    pub fn block(self, key: Option<&str>, value: &Value, indent: usize) -> String {
        let start = format!("{}{:indent$}", self.newline, "");
        match (key, self.children(value, indent + if key.is_some() && value.is_array() { 0 } else { 2 })) {
            (Some(key), Some(children)) => format!("{start}{}:{children}", self.string(key)),
            (Some(key), None) => format!("{start}{}: {}", self.string(key), self.inline(value)),
            (None, Some(children)) => format!("{start}- {}", children.trim_start()),
            (None, None) => format!("{start}- {}", self.inline(value)),
        }
    }

    /// The lines of a map or list that is not empty.
    pub fn children(self, value: &Value, indent: usize) -> Option<String> {
        let lines: String = match value {
            Value::Array(items) => items.iter().map(|item| self.block(None, item, indent)).collect(),
            Value::Object(entries) => entries.iter().map(|(key, value)| self.block(Some(key), value, indent)).collect(),
            _ => String::new(),
        };
        Some(lines).filter(|lines| !lines.is_empty())
    }
}
