//! One pass over a cluster, for the commands that do not stay running.

use super::{Api, ApiError, Query};
use crate::cluster::{Endpoint, Kind};
use crate::json::Doc;
use crate::workload;

/// A kind that may not be listed.
pub struct Refused {
    pub endpoint: Endpoint,
    pub kind: Option<Kind>,
}

/// Gives `each` the indexed kinds, then the workloads of `namespace` or of all namespaces.
pub async fn each_object(
    api: &Api,
    namespace: &str,
    each: &mut (dyn FnMut(Option<Kind>, Doc) + Send),
) -> Result<Vec<Refused>, ApiError> {
    let mut refused = Vec::new();
    for kind in Kind::ALL {
        refused.extend(list(api, Query::new(kind.endpoint(), ""), Some(kind), &mut |doc| each(Some(kind), doc)).await?);
    }
    refused.extend(each_workload(api, namespace, "", &mut |doc| each(None, doc)).await?);
    Ok(refused)
}

/// `statefulsets` is a label selector for that kind, of which most are no databases.
pub async fn each_workload(
    api: &Api,
    namespace: &str,
    statefulsets: &str,
    each: &mut (dyn FnMut(Doc) + Send),
) -> Result<Vec<Refused>, ApiError> {
    let mut refused = Vec::new();
    for adapter in workload::adapters() {
        let labels = if adapter.endpoint.group() == "apps" { statefulsets } else { "" };
        refused.extend(list(api, Query { labels, ..Query::new(adapter.endpoint, namespace) }, None, each).await?);
    }
    Ok(refused)
}

async fn list(
    api: &Api,
    query: Query<'_>,
    kind: Option<Kind>,
    each: &mut (dyn FnMut(Doc) + Send),
) -> Result<Option<Refused>, ApiError> {
    match api.list(query, each).await {
        Err(error) if error.code() == Some(403) => Ok(Some(Refused { endpoint: query.endpoint, kind })),
        // 404: the kind is not installed.
        Err(error) if error.code() != Some(404) => Err(error),
        _ => Ok(None),
    }
}
