//! What is read of an AdmissionReview. The rest is half of a small one, and is skipped.

use serde::{Deserialize, Deserializer};

use crate::api::Name;
use crate::json::{Doc, Shape};
use crate::workload::{self, Adapter};

const VERSIONS: [&str; 2] = ["admission.k8s.io/v1", "admission.k8s.io/v1beta1"];

#[derive(Debug, thiserror::Error)]
#[error("not an AdmissionReview: {0}")]
pub struct Malformed(String);

fn malformed(cause: impl ToString) -> Malformed {
    Malformed(cause.to_string())
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a map")]
struct Envelope {
    api_version: Name,
    kind: Name,
    request: Option<Review>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a map")]
pub struct Review {
    #[serde(skip)]
    pub(super) api_version: &'static str,
    #[serde(deserialize_with = "nullable")]
    pub(super) uid: Name,
    #[serde(deserialize_with = "nullable")]
    pub namespace: Name,
    #[serde(deserialize_with = "nullable")]
    pub name: Name,
    #[serde(deserialize_with = "nullable")]
    operation: Name,
    resource: Option<Resource>,
    #[serde(deserialize_with = "nullable")]
    pub(super) sub_resource: Name,
    #[serde(deserialize_with = "nullable")]
    pub(super) user_info: User,
    /// Absent unless this is a create or an update.
    pub(super) object: Option<Doc>,
    /// Absent unless this is an update.
    pub(super) old_object: Option<Doc>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a map")]
struct Resource {
    group: Name,
    resource: Name,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a map")]
pub(super) struct User {
    pub username: Name,
}

fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(input: D) -> Result<T, D::Error> {
    Option::deserialize(input).map(Option::unwrap_or_default)
}

impl Review {
    pub fn parse(bytes: &[u8]) -> Result<Self, Malformed> {
        // One check of the whole input is faster than one for each string.
        let Envelope { api_version, kind, request } =
            serde_json::from_str(str::from_utf8(bytes).map_err(malformed)?).map_err(malformed)?;
        if kind != "AdmissionReview" {
            return Err(malformed("kind must be AdmissionReview"));
        }
        let version = VERSIONS.into_iter().find(|version| api_version == version);
        let version = version.ok_or_else(|| malformed("apiVersion must be admission.k8s.io/v1"))?;
        let review = request.filter(|review| !review.uid.is_empty());
        let mut review = review.ok_or_else(|| malformed("request.uid is missing"))?;
        review.api_version = version;
        let is_update = review.operation == "UPDATE";
        let is_write = is_update || review.operation == "CREATE";
        for (object, is_needed) in [(&mut review.object, is_write), (&mut review.old_object, is_update)] {
            if !is_needed {
                *object = None;
            } else if object.as_ref().is_none_or(|object| object.root().shape() != Shape::Map) {
                return Err(malformed("a create needs request.object, and an update request.oldObject too"));
            }
        }
        Ok(review)
    }

    /// For a write to `/scale`, the kind of its parent, which the caller must fetch.
    pub fn scaled_kind(&self) -> Option<&'static Adapter> {
        let Resource { group, resource } = self.resource.as_ref().filter(|_| self.sub_resource == "scale")?;
        workload::adapters().find(|adapter| {
            adapter.scale.is_some() && group == adapter.endpoint.group() && resource == adapter.endpoint.plural
        })
    }
}
