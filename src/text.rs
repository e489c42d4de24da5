//! Wording that messages share.

use std::borrow::Cow;
use std::fmt::{Display, Write};

/// "1 node", "3 nodes".
pub fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    let plural = if noun.ends_with("ch") { "es" } else { "s" };
    format!("{count} {noun}{}", if count == "1" { "" } else { plural })
}

/// The first `most` items, and how many were left out.
pub fn listed<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut text = items.by_ref().take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    if let rest @ 1.. = items.count() {
        let _ = write!(text, " and {rest} more");
    }
    text
}

/// The candidates that look like a misspelling of `wanted`, closest first.
pub fn similar_to<'a>(wanted: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    // No name in Kubernetes is longer, and the distance takes quadratic time.
    let wanted: String = wanted.chars().take(253).flat_map(char::to_lowercase).collect();
    let scored = candidates.into_iter().map(|name| (strsim::jaro_winkler(&wanted, &name.to_lowercase()), name));
    let mut close: Vec<_> = scored.filter(|(score, _)| *score > 0.8).collect();
    close.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    close.into_iter().map(|(_, name)| name).collect()
}

/// Escapes whatever could break a line, move a cursor or reorder text.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_plain = |c: char| (' '..='~').contains(&c) || c.escape_debug().len() == 1;
    if text.chars().all(is_plain) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if is_plain(c) { escaped.push(c) } else { escaped.extend(c.escape_debug()) }
    }
    Cow::Owned(escaped)
}

/// At most `most` characters, ending in dots if some were cut.
pub fn shortened(text: &str, most: usize) -> Cow<'_, str> {
    if text.len() <= most || text.chars().count() <= most {
        return Cow::Borrowed(text);
    }
    Cow::Owned(text.chars().take(most.saturating_sub(3)).chain("...".chars()).collect())
}
