//! A YAML node with its aliases, merge keys and duplicate keys resolved.

use std::ops::Range;
use std::rc::Rc;

use foldhash::{HashMap, HashMapExt};

use crate::json::{Doc, Origin, Place, Shape};

#[derive(Clone)]
pub struct Tree {
    pub key: String,
    pub shape: Shape,
    pub text: String,
    pub place: Place,
    /// Shared, so that an alias costs nothing until it has passed the limits.
    pub children: Rc<Vec<Tree>>,
    /// Roughly the bytes that it takes with every alias expanded.
    pub weight: usize,
    pub depth: usize,
}

impl Tree {
    const NODE_WEIGHT: usize = 64;

    pub fn scalar(shape: Shape, text: String, value: Range<usize>) -> Self {
        let place = Place { key: value.start..value.start, value, ..Place::default() };
        let weight = Self::NODE_WEIGHT + text.len();
        Self { key: String::new(), shape, text, place, children: Rc::default(), weight, depth: 0 }
    }

    pub fn parent(shape: Shape, children: Vec<Self>, value: Range<usize>, flow: bool) -> Self {
        let mut tree = Self::scalar(shape, String::new(), value);
        tree.place.flow = flow;
        tree.weight += children.iter().map(|child| child.weight + child.key.len()).sum::<usize>();
        tree.depth = children.iter().map(|child| child.depth + 1).max().unwrap_or(0);
        tree.children = Rc::new(children);
        tree
    }

    /// The entries that `<<` with this value brings in. Of several maps, the first wins.
    pub fn merged_entries(&self) -> Option<Vec<Self>> {
        let maps = if self.shape == Shape::List { self.children.as_slice() } else { std::slice::from_ref(self) };
        let entries = maps.iter().rev().flat_map(|map| map.children.iter()).cloned();
        let merged = |entry: Self| Self { place: Place { origin: Origin::Merge, ..entry.place }, ..entry };
        maps.iter().all(|map| map.shape == Shape::Map).then(|| entries.map(merged).collect())
    }

    pub fn to_doc(&self) -> Doc {
        let mut doc = Doc::default();
        self.write(&mut doc);
        doc
    }

    fn write(&self, doc: &mut Doc) {
        let at = doc.open(&self.key, self.shape, &self.text, self.place.clone());
        self.children.iter().for_each(|child| child.write(doc));
        doc.close(at);
    }
}

/// Keeps the last entry of each key, as kubectl does.
pub fn last_of_each_key(mut entries: Vec<Tree>) -> Vec<Tree> {
    let mut last = HashMap::with_capacity(entries.len());
    for (index, entry) in entries.iter().enumerate() {
        last.insert(entry.key.as_str(), index);
    }
    let is_last: Vec<bool> = (0..).zip(&entries).map(|(index, entry)| last[entry.key.as_str()] == index).collect();
    let mut is_last = is_last.into_iter();
    entries.retain(|_| is_last.next() == Some(true));
    entries
}
