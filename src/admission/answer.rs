//! The response, within what the API server passes on.

use std::collections::BTreeMap;

use base64::Engine;
use serde::Serialize;

use super::Review;
use crate::text::{printable, shortened};

/// The API server cuts longer warnings once all of them together pass 4,096 characters.
pub(super) const WARNING_LENGTH: usize = 256;
/// This leaves enough of the 4,096 for the notes on patches, which the other hook sends.
const WARNINGS_LENGTH: usize = 2800;
const MOST_LINES: usize = 3;
const MORE: &str = "There is more; `plimsoll check --live` shows all findings";

#[derive(Default)]
pub struct Answer {
    pub denial: Option<String>,
    pub warnings: Vec<String>,
    pub patch: Option<json_patch::Patch>,
    pub audit: BTreeMap<&'static str, String>,
}

impl Answer {
    /// A long text continues in further warnings, under the same `[rule]`. One with a control character
    /// would be dropped in silence, so those are escaped.
    pub fn warn(&mut self, text: &str) {
        let text = printable(text);
        let tag = text.find("] ").filter(|&end| text.starts_with('[') && end < 32).map_or("", |end| &text[..end + 2]);
        let mut rest = text.as_ref();
        for line in 0..MOST_LINES {
            let lead = if line == 0 { String::new() } else { format!("{tag}... ") };
            let room = WARNING_LENGTH - lead.len();
            if rest.len() <= room || line + 1 == MOST_LINES {
                return self.push(lead + &shortened(rest, room));
            }
            let head = &rest[..rest.floor_char_boundary(room)];
            let end =
                head.rfind(" Fix: ").or_else(|| head.rfind(' ')).filter(|&end| end > room / 3).unwrap_or(head.len());
            self.push(lead + &rest[..end]);
            rest = rest[end..].trim_start();
        }
    }

    fn push(&mut self, warning: String) {
        let used: usize = self.warnings.iter().map(String::len).sum();
        if self.warnings.last().is_none_or(|last| last != MORE) {
            self.warnings.push(if used + warning.len() <= WARNINGS_LENGTH { warning } else { MORE.to_owned() });
        }
    }

    pub fn to_json(&self, review: &Review<'_>) -> Vec<u8> {
        let patch = self.patch.as_ref().and_then(|patch| serde_json::to_vec(patch).ok());
        let response = Response {
            uid: review.uid,
            allowed: self.denial.is_none(),
            // On 422 or 409, `kubectl apply --force` deletes the object and creates it again.
            status: self.denial.as_deref().map(|message| Status { code: 403, reason: "Forbidden", message }),
            patch_type: patch.as_ref().map(|_| "JSONPatch"),
            patch: patch.map(|patch| base64::engine::general_purpose::STANDARD.encode(patch)),
            warnings: &self.warnings,
            audit_annotations: &self.audit,
        };
        let mut json = Vec::with_capacity(192 + WARNING_LENGTH * self.warnings.len());
        // Writing strings to a vector cannot fail.
        let _ = serde_json::to_writer(
            &mut json,
            &Envelope { api_version: review.api_version, kind: "AdmissionReview", response },
        );
        json
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Envelope<'a> {
    api_version: &'a str,
    kind: &'a str,
    response: Response<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Response<'a> {
    uid: &'a str,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch_type: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patch: Option<String>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    warnings: &'a [String],
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    audit_annotations: &'a BTreeMap<&'static str, String>,
}

#[derive(Serialize)]
struct Status<'a> {
    code: u16,
    reason: &'a str,
    message: &'a str,
}
