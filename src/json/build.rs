//! Filling a [`Doc`], from JSON or node by node.

use std::fmt::{self, Display, Write};

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{Doc, Node, Place, Shape, Slice};

/// A stored object is at most 3 MiB, and a review holds two.
const MAX_VALUES: usize = 1_000_000;

impl Doc {
    pub fn parse(bytes: &[u8]) -> Result<Self, serde_json::Error> {
        // One check of the whole input is faster than one for each string.
        let text = std::str::from_utf8(bytes).map_err(serde_json::Error::custom)?;
        let mut doc = Self {
            text: String::with_capacity(text.len()),
            nodes: Vec::with_capacity((text.len() / 12).min(4096)),
            ..Self::default()
        };
        let mut input = serde_json::Deserializer::from_str(text);
        doc.value_seed(Slice::default()).deserialize(&mut input)?;
        input.end()?;
        Ok(doc)
    }

    pub fn from_value(value: &serde_json::Value) -> Result<Self, serde_json::Error> {
        Self::default().successor(value)
    }

    /// A document of the same provenance as this one, with another value.
    pub fn successor(&self, value: &serde_json::Value) -> Result<Self, serde_json::Error> {
        let mut doc = Self { is_manifest: self.is_manifest, ..Self::default() };
        doc.value_seed(Slice::default()).deserialize(value)?;
        Ok(doc)
    }

    /// Adds a node of a manifest. Its children follow, then [`Doc::close`].
    pub fn open(&mut self, key: &str, shape: Shape, text: &str, place: Place) -> usize {
        let (key, text) = (self.store(key), self.store(text));
        self.is_manifest = true;
        self.places.push(place);
        self.push(key, shape, text)
    }

    pub fn close(&mut self, at: usize) {
        let end = self.nodes.len() as u32;
        if let Some(node) = self.nodes.get_mut(at) {
            node.end = end;
        }
    }

    /// Names the kind of an object, which the items of a list from the API server leave out.
    pub fn typed(mut self, api_version: &str, kind: &str) -> Self {
        if self.root().shape() == Shape::Map && !self.root().get("kind").exists() {
            for (key, text) in [("apiVersion", api_version), ("kind", kind)] {
                let (key, text) = (self.store(key), self.store(text));
                self.push(key, Shape::Text, text);
            }
            self.close(0);
        }
        self
    }

    pub(super) fn store(&mut self, text: &str) -> Slice {
        let start = self.text.len() as u32;
        self.text.push_str(text);
        Slice { start, len: text.len() as u32 }
    }

    pub(super) fn push(&mut self, key: Slice, shape: Shape, text: Slice) -> usize {
        let at = self.nodes.len();
        self.nodes.push(Node { key, text, end: at as u32 + 1, shape });
        at
    }

    pub(super) fn value_seed(&mut self, key: Slice) -> ValueSeed<'_> {
        ValueSeed { doc: self, key }
    }
}

impl<'de> serde::Deserialize<'de> for Doc {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let mut doc = Self::default();
        doc.value_seed(Slice::default()).deserialize(input)?;
        Ok(doc)
    }
}

pub(super) struct ValueSeed<'a> {
    doc: &'a mut Doc,
    key: Slice,
}

impl ValueSeed<'_> {
    fn scalar<E>(self, shape: Shape, text: &str) -> Result<(), E> {
        let text = self.doc.store(text);
        self.doc.push(self.key, shape, text);
        Ok(())
    }

    fn number<E: Error>(self, number: impl Display) -> Result<(), E> {
        let start = self.doc.text.len() as u32;
        write!(self.doc.text, "{number}").map_err(E::custom)?;
        let len = self.doc.text.len() as u32 - start;
        self.doc.push(self.key, Shape::Number, Slice { start, len });
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for ValueSeed<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        if self.doc.nodes.len() >= MAX_VALUES {
            return Err(D::Error::custom(format_args!("more than {MAX_VALUES} values")));
        }
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ValueSeed<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.scalar(Shape::Null, "")
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.scalar(Shape::Bool, if value { "true" } else { "false" })
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<(), E> {
        self.number(value)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<(), E> {
        self.number(value)
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<(), E> {
        // Unlike Display, Debug keeps 1e308 short.
        self.number(format_args!("{value:?}"))
    }

    fn visit_str<E>(self, value: &str) -> Result<(), E> {
        self.scalar(Shape::Text, value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let at = self.doc.push(self.key, Shape::List, Slice::default());
        while items.next_element_seed(self.doc.value_seed(Slice::default()))?.is_some() {}
        self.doc.close(at);
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let at = self.doc.push(self.key, Shape::Map, Slice::default());
        // A manifest stays whole, as it may be written back.
        let is_metadata = !self.doc.is_manifest && self.doc.slice(self.key) == "metadata";
        while let Some(key) = entries.next_key_seed(KeySeed(self.doc))? {
            if is_metadata && self.doc.slice(key) == "managedFields" {
                // Often half of an object, and only ever searched as text.
                let raw: Box<RawValue> = entries.next_value()?;
                self.doc.value_seed(key).scalar(Shape::Text, raw.get())?;
            } else {
                entries.next_value_seed(self.doc.value_seed(key))?;
            }
        }
        self.doc.close(at);
        Ok(())
    }
}

pub(super) struct KeySeed<'a>(pub &'a mut Doc);

impl<'de> DeserializeSeed<'de> for KeySeed<'_> {
    type Value = Slice;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Slice, D::Error> {
        input.deserialize_str(self)
    }
}

impl Visitor<'_> for KeySeed<'_> {
    type Value = Slice;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a key")
    }

    fn visit_str<E>(self, key: &str) -> Result<Slice, E> {
        Ok(self.0.store(key))
    }
}
