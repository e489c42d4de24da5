//! The last item of a snapshot: what is known of the cluster that no object of it says.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::api::Name;
use crate::cluster::{Cluster, Kind};
use crate::json::Json;

const API_VERSION: &str = "plimsoll.dev/v1";
const KIND: &str = "Snapshot";

/// Stored in users' files: every later release must read what this one writes.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Header {
    api_version: String,
    kind: String,
    kube_version: Option<String>,
    /// Seconds since the epoch.
    taken_at: Option<i64>,
    /// The resources that could not be read.
    unknown: Vec<String>,
    scheduler_lacks: BTreeMap<Name, Vec<Name>>,
}

impl Header {
    pub fn of(cluster: &Cluster) -> Self {
        Self {
            api_version: API_VERSION.into(),
            kind: KIND.into(),
            kube_version: cluster.version.map(|version| format!("1.{}", version.0)),
            taken_at: cluster.schedulers.clock,
            unknown: cluster.unknown.iter().map(|kind| kind.endpoint().plural.into()).collect(),
            scheduler_lacks: cluster.schedulers.lacking.clone(),
        }
    }

    pub(super) fn is(object: Json<'_>) -> bool {
        object.get("kind").scalar() == KIND && object.get("apiVersion").scalar().starts_with("plimsoll.dev/")
    }

    pub(super) fn restore(object: Json<'_>, cluster: &mut Cluster) -> Result<(), String> {
        let header: Self = serde_json::from_value(object.to_value()).map_err(|error| error.to_string())?;
        if header.api_version != API_VERSION {
            return Err(format!("{} was written by a later release", header.api_version));
        }
        cluster.version = header.kube_version.and_then(|version| version.parse().ok());
        cluster.unknown = Kind::ALL
            .into_iter()
            .filter(|kind| header.unknown.iter().any(|name| name == kind.endpoint().plural))
            .collect();
        (cluster.schedulers.clock, cluster.schedulers.lacking) = (header.taken_at, header.scheduler_lacks);
        Ok(())
    }
}
