//! The periodic audit. Nodes change after admission, and Argo CD shows no admission warnings.

mod election;
mod events;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::App;
use super::metrics::AuditLabels;
use crate::api::Name;
use crate::cluster::Kind;
use crate::forecast::Scene;
use crate::json::Doc;
use crate::live::{self, ApiError, Mirror, Query};
use crate::policy;
use crate::request::Request;
use crate::workload::{DATABASE, Subject, VENDOR_SCHEDULERS};
use election::Election;

pub async fn run(app: Arc<App>, mirror: Arc<Mirror>, namespace: String, lease: String, interval: Duration) {
    let interval = interval.max(Duration::from_secs(1));
    let mut election = Election::new(mirror.api.clone(), namespace, lease, interval);
    let mut last_audit = None::<Instant>;
    loop {
        tokio::time::sleep(election.period()).await;
        // An audit on a stale view would report faults that are not there.
        if !mirror.is_loaded() || app.is_stopping.load(Relaxed) || !election.leads().await {
            last_audit.take().inspect(|_| app.metrics.audited(None));
        } else if last_audit.is_none_or(|at| at.elapsed() >= interval) {
            last_audit = Some(Instant::now());
            if let Err(error) = audit(&app, &mirror).await {
                tracing::warn!(error = error.to_string(), "the audit failed");
            }
        }
    }
}

async fn audit(app: &App, mirror: &Mirror) -> Result<(), ApiError> {
    let vendors = VENDOR_SCHEDULERS.iter().map(|vendor| Name::from(vendor.name));
    let dead: Vec<_> = vendors.filter(|name| mirror.cluster.read().schedulers.liveness(name).is_dead()).collect();
    mirror.diagnose(&dead).await;

    let (mut gauges, mut events) = (Vec::<AuditLabels>::new(), Vec::new());
    let mut judge = |doc: Doc| {
        let Some(subject) = Subject::read(doc.root(), "default", &app.settings).filter(Subject::is_audited) else {
            return;
        };
        let cluster = mirror.cluster.read();
        let judgement = policy::judge(Scene::new(&cluster, &app.settings), Request::audit(&subject));
        for finding in judgement.findings.iter().filter(|_| doc.misread(doc.root()).is_none()) {
            let labels = [
                ("kind", subject.kind),
                ("namespace", subject.namespace),
                ("name", subject.name),
                ("rule", finding.rule.name),
                ("severity", finding.severity.name()),
            ];
            gauges.push(labels.map(|(key, value)| (key, value.to_owned())));
            events.push(events::Event::new(&subject, finding));
        }
    };
    let databases = format!("{DATABASE}=true");
    mirror.api.list(Query::new(Kind::Class.endpoint(), ""), &mut judge).await?;
    mirror.api.list(Query { labels: &databases, ..Query::new(Kind::Claim.endpoint(), "") }, &mut judge).await?;
    for refused in live::each_workload(&mirror.api, "", &databases, &mut judge).await? {
        tracing::warn!(resource = refused.endpoint.plural, "not audited: may not be listed");
    }
    app.metrics.audited(Some(&gauges));
    // An Event that still exists refuses its twin; one that has expired comes back.
    for event in events {
        if let Err(error) = event.publish(&mirror.api).await {
            tracing::warn!(error = error.to_string(), "cannot write an Event");
        }
    }
    Ok(())
}
