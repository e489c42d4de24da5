//! Reading JSON lists one item at a time, so that memory does not grow with the list.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::build::KeySeed;
use super::{Doc, Shape, Slice};

/// What a list says about itself.
#[derive(Debug, Default)]
pub struct ListMeta {
    pub resource_version: String,
    pub next_page: String,
    pub remaining: usize,
}

/// Gives `each` the items of a list, or the object itself if it is no list.
pub fn read_objects<'de, D: Deserializer<'de>>(input: D, each: &mut dyn FnMut(Doc)) -> Result<ListMeta, D::Error> {
    input.deserialize_map(Envelope(each))
}

struct Envelope<'a>(&'a mut dyn FnMut(Doc));

impl<'de> Visitor<'de> for Envelope<'_> {
    type Value = ListMeta;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a Kubernetes object or List")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<ListMeta, A::Error> {
        let mut doc = Doc::default();
        let root = doc.push(Slice::default(), Shape::Map, Slice::default());
        let mut is_list = false;
        while let Some(key) = entries.next_key_seed(KeySeed(&mut doc))? {
            if doc.slice(key) == "items" {
                is_list = true;
                entries.next_value_seed(Items(self.0))?;
            } else {
                entries.next_value_seed(doc.value_seed(key))?;
            }
        }
        doc.close(root);
        let meta = doc.root().get("metadata");
        let meta = ListMeta {
            resource_version: meta.get("resourceVersion").text().to_owned(),
            next_page: meta.get("continue").text().to_owned(),
            remaining: meta.get("remainingItemCount").count().unwrap_or(0) as usize,
        };
        if !is_list {
            (self.0)(doc);
        }
        Ok(meta)
    }
}

struct Items<'a>(&'a mut dyn FnMut(Doc));

impl<'de> DeserializeSeed<'de> for Items<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Items<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list of objects")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            (self.0)(item);
        }
        Ok(())
    }
}
