//! Sharing the self-made certificates through one Secret, and keeping `caBundle` in step with it.
//!
//! Every replica runs the same loop. Each write names the version that it read, so of two that race
//! one loses, reads again and adopts the winner's.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::Identity;
use super::authority::{Bundle, Plan};
use crate::cluster::Endpoint;
use crate::json::{Doc, Json};
use crate::live::{Api, ApiError, Query, unix_now};

const SECRETS: Endpoint = Endpoint::new("v1", "Secret", "secrets");
const CONFIGURATIONS: [Endpoint; 2] = [
    Endpoint::new("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "mutatingwebhookconfigurations"),
    Endpoint::new(
        "admissionregistration.k8s.io/v1",
        "ValidatingWebhookConfiguration",
        "validatingwebhookconfigurations",
    ),
];
/// Stored in users' clusters: every later release must read these keys.
const KEYS: [&str; 4] = ["ca.crt", "ca.key", "tls.crt", "tls.key"];

pub struct Keeper {
    pub api: Api,
    pub namespace: String,
    pub secret: String,
    pub configuration: String,
    pub plan: Plan,
}

impl Keeper {
    pub async fn run(self, identity: Arc<Identity>) {
        let (mut held, mut was_failing) = (None, false);
        loop {
            let outcome = self.reconcile(&identity, &mut held).await;
            let lost_a_race = outcome.as_ref().is_err_and(|error| error.code() == Some(409));
            if let (Err(error), false, false) = (&outcome, lost_a_race, was_failing) {
                tracing::warn!(error = error.to_string(), "cannot keep the certificate and caBundle current");
            }
            was_failing = outcome.is_err() && !lost_a_race;
            tokio::time::sleep(if lost_a_race { self.plan.poll() / 25 } else { self.plan.poll() }).await;
        }
    }

    async fn reconcile(&self, identity: &Identity, held: &mut Option<Bundle>) -> Result<(), ApiError> {
        // Read before the Secret, so that a write to them cannot put an older bundle over a newer.
        let mut configurations = Vec::new();
        for endpoint in CONFIGURATIONS {
            let query = Query::new(endpoint, "");
            configurations.extend(self.api.get(query, &self.configuration).await?.map(|found| (query, found)));
        }
        let secrets = Query::new(SECRETS, &self.namespace);
        let secret = self.api.ensure(secrets, &self.secret).await?;
        let stored = read(secret.root());
        // A Secret that was wiped gets back what is being served, so that no call fails.
        let next = match stored.as_ref().or(held.as_ref()) {
            None => self.plan.first(unix_now()),
            Some(bundle) => self.plan.next(
                bundle,
                unix_now(),
                configurations.iter().all(|(_, found)| outdated(found, bundle).is_empty()),
            ),
        };
        let next = next.map_err(ApiError::other)?;
        if stored.as_ref() != Some(&next) {
            let values = [&next.cas, &next.ca_key, &next.cert, &next.key].map(|pem| STANDARD.encode(pem));
            self.api.update(secrets, &secret, json!({"data": KEYS.into_iter().zip(values).collect::<Value>()})).await?;
        }
        identity.adopt(&next).map_err(ApiError::other)?;
        let bundle = held.insert(next);
        for (query, found) in &configurations {
            let webhooks = outdated(found, bundle);
            if !webhooks.is_empty() {
                self.api.update(*query, found, json!({"webhooks": webhooks})).await?;
                tracing::info!(kind = query.endpoint.kind, "wrote caBundle");
            }
        }
        Ok(())
    }
}

fn read(secret: Json<'_>) -> Option<Bundle> {
    let [cas, ca_key, cert, key] =
        KEYS.map(|key| String::from_utf8(STANDARD.decode(secret.dig(&["data", key]).text()).ok()?).ok());
    Some(Bundle { cas: cas?, ca_key: ca_key?, cert: cert?, key: key? }).filter(Bundle::is_usable)
}

/// A patch for each webhook whose `caBundle` is not this bundle's.
fn outdated(configuration: &Doc, bundle: &Bundle) -> Vec<Value> {
    let wanted = STANDARD.encode(&bundle.cas);
    let stale = configuration
        .root()
        .get("webhooks")
        .items()
        .filter(|webhook| webhook.dig(&["clientConfig", "caBundle"]).text() != wanted);
    stale.map(|webhook| json!({"name": webhook.get("name").text(), "clientConfig": {"caBundle": wanted}})).collect()
}
