//! Changing values in a manifest while every other byte stays.

use std::ops::Range;

use serde_json::Value;

use super::render::Style;
use super::{Fault, read};
use crate::json::{Doc, Json, Origin, Place, Shape};

/// An edit of an anchored value shows in its aliases too; a further round puts those back.
const ROUNDS: usize = 4;

/// The text with its documents changed to `targets`; `None` leaves one as it is. The result has been
/// read again and found to hold exactly those values.
pub fn edit(text: &str, targets: &[Option<&Doc>]) -> Result<String, Fault> {
    let mut unchanged: Vec<Option<Doc>> = targets.iter().map(|_| None).collect();
    let (mut text, mut first_offset) = (text.to_owned(), None);
    for _ in 0..ROUNDS {
        let (mut editor, mut index) = (Editor { text: &text, style: Style::of(&text), splices: Vec::new() }, 0);
        let outcome = read(&text, &mut |doc| {
            match targets.get(index).map(|target| target.or(unchanged[index].as_ref())) {
                Some(Some(target)) => editor.change(doc.root(), &target.root().to_value(), true),
                Some(None) => unchanged[index] = Some(doc),
                None => {}
            }
            index += 1;
        });
        let mut splices = editor.splices;
        match splices.first() {
            _ if outcome.is_err() || index != targets.len() => break,
            None => return Ok(text),
            Some((range, _)) => first_offset.get_or_insert(range.start),
        };
        splices.sort_by_key(|(range, _)| range.start);
        let (mut edited, mut copied) = (String::with_capacity(text.len()), 0);
        for (range, replacement) in splices {
            edited.extend([text.get(copied..range.start).unwrap_or_default(), &replacement]);
            copied = range.end.max(copied);
        }
        text = edited + text.get(copied..).unwrap_or_default();
    }
    Err(Fault {
        offset: first_offset.unwrap_or(0),
        cause: "cannot be edited safely here; make the change by hand".into(),
    })
}

fn is_same(node: Json<'_>, target: &Value) -> bool {
    match (node.shape(), target) {
        (Shape::Map, Value::Object(wanted)) => {
            let is_kept = |entry: Json<'_>| is_same(entry, wanted.get(entry.key()).unwrap_or(&Value::Null));
            node.entries().all(is_kept)
                && node.entries().filter(|entry| entry.exists()).count()
                    == wanted.values().filter(|value| !value.is_null()).count()
        }
        (Shape::List, Value::Array(wanted)) => {
            node.items().count() == wanted.len() && node.items().zip(wanted).all(|(item, wanted)| is_same(item, wanted))
        }
        _ => node.to_value() == *target,
    }
}

struct Editor<'t> {
    text: &'t str,
    style: Style,
    splices: Vec<(Range<usize>, String)>,
}

