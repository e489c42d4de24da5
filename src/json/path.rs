//! The address of a field, as users write it and as JSON Patch does.

use std::fmt;

use compact_str::CompactString;
use json_patch::jsonptr::PointerBuf;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Step {
    Key(CompactString),
    Index(usize),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Path(pub Vec<Step>);

impl Path {
    pub fn join(mut self, keys: &[&str]) -> Self {
        self.0.extend(keys.iter().map(|&key| Step::Key(key.into())));
        self
    }

    pub fn pointer(&self) -> PointerBuf {
        let mut pointer = PointerBuf::new();
        for step in &self.0 {
            match step {
                Step::Key(key) => pointer.push_back(key.as_str()),
                Step::Index(index) => pointer.push_back(*index),
            }
        }
        pointer
    }
}

impl fmt::Display for Path {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Index(index) => write!(out, "[{index}]")?,
                Step::Key(key) if key.contains('.') => write!(out, "[{key:?}]")?,
                Step::Key(key) if position == 0 => out.write_str(key)?,
                Step::Key(key) => write!(out, ".{key}")?,
            }
        }
        Ok(())
    }
}
