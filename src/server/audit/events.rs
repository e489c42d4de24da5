//! Findings as Events on their objects.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use crate::admission::sentence_and_fix;
use crate::cluster::Endpoint;
use crate::live::{Api, ApiError, Query};
use crate::rules::Finding;
use crate::text::{printable, shortened};
use crate::workload::Subject;

const EVENTS: Endpoint = Endpoint::new("v1", "Event", "events");

pub struct Event {
    namespace: String,
    object: Value,
}

impl Event {
    pub fn new(subject: &Subject<'_>, finding: &Finding) -> Self {
        let uid = subject.object.dig(&["metadata", "uid"]).text();
        let fault = format!(
            "{uid} {} {} {} {:?} {}",
            finding.rule.name, finding.component, finding.field, finding.severity, finding.is_doubt
        );
        // The same for the same fault, so that no replica and no restart writes it twice.
        let name = format!("plimsoll.{:016x}", FixedState::default().hash_one(fault));
        let now = Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        let reason: String = finding.rule.name.split('-').map(|word| word[..1].to_uppercase() + &word[1..]).collect();
        let object = json!({
            "apiVersion": EVENTS.api_version,
            "kind": EVENTS.kind,
            "metadata": {"name": name},
            "involvedObject": {
                "apiVersion": subject.object.get("apiVersion").text(),
                "kind": subject.kind,
                "namespace": subject.namespace,
                "name": subject.name,
                "uid": uid,
            },
            "type": "Warning",
            "reason": reason,
            "message": shortened(&printable(&sentence_and_fix(finding)), 1000),
            "source": {"component": "plimsoll"},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        });
        Self { namespace: if subject.namespace.is_empty() { "default" } else { subject.namespace }.into(), object }
    }

    pub async fn publish(&self, api: &Api) -> Result<(), ApiError> {
        match api.create(Query::new(EVENTS, &self.namespace), &self.object).await {
            Err(error) if error.code() != Some(409) => Err(error),
            _ => Ok(()),
        }
    }
}
