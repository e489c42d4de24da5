//! Why a scheduler is dead: what its service account may not read.

use std::collections::BTreeSet;

use futures::future::try_join_all;
use serde_json::json;

use super::{Api, ApiError, Query};
use crate::api::Name;
use crate::cluster::{Cluster, Endpoint};
use crate::workload::{VENDOR_SCHEDULERS, vendor_scheduler};

const DEPLOYMENTS: Endpoint = Endpoint::new("apps/v1", "Deployment", "deployments");
const REVIEWS: Endpoint = Endpoint::new("authorization.k8s.io/v1", "SubjectAccessReview", "subjectaccessreviews");

/// kube-scheduler takes its Lease only after it has listed these. The newer ones, which old charts lack, come first.
const NEEDED: [(&str, &str); 14] = [
    ("storage.k8s.io", "csinodes"),
    ("storage.k8s.io", "csidrivers"),
    ("storage.k8s.io", "csistoragecapacities"),
    ("storage.k8s.io", "storageclasses"),
    ("", "namespaces"),
    ("", "nodes"),
    ("", "pods"),
    ("", "persistentvolumes"),
    ("", "persistentvolumeclaims"),
    ("", "services"),
    ("", "replicationcontrollers"),
    ("apps", "replicasets"),
    ("apps", "statefulsets"),
    ("policy", "poddisruptionbudgets"),
];

/// Such as "list csinodes.storage.k8s.io". Empty if nothing is lacking, or there is no Deployment.
pub async fn lacking_permissions(api: &Api, scheduler: &str) -> Result<Vec<Name>, ApiError> {
    let Some((namespace, account)) = service_account(api, scheduler).await? else { return Ok(Vec::new()) };
    let (user, groups) =
        (format!("system:serviceaccount:{namespace}:{account}"), format!("system:serviceaccounts:{namespace}"));
    let review = async |(verb, (group, resource)): (&str, (&str, &str))| {
        let attributes = json!({"verb": verb, "group": group, "resource": resource});
        let spec = json!({"user": user, "groups": ["system:authenticated", "system:serviceaccounts", groups], "resourceAttributes": attributes});
        let answer = api
            .create(
                Query::new(REVIEWS, ""),
                &json!({"apiVersion": REVIEWS.api_version, "kind": REVIEWS.kind, "spec": spec}),
            )
            .await?;
        let dot = if group.is_empty() { "" } else { "." };
        Ok::<_, ApiError>(
            (!answer.root().dig(&["status", "allowed"]).is_true())
                .then(|| Name::from(format!("{verb} {resource}{dot}{group}"))),
        )
    };
    let mut reviews = Vec::new();
    for needed in NEEDED {
        reviews.push(review(("list", needed)));
    }
    Ok(try_join_all(reviews).await?.into_iter().flatten().collect())
}

async fn service_account(api: &Api, scheduler: &str) -> Result<Option<(String, String)>, ApiError> {
    let (all, by_name) = (Query::new(DEPLOYMENTS, ""), format!("metadata.name={scheduler}"));
    let part = vendor_scheduler(scheduler).map_or(scheduler, |vendor| vendor.deployment);
    let mut found = None;
    for query in [Query { labels: "app.kubernetes.io/component=scheduler", ..all }, Query { fields: &by_name, ..all }] {
        api.list(query, &mut |deployment| {
            let (meta, pod) = (deployment.root().get("metadata"), deployment.root().dig(&["spec", "template", "spec"]));
            let account = pod.get("serviceAccountName").filled().unwrap_or("default");
            if meta.get("name").text().contains(part) {
                found = Some((meta.get("namespace").text().to_owned(), account.to_owned()));
            }
        })
        .await?;
        if found.is_some() {
            break;
        }
    }
    Ok(found)
}

/// Diagnoses the vendors' schedulers and `others`, where they are dead. Without the right to ask, it finds nothing.
pub async fn diagnose_dead(api: &Api, cluster: &mut Cluster, others: &[Name]) {
    let names = VENDOR_SCHEDULERS.iter().map(|vendor| vendor.name).chain(others.iter().map(Name::as_str));
    for name in names.collect::<BTreeSet<_>>() {
        if cluster.schedulers.liveness(name).is_dead()
            && let Ok(lacking) = lacking_permissions(api, name).await
            && !lacking.is_empty()
        {
            cluster.schedulers.lacking.insert(name.into(), lacking);
        }
    }
}
