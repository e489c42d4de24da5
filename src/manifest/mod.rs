//! Manifest files as text: reading them as kubectl does, and editing them in place.

mod edit;
mod read;
mod render;
mod scalar;
mod tree;

pub use edit::edit;
pub use read::{read, read_document};

use crate::json::{Doc, Json};

/// What is wrong with a text, and at which byte.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Fault {
    pub offset: usize,
    pub cause: String,
}

impl Fault {
    pub fn new(object: Json<'_>, field: Json<'_>, cause: &str) -> Self {
        let (kind, name) = (object.unrecorded("kind"), object.get("metadata").unrecorded("name"));
        let cause = if kind.is_empty() { cause.to_owned() } else { format!("{kind} {name}: {cause}") };
        Self { offset: field.place().map_or(0, |place| place.key.start), cause }
    }

    pub fn of_misread(doc: &Doc) -> Option<Self> {
        let misread = doc.misread(doc.root())?;
        Some(Self::new(doc.root(), doc.root().nearest(&misread.field), &misread.to_string()))
    }
}

/// Finds the line and column of byte offsets.
pub struct Lines(Vec<usize>);

impl Lines {
    pub fn new(text: &str) -> Self {
        Self(std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect())
    }

    /// The number of the line, from 1, and the offset at which it starts.
    pub fn at(&self, offset: usize) -> (usize, usize) {
        let number = self.0.partition_point(|&start| start <= offset).max(1);
        (number, self.0[number - 1])
    }
}