impl Editor<'_> {
    fn change(&mut self, node: Json<'_>, target: &Value, in_flow: bool) {
        let Some(place) = node.place().filter(|_| !is_same(node, target)) else { return };
        let is_editable = place.origin == Origin::Written && (in_flow || !node.is_empty());
        match (node.shape(), target) {
            (Shape::Map, Value::Object(wanted)) if is_editable => {
                let unwanted = node
                    .entries()
                    .filter(|entry| !wanted.contains_key(entry.key()))
                    .map(|entry| (entry.key(), &Value::Null));
                let mut added = Vec::new();
                for (key, value) in wanted.iter().map(|(key, value)| (key.as_str(), value)).chain(unwanted) {
                    match node.get(key) {
                        entry if entry.is_written() && !is_merged(entry) => self.change(entry, value, place.flow),
                        // A key of the map's own overrides one that was merged in.
                        entry if !is_same(entry, value) => added.push((Some(key), value)),
                        _ => {}
                    }
                }
                self.append(place, node.entries(), &added);
            }
            (Shape::List, Value::Array(wanted)) if is_editable && node.items().count() <= wanted.len() => {
                node.items().zip(wanted).for_each(|(item, wanted)| self.change(item, wanted, place.flow));
                let added: Vec<_> = wanted.iter().skip(node.items().count()).map(|item| (None, item)).collect();
                self.append(place, node.items(), &added);
            }
            _ => self.replace(place, target, in_flow),
        }
    }

    fn replace(&mut self, place: &Place, target: &Value, in_flow: bool) {
        let (written, is_entry) = (self.slice(place.value.clone()), !place.key.is_empty());
        let after_colon =
            self.text.get(place.key.end..).and_then(|rest| rest.find(':')).map(|at| place.key.end + at + 1);
        let indent = self.column(place.key.start) + if target.is_array() { 0 } else { 2 };
        let lines = self.style.children(target, indent).filter(|_| is_entry && !in_flow);
        let splice = match (lines, after_colon.filter(|_| is_entry)) {
            (Some(lines), Some(colon)) => {
                let end = if written.is_empty() { colon } else { place.value.end };
                // All that an empty collection can hold is comments.
                let inside = written.strip_prefix(['{', '[']).and_then(|rest| rest.strip_suffix(['}', ']']));
                let is_comment =
                    |inside: &&str| inside.lines().all(|line| line.trim().is_empty() || line.trim().starts_with('#'));
                self.splices.push((colon..end, inside.filter(is_comment).unwrap_or_default().trim_end().to_owned()));
                (self.line_end(end)..self.line_end(end), lines)
            }
            (None, Some(colon)) if written.is_empty() => (colon..colon, format!(" {}", self.style.inline(target))),
            _ if written.starts_with(['"', '\'']) && target.is_string() => (place.value.clone(), target.to_string()),
            _ => (place.value.clone(), self.style.inline(target)),
        };
        self.splices.push(splice);
    }

    fn append<'d>(
        &mut self,
        parent: &Place,
        children: impl Iterator<Item = Json<'d>>,
        added: &[(Option<&str>, &Value)],
    ) {
        let own: Vec<Json<'d>> = children.filter(|child| !is_merged(*child)).collect();
        let keeps_blank_lines = own.last().is_some_and(|last| ends_in_blank_line(*last));
        let own: Vec<&Place> = own.into_iter().filter_map(Json::place).collect();
        for (position, &(key, value)) in added.iter().enumerate() {
            if !parent.flow {
                let first = own.first().map_or(parent.value.start, |first| first.key.start);
                let marker = if key.is_some() { first } else { self.slice(0..first).rfind('-').unwrap_or(first) };
                let at = self.block_end(self.line_end(parent.value.end), self.column(marker), keeps_blank_lines);
                self.splices.push((at..at, self.style.block(key, value, self.column(marker))));
                continue;
            }
            let inside = self.slice(parent.value.start + 1..parent.value.end.saturating_sub(1));
            let last = own.iter().max_by_key(|child| child.value.end);
            let at = last.map_or(parent.value.start + 1 + inside.trim_end().len(), |last| last.value.end);
            let comma = if inside.trim().is_empty() && position == 0 { "" } else { "," };
            let key = key.map_or(String::new(), |key| format!("{}: ", self.style.string(key)));
            let margin = last.map(|last| self.slice(self.line_start(last.key.start)..last.key.start));
            let text = match margin.filter(|margin| self.style.is_json && margin.trim().is_empty()) {
                Some(margin) => format!("\n{key}{value:#}").replace('\n', &format!("{}{margin}", self.style.newline)),
                None => format!("{}{key}{}", if comma.is_empty() { "" } else { " " }, self.style.inline(value)),
            };
            self.splices.push((at..at, format!("{comma}{text}")));
        }
    }

    /// Moves past what still belongs to the last entry: deeper comments, and the blank lines of a block scalar.
    fn block_end(&self, line_end: usize, column: usize, mut keeps_blank_lines: bool) -> usize {
        let (mut end, mut start) = (line_end, line_end);
        for (index, line) in self.slice(line_end..self.text.len()).split_inclusive('\n').enumerate() {
            let (content, rest) = (line.trim_end_matches(['\r', '\n']), line.trim_start_matches(' ').trim_end());
            let is_deeper = content.len() - content.trim_start_matches(' ').len() > column;
            keeps_blank_lines &= rest.is_empty();
            if !(rest.is_empty() || (is_deeper && rest.starts_with('#'))) {
                break;
            } else if index > 0 && (is_deeper || keeps_blank_lines) {
                end = start + content.len();
            }
            start += line.len();
        }
        end
    }

    fn slice(&self, range: Range<usize>) -> &str {
        self.text.get(range).unwrap_or_default()
    }

    fn line_start(&self, offset: usize) -> usize {
        // No margin is this wide, and a minified file is one long line.
        let near = self.text.floor_char_boundary(offset.saturating_sub(1000));
        self.slice(near..offset).rfind('\n').map_or(near, |at| near + at + 1)
    }

    fn column(&self, offset: usize) -> usize {
        self.slice(self.line_start(offset)..offset).trim_start_matches('\u{feff}').len()
    }

    /// The end of the last line of a value that ends at `offset`. A block scalar runs on into the next line.
    fn line_end(&self, offset: usize) -> usize {
        let end = self.slice(0..offset).trim_end().len();
        self.text.get(end..).and_then(|rest| rest.find(['\r', '\n'])).map_or(self.text.len(), |at| end + at)
    }
}

fn ends_in_blank_line(node: Json<'_>) -> bool {
    match node.shape() {
        Shape::Map => node.entries().last().is_some_and(ends_in_blank_line),
        Shape::List => node.items().last().is_some_and(ends_in_blank_line),
        _ => node.scalar().ends_with("\n\n"),
    }
}

fn is_merged(entry: Json<'_>) -> bool {
    entry.place().is_some_and(|place| place.origin == Origin::Merge)
}
