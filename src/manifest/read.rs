//! YAML or JSON text to objects, each value with its place in the text.

use std::ops::Range;

use foldhash::HashMap;
use granit_parser::{Event, Options, Parser, ScalarStyle, StrInput, StructureStyle};
use serde::de::IgnoredAny;

use super::tree::{Tree, last_of_each_key};
use super::{Fault, scalar};
use crate::json::{Doc, Origin, Shape};

const MAX_DEPTH: usize = 100;
/// What aliases may add to a file, beyond `ALIAS_FACTOR` times its own size.
const ALIAS_ALLOWANCE: usize = 16 << 20;
const ALIAS_FACTOR: usize = 20;

fn fail<T>(offset: usize, cause: &str) -> Result<T, Fault> {
    Err(Fault { offset, cause: cause.to_owned() })
}

/// Gives `each` every document of the text, with Lists unpacked and empty documents skipped.
pub fn read(text: &str, each: &mut dyn FnMut(Doc)) -> Result<(), Fault> {
    for part in streams(text) {
        let mut reader = Reader::new(text, part, Some(&mut *each));
        while let Some(document) = reader.document()? {
            reader.emit(&document);
        }
    }
    Ok(())
}

/// Reads a text that holds one document, such as the settings.
pub fn read_document(text: &str) -> Result<Doc, Fault> {
    let mut reader = Reader::new(text, body(text), None);
    let mut found = Doc::default();
    while let Some(document) = reader.document()? {
        match (document.shape, found.root().exists()) {
            (Shape::Null, _) => {}
            (_, false) => found = document.to_doc(),
            (_, true) => return fail(document.place.value.start, "expected one document, found a second"),
        }
    }
    Ok(found)
}

fn body(text: &str) -> Range<usize> {
    text.len() - text.trim_start_matches('\u{feff}').len()..text.len()
}

/// JSON values may follow each other without a separator, which is no valid YAML.
fn streams(text: &str) -> Vec<Range<usize>> {
    let whole = body(text);
    let body = &text[whole.clone()];
    if !body.trim_start().starts_with('{') {
        return vec![whole];
    }
    let mut values = serde_json::Deserializer::from_str(body).into_iter::<IgnoredAny>();
    let (mut parts, mut start) = (Vec::new(), whole.start);
    while let Some(Ok(_)) = values.next() {
        let end = whole.start + values.byte_offset();
        parts.push(start..end);
        start = end;
    }
    parts.push(start..whole.end);
    parts
}

struct Reader<'t, 'e> {
    events: Parser<'t, StrInput<'t>>,
    base: usize,
    anchors: HashMap<usize, Tree>,
    alias_budget: usize,
    each: Option<&'e mut dyn FnMut(Doc)>,
}

type Located<'t> = (Event<'t>, Range<usize>);

impl<'t, 'e> Reader<'t, 'e> {
    fn new(text: &'t str, part: Range<usize>, each: Option<&'e mut dyn FnMut(Doc)>) -> Self {
        let mut options = Options::default();
        options.set_emit_comments(false);
        Self {
            base: part.start,
            alias_budget: ALIAS_ALLOWANCE + ALIAS_FACTOR * part.len(),
            events: Parser::new_from_str_with_options(&text[part], options),
            anchors: HashMap::default(),
            each,
        }
    }

