//! One flat tree for reviews, watch events and manifests.
//!
//! A review has a budget of a few microseconds, which a tree of heap nodes would use up. This one
//! takes two allocations, and a cursor into it knows its own path, so every value that an adapter
//! reads can name its field.

mod build;
mod cursor;
mod list;
mod path;

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

pub use cursor::Json;
pub use list::{ListMeta, read_objects};
pub use path::{Path, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Null,
    Bool,
    Number,
    Text,
    List,
    Map,
}

#[derive(Clone, Copy, Debug, Default)]
struct Slice {
    start: u32,
    len: u32,
}

/// Nodes are stored parents first; `end` is the index after a node's last descendant.
#[derive(Clone, Copy, Debug)]
struct Node {
    key: Slice,
    text: Slice,
    end: u32,
    shape: Shape,
}

/// Where a value stands in a manifest, in bytes.
#[derive(Clone, Debug, Default)]
pub struct Place {
    /// The key of a map entry; for a list item, the start of the item.
    pub key: Range<usize>,
    pub value: Range<usize>,
    /// Written with brackets or braces.
    pub flow: bool,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Written,
    Alias,
    Merge,
}

#[derive(Debug, Default)]
pub struct Doc {
    text: String,
    nodes: Vec<Node>,
    /// It is a user's file or an edit of one, and not the API server's word.
    is_manifest: bool,
    /// Empty unless the document was read from a manifest.
    places: Vec<Place>,
    misread: OnceLock<(u32, &'static str)>,
    consulted: Option<Box<[AtomicBool]>>,
}

/// A field that does not hold what its reader needs.
#[derive(Debug, thiserror::Error)]
#[error("{field}: expected {expected}, found {found}")]
pub struct Misread {
    pub field: Path,
    pub expected: &'static str,
    pub found: String,
}

impl Doc {
    pub fn root(&self) -> Json<'_> {
        Json::root(self)
    }

    pub fn is_manifest(&self) -> bool {
        self.is_manifest
    }

    /// The first odd field that a reader met. Readers go on with a default, so callers ask this
    /// before they act on what was read.
    pub fn misread(&self, object: Json<'_>) -> Option<Misread> {
        let &(at, expected) = self.misread.get()?;
        let value = Json::at(self, at);
        Some(Misread { field: value.path_from(object), expected, found: value.describe() })
    }

    /// From now on, remembers which values are read; see [`Json::consulted_part`].
    pub fn record_reads(&mut self) {
        self.consulted = Some(self.nodes.iter().map(|_| AtomicBool::new(false)).collect());
    }

    fn slice(&self, slice: Slice) -> &str {
        let start = slice.start as usize;
        self.text.get(start..start + slice.len as usize).unwrap_or_default()
    }
}
