//! The objects of a snapshot file, one at a time.

use std::io::BufRead;

use crate::json::{self, Doc};
use crate::manifest::{self, Fault, Lines};

/// Shown after the file's name and a colon.
#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    #[error(" {0}")]
    Io(#[from] std::io::Error),
    #[error("{line}: {cause}")]
    At { line: usize, cause: String },
    #[error(" {0}")]
    Object(Fault),
}

/// JSON is read as a stream, since that of a large cluster is many times the size of its index.
pub fn each_object(
    mut input: impl BufRead,
    each: &mut dyn FnMut(Doc) -> Result<(), Fault>,
) -> Result<(), SnapshotError> {
    if input.fill_buf()?.starts_with("\u{feff}".as_bytes()) {
        input.consume("\u{feff}".len());
    }
    let start = input.fill_buf()?.trim_ascii_start();
    let is_json = start.strip_prefix(b"{").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"\""));
    let mut outcome = Ok(());
    let mut add = |doc: Doc| {
        if outcome.is_ok() {
            outcome = each(doc);
        }
    };
    if !is_json {
        let text = std::io::read_to_string(input)?;
        let at = |fault: Fault| SnapshotError::At { line: Lines::new(&text).at(fault.offset).0, cause: fault.cause };
        return manifest::read(&text, &mut add).and(outcome).map_err(at);
    }
    // serde_json reads byte by byte, which is fast only on a BufReader that it is given directly.
    let mut values = serde_json::Deserializer::from_reader(std::io::BufReader::new(input));
    while values.end().is_err() {
        json::read_objects(&mut values, &mut add)
            .map_err(|error| SnapshotError::At { line: error.line(), cause: error.to_string() })?;
    }
    outcome.map_err(SnapshotError::Object)
}
