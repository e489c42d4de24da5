//! Electing the replica that audits. Two leaders for a moment do no harm: an Event has one name.

use std::hash::BuildHasher;
use std::time::{Duration, Instant};

use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use crate::cluster::{Endpoint, Kind};
use crate::live::{Api, ApiError, Query};

const LONGEST_PERIOD: Duration = Duration::from_secs(10);
/// A holder that has missed this many renewals is replaced.
const MISSED_RENEWALS: u32 = 4;

pub struct Election {
    api: Api,
    namespace: String,
    lease: String,
    identity: String,
    period: Duration,
    /// The Lease's version and when it was first seen: clocks of other machines are not trusted.
    seen: Option<(String, Instant)>,
    is_failing: bool,
}

impl Election {
    pub fn new(api: Api, namespace: String, lease: String, audit_interval: Duration) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "plimsoll".into());
        let identity = format!("{host}_{:x}", std::hash::RandomState::new().hash_one(std::process::id()));
        Self {
            api,
            namespace,
            lease,
            identity,
            period: (audit_interval / 2).min(LONGEST_PERIOD),
            seen: None,
            is_failing: false,
        }
    }

    pub fn period(&self) -> Duration {
        self.period
    }

    /// Takes or renews the Lease, if that is possible.
    pub async fn leads(&mut self) -> bool {
        let outcome =
            self.contend().await.or_else(|error| if error.code() == Some(409) { Ok(false) } else { Err(error) });
        if let (Err(error), false) = (&outcome, std::mem::replace(&mut self.is_failing, outcome.is_err())) {
            tracing::warn!(error = error.to_string(), "cannot take part in the election for the audit");
        }
        outcome.unwrap_or(false)
    }

    async fn contend(&mut self) -> Result<bool, ApiError> {
        let leases = Query::new(Endpoint { only: "", ..Kind::Lease.endpoint() }, &self.namespace);
        let lease = self.api.ensure(leases, &self.lease).await?;
        let (version, holder) = (
            lease.root().dig(&["metadata", "resourceVersion"]).text(),
            lease.root().dig(&["spec", "holderIdentity"]).text(),
        );
        self.seen.take_if(|(seen, _)| seen != version);
        let (unchanged_for, patience) = (
            self.seen.get_or_insert_with(|| (version.to_owned(), Instant::now())).1.elapsed(),
            MISSED_RENEWALS * self.period,
        );
        if !holder.is_empty() && holder != self.identity && unchanged_for < patience {
            return Ok(false);
        }
        let spec = json!({"holderIdentity": self.identity, "leaseDurationSeconds": patience.as_secs(), "renewTime": format!("{:.6}", Timestamp::now())});
        self.api.update(leases, &lease, json!({"spec": spec})).await.map(|_| true)
    }
}
