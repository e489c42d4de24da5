//! The webhook server: a thin shell around [`admission`](crate::admission).

mod admin;
mod audit;
mod body;
mod certificates;
mod connections;
mod metrics;
mod options;
mod review;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::handler::Handler;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};

pub use options::Options;

use crate::cluster::Version;
use crate::live::{Access, Api, Mirror};
use crate::settings::Settings;
use crate::snapshot::Snapshot;
use certificates::Identity;

const DRAIN: Duration = Duration::from_secs(10);

pub enum Origin {
    File(Box<Snapshot>),
    Cluster { access: Access, namespace: Option<String>, version: Option<Version> },
}

enum Source {
    File(Box<Snapshot>),
    Live(Arc<Mirror>),
}

struct App {
    source: Source,
    settings: Settings,
    identity: Arc<Identity>,
    metrics: metrics::Metrics,
    bodies: body::Budget,
    is_stopping: AtomicBool,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct StartError(String);

impl StartError {
    fn at<E: std::fmt::Display>(what: impl std::fmt::Display) -> impl FnOnce(E) -> Self {
        move |error| Self(format!("{what}: {error}"))
    }
}

/// Serves until a signal ends it.
pub fn run(options: Options, settings: Settings, origin: Origin) -> Result<(), StartError> {
    // Lists and audits have a thread of their own, so that they never hold up a review.
    let background = Builder::new_multi_thread().worker_threads(1).thread_name("background").enable_all().build();
    let background = background.map_err(StartError::at("cannot start"))?;
    // A review takes microseconds: waking a second thread would cost more than it saves.
    let reviews = Builder::new_current_thread().enable_all().build().map_err(StartError::at("cannot start"))?;
    let app = background.block_on(start(&options, settings, origin))?;
    let outcome = reviews.block_on(serve(app, &options));
    [reviews, background].into_iter().for_each(Runtime::shutdown_background);
    outcome
}

async fn start(options: &Options, settings: Settings, origin: Origin) -> Result<Arc<App>, StartError> {
    let (source, home) = match origin {
        Origin::File(snapshot) => (Source::File(snapshot), None),
        Origin::Cluster { access, namespace, version } => {
            let api = Api::connect(&access)
                .await
                .map_err(StartError::at("cannot reach a cluster (--cluster FILE serves without one)"))?;
            let namespace = namespace.unwrap_or_else(|| api.namespace().to_owned());
            let mirror = Mirror::start(api, &settings, version);
            (Source::Live(Arc::clone(&mirror)), Some((mirror, namespace)))
        }
    };
    let identity =
        certificates::start(options, home.as_ref().map(|(mirror, namespace)| (&mirror.api, namespace.as_str())))?;
    let app = Arc::new(App {
        source,
        settings,
        identity,
        metrics: metrics::Metrics::new(),
        bodies: body::Budget::new(),
        is_stopping: AtomicBool::new(false),
    });
    if let (Some((mirror, namespace)), Some(lease)) = (home, &options.audit_lease) {
        tokio::spawn(audit::run(Arc::clone(&app), mirror, namespace, lease.clone(), options.audit_interval));
    }
    Ok(app)
}

async fn serve(app: Arc<App>, options: &Options) -> Result<(), StartError> {
    let bind =
        async |address| TcpListener::bind(address).await.map_err(StartError::at(format!("cannot listen on {address}")));
    let (webhook, admin) = (bind(options.listen).await?, bind(options.admin_listen).await?);
    let tls = certificates::acceptor(&app.identity, options.client_ca.as_deref())?;
    let mut terminate = signal(SignalKind::terminate()).map_err(StartError::at("cannot handle signals"))?;
    let address = |listener: &TcpListener| listener.local_addr().map(|address| address.to_string()).unwrap_or_default();
    tracing::info!(
        webhook = address(&webhook),
        admin = address(&admin),
        version = env!("CARGO_PKG_VERSION"),
        "listening"
    );

    let probes = TowerToHyperService::new(admin::router(Arc::clone(&app)));
    tokio::spawn(connections::serve(admin, None, probes, std::future::pending()));
    let stop = async {
        let delay = tokio::select! {
            _ = terminate.recv() => options.shutdown_delay,
            _ = tokio::signal::ctrl_c() => Duration::ZERO,
        };
        // Requests keep coming until every API server has seen the endpoint go.
        tracing::info!(?delay, "stopping");
        app.is_stopping.store(true, Relaxed);
        tokio::time::sleep(delay).await;
    };
    let reviews = TowerToHyperService::new(review::handle.with_state(Arc::clone(&app)));
    let draining = connections::serve(webhook, Some(tls), reviews, stop).await;
    let _ = tokio::time::timeout(DRAIN, draining.shutdown()).await;
    Ok(())
}
