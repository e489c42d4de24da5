//! `/mutate` and `/validate`.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, StatusCode, Version, header};
use axum::response::{IntoResponse, Response};
use tokio::time::timeout_at;

use super::body::Refusal;
use super::{App, Source};
use crate::admission::{Decision, Hook, Review};
use crate::cluster::Kinds;
use crate::forecast::Scene;
use crate::json::Doc;
use crate::live::{Mirror, Query};

/// The most that a review waits for the API server.
const LONGEST_INQUIRY: Duration = Duration::from_millis(1500);
const SHORTEST_INQUIRY: Duration = Duration::from_millis(300);
/// What one confirmation brings may lead to a denial that rests on something else.
const ROUNDS: usize = 2;

/// Served without a `Router`, whose layers cost about as much as judging a claim.
pub async fn handle(State(app): State<Arc<App>>, request: Request) -> Response {
    let hook = match request.uri().path() {
        "/mutate" => Hook::Mutate,
        "/validate" => Hook::Validate,
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    if request.method() != Method::POST {
        return (StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "POST")]).into_response();
    }
    let is_http_1 = request.version() < Version::HTTP_2;
    let mut response = match answer(&app, hook, request).await {
        Ok(json) => {
            ([(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))], axum::body::Body::from(json))
                .into_response()
        }
        Err((status, cause)) => {
            app.metrics.refused(status);
            (status, cause + "\n").into_response()
        }
    };
    // The API server keeps using an open connection after our endpoint has gone.
    if is_http_1 && app.is_stopping.load(Relaxed) {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

async fn answer(app: &App, hook: Hook, request: Request) -> Result<Vec<u8>, Refusal> {
    let began = Instant::now();
    let deadline = began + inquiry_time(request.uri().query());
    let (bytes, _memory) = app.bodies.read(request.into_body()).await?;
    let doc =
        Doc::parse(&bytes).map_err(|error| (StatusCode::BAD_REQUEST, format!("not an AdmissionReview: {error}")))?;
    drop(bytes);
    let review = Review::read(&doc).map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))?;
    let scaled_kind = review.scaled_kind().filter(|_| hook == Hook::Validate).map(|adapter| adapter.endpoint);

    let decision = match &app.source {
        Source::File(snapshot) => {
            let parent = scaled_kind.and_then(|parent| snapshot.stored(parent.kind, review.namespace, review.name));
            review.decide(Scene::new(&snapshot.cluster, &app.settings), hook, parent)
        }
        Source::Live(mirror) => {
            let mut parent = None;
            if let Some(endpoint) = scaled_kind {
                parent =
                    Box::pin(fetch_parent(mirror, Query::new(endpoint, review.namespace), review.name, deadline)).await;
            }
            let decide = |unconfirmed: Kinds| {
                let cluster = mirror.cluster.read();
                let scene = Scene::new(&cluster, &app.settings);
                review.decide(Scene { unknown: scene.unknown.union(unconfirmed), ..scene }, hook, parent.as_ref())
            };
            match decide(Kinds::NONE) {
                decision if decision.to_confirm.is_empty() && decision.dead_schedulers.is_empty() => decision,
                decision => Box::pin(confirmed(mirror, decision, deadline, decide)).await,
            }
        }
    };
    if decision.answer.denial.is_some() {
        let rules: Vec<_> = decision.judgement.denials().map(|finding| finding.rule.name).collect();
        tracing::info!(
            kind = decision.kind,
            namespace = review.namespace,
            name = review.name,
            rules = rules.join(","),
            "denied"
        );
    }
    app.metrics.reviewed(hook, &decision, began.elapsed());
    Ok(decision.answer.to_json(&review))
}

/// The API server rounds the time that is left up to whole seconds, so up to one of them is not there.
fn inquiry_time(query: Option<&str>) -> Duration {
    let seconds = query.and_then(|query| {
        query.split('&').find_map(|pair| pair.strip_prefix("timeout=")?.strip_suffix('s')?.parse().ok())
    });
    let left =
        seconds.map(|seconds| Duration::from_secs(seconds).saturating_sub(Duration::from_secs(1) + SHORTEST_INQUIRY));
    left.unwrap_or(LONGEST_INQUIRY).clamp(SHORTEST_INQUIRY, LONGEST_INQUIRY)
}

async fn fetch_parent(mirror: &Mirror, query: Query<'_>, name: &str, deadline: Instant) -> Option<Doc> {
    let fetched = timeout_at(deadline.into(), mirror.fetch(query, name)).await.ok()?;
    fetched
        .inspect_err(|error| {
            tracing::warn!(error = error.to_string(), "cannot read the object that is being scaled; admitting it")
        })
        .ok()?
}

/// Decides again once the watches have caught up. What cannot be confirmed in time counts as unknown.
async fn confirmed(
    mirror: &Mirror,
    mut decision: Decision,
    deadline: Instant,
    decide: impl Fn(Kinds) -> Decision,
) -> Decision {
    let (mut asked, mut unconfirmed) = (Kinds::NONE, Kinds::NONE);
    for _ in 0..ROUNDS {
        let diagnosis = timeout_at(deadline.into(), mirror.diagnose(&decision.dead_schedulers));
        let (failed, _) = tokio::join!(mirror.confirm(decision.to_confirm.without(asked), deadline), diagnosis);
        (asked, unconfirmed) = (asked.union(decision.to_confirm), unconfirmed.union(failed));
        decision = decide(unconfirmed);
        if decision.to_confirm.without(asked).is_empty() {
            return decision;
        }
    }
    decide(unconfirmed.union(decision.to_confirm.without(asked)))
}