    fn next(&mut self) -> Result<Located<'t>, Fault> {
        match self.events.next() {
            Some(Ok((event, span))) => {
                let range = span.byte_range().unwrap_or_default();
                Ok((event, self.base + range.start..self.base + range.end))
            }
            Some(Err(error)) => fail(self.base + error.marker().byte_offset().unwrap_or(0), &error.info()),
            None => Ok((Event::StreamEnd, self.base..self.base)),
        }
    }

    fn document(&mut self) -> Result<Option<Tree>, Fault> {
        loop {
            match self.next()? {
                (Event::StreamEnd, _) => return Ok(None),
                (Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd, _) => self.anchors.clear(),
                first => return self.node(first, 0).map(Some),
            }
        }
    }

    fn emit(&mut self, object: &Tree) {
        let is_list = |entry: &&Tree| entry.key == "items" && matches!(entry.shape, Shape::List | Shape::Null);
        match (object.children.iter().find(is_list), &mut self.each) {
            (Some(items), _) => items.children.iter().for_each(|item| self.emit(item)),
            (None, Some(each)) if object.shape != Shape::Null => each(object.to_doc()),
            _ => {}
        }
    }

    fn node(&mut self, (event, range): Located<'t>, depth: usize) -> Result<Tree, Fault> {
        let (start, anchor) = (range.start, event.anchor_id());
        if depth > MAX_DEPTH {
            return fail(start, "nested more than 100 levels deep");
        }
        let tree = match event {
            Event::Alias(id) => self.alias(id, range, depth)?,
            Event::Scalar(text, style, _, tag) => {
                let is_string = tag.map_or(style != ScalarStyle::Plain, |tag| tag.is_yaml_core_schema_tag("str"));
                let resolved = if is_string { None } else { scalar::resolve(&text) };
                let (shape, text) = resolved.unwrap_or_else(|| (Shape::Text, text.into_owned()));
                Tree::scalar(shape, text, range)
            }
            Event::SequenceStart(style, ..) => self.list(start, style == StructureStyle::Flow, depth, false)?,
            Event::MappingStart(style, ..) => self.map(start, style == StructureStyle::Flow, depth)?,
            _ => return fail(start, "expected a value"),
        };
        if let Some(id) = anchor {
            self.anchors.insert(id, tree.clone());
        }
        Ok(tree)
    }

    fn alias(&mut self, id: usize, range: Range<usize>, depth: usize) -> Result<Tree, Fault> {
        let Some(mut tree) = self.anchors.get(&id).cloned() else {
            return fail(range.start, "an alias refers to the value that holds it");
        };
        match self.alias_budget.checked_sub(tree.weight) {
            Some(left) if depth + tree.depth <= MAX_DEPTH => self.alias_budget = left,
            _ => return fail(range.start, "aliases expand to far more than the size of the file"),
        }
        tree.place.origin = Origin::Alias;
        (tree.place.key, tree.place.value) = (range.start..range.start, range);
        Ok(tree)
    }

    /// With `emit`, hands the items on as objects instead of keeping them: a List may be huge.
    fn list(&mut self, start: usize, flow: bool, depth: usize, emit: bool) -> Result<Tree, Fault> {
        let (mut items, mut end) = (Vec::new(), start);
        loop {
            let item = match self.next()? {
                (Event::SequenceEnd, close) => {
                    return Ok(Tree::parent(Shape::List, items, start..if flow { close.end } else { end }, flow));
                }
                first => self.node(first, depth + 1)?,
            };
            end = item.place.value.end;
            if emit { self.emit(&item) } else { items.push(item) }
        }
    }

    fn map(&mut self, start: usize, flow: bool, depth: usize) -> Result<Tree, Fault> {
        let (mut entries, mut end) = (Vec::new(), start);
        loop {
            let first = self.next()?;
            if first.0 == Event::MappingEnd {
                let range = start..if flow { first.1.end } else { end };
                return Ok(Tree::parent(Shape::Map, last_of_each_key(entries), range, flow));
            }
            let is_merge = first.0.scalar() == Some(("<<", ScalarStyle::Plain));
            let key = self.node(first, depth + 1)?;
            if matches!(key.shape, Shape::List | Shape::Map) {
                return fail(
                    key.place.value.start,
                    "a key must be a string; is this a template that was not rendered?",
                );
            }
            let mut value = match self.next()? {
                (Event::SequenceStart(style, ..), open) if depth == 0 && key.text == "items" && self.each.is_some() => {
                    self.list(open.start, style == StructureStyle::Flow, 1, true)?
                }
                first => self.node(first, depth + 1)?,
            };
            end = if value.place.value.is_empty() { key.place.value.end } else { value.place.value.end };
            if !is_merge {
                (value.key, value.place.key) = (key.text, key.place.value);
                entries.push(value);
            } else if let Some(merged) = value.merged_entries() {
                entries.extend(merged);
            } else {
                return fail(value.place.value.start, "<< takes a map or a list of maps");
            }
        }
    }
}
