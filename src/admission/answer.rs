//! The response, within what the API server passes on.

use std::collections::BTreeMap;

use base64::Engine;
use serde::Serialize;

use super::Review;
use crate::text::{printable, shortened};

/// The API server cuts longer warnings once all of them together pass 4,096 characters.
pub(super) const WARNING_LENGTH: usize = 256;
/// For each of the two hooks, leaving some of those 4,096 to others.
const WARNINGS_LENGTH: usize = 2800;
const MORE: &str = "There is more; `plimsoll check --live` shows all findings";

#[derive(Default)]
pub struct Answer {
    pub denial: Option<String>,
    pub warnings: Vec<String>,
    pub patch: Option<json_patch::Patch>,
    pub audit: BTreeMap<&'static str, String>,
}

impl Answer {
    /// A warning with a control character would be dropped in silence, so those are escaped.
    pub fn warn(&mut self, text: &str) {
        let warning = shortened(&printable(text), WARNING_LENGTH).into_owned();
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
