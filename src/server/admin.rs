//! `/healthz`, `/readyz` and `/metrics`.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;

use super::{App, Source};

pub fn router(app: Arc<App>) -> Router {
    Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .with_state(app)
}

/// A stale view does not make a replica unready: it then only warns, which is better than no answer.
async fn ready(State(app): State<Arc<App>>) -> (StatusCode, &'static str) {
    let obstacle = match &app.source {
        _ if app.is_stopping.load(Relaxed) => "stopping\n",
        _ if app.identity.expiry().is_none() => "no certificate yet\n",
        Source::Live(mirror) if !mirror.is_loaded() => "the cluster's state is still loading\n",
        _ => return (StatusCode::OK, "ok\n"),
    };
    (StatusCode::SERVICE_UNAVAILABLE, obstacle)
}

async fn metrics(State(app): State<Arc<App>>) -> impl IntoResponse {
    if let Source::Live(mirror) = &app.source {
        app.metrics.observe_state(mirror);
    }
    app.metrics.observe_certificates(&app.identity);
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], app.metrics.text())
}
