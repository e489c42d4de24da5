//! The type of an unquoted scalar, by the YAML 1.1 rules that kubectl follows.

use crate::json::Shape;

/// The scalar's type and, unless it is a string, its JSON spelling.
pub fn resolve(text: &str) -> Option<(Shape, String)> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some((Shape::Null, String::new())),
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Some((Shape::Bool, "true".into()))
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Some((Shape::Bool, "false".into()))
        }
        _ if text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            number(&text.replace('_', "")).map(|number| (Shape::Number, number))
        }
        _ => None,
    }
}

fn number(text: &str) -> Option<String> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((unsigned.strip_prefix(prefix).filter(|rest| !rest.is_empty())?, radix)));
    let whole = prefixed.filter(|(digits, _)| !digits.starts_with('+'));
    if let Some(whole) = whole.and_then(|(digits, radix)| u64::from_str_radix(digits, radix).ok()) {
        return Some(format!("{}{whole}", if text.starts_with('-') { "-" } else { "" }));
    }
    text.parse::<f64>().ok().filter(|float| float.is_finite()).map(|float| format!("{float:?}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_booleans_follow_yaml_1_1() {
        for (text, json) in
            [("0644", "420"), ("1_000", "1000"), ("0x1F", "31"), ("-3", "-3"), ("0", "0"), ("0.5", "0.5")]
        {
            assert_eq!(resolve(text), Some((Shape::Number, json.into())), "{text}");
        }
        assert_eq!(resolve("on"), Some((Shape::Bool, "true".into())));
        for text in ["10Gi", "500m", "v8.5.2", "1.2.3", "-", "+inf", "2027-01-02"] {
            assert_eq!(resolve(text), None, "{text}");
        }
    }
}
