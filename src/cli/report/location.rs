//! Where a field stands in its file.

use std::ops::Range;

use serde::Serialize;

use crate::cli::input::File;
use crate::json::{Json, Shape};

/// Past this, a line is no longer read by people, and its columns are counted in bytes.
const LONG_LINE: usize = 400;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Location<'a> {
    pub file: &'a str,
    pub line: usize,
    pub column: usize,
    pub end_column: usize,
    /// The line, or of a long one the part around the place.
    #[serde(skip)]
    pub excerpt: &'a str,
    #[serde(skip)]
    pub underlined: Range<usize>,
}

impl<'a> Location<'a> {
    /// A field's key, and its value if that is on the same line.
    pub fn new(file: &'a File, field: Json<'_>) -> Self {
        let (place, text) = (field.place().cloned().unwrap_or_default(), file.text.as_str());
        let start = text.floor_char_boundary(place.key.start);
        let (line, line_start) = file.lines.at(start);
        let from = text.floor_char_boundary(line_start.max(start.saturating_sub(LONG_LINE)));
        let from = start - text[from..start].trim_start_matches('\u{feff}').len();
        let rest = &text[start..text.floor_char_boundary(start + LONG_LINE)];
        let to = start + rest.find(['\r', '\n']).unwrap_or(rest.len());
        let is_inline = place.value.end <= to && (place.flow || !matches!(field.shape(), Shape::Map | Shape::List));
        let end = if is_inline {
            place.value.end.max(place.key.end)
        } else if place.key.is_empty() {
            to
        } else {
            place.key.end
        };
        let end = text.floor_char_boundary(end.clamp(start, to));
        let skipped = if start - line_start > LONG_LINE { from - line_start } else { 0 };
        let column = skipped + text[from..start].chars().count() + 1;
        Self {
            file: &file.name,
            line,
            column,
            end_column: column + text[start..end].chars().count(),
            excerpt: &text[from..to],
            underlined: start - from..end - from,
        }
    }
}
