//! List and watch one kind.
//!
//! kube's own watcher hides bookmarks and reconnections, so it cannot tell a quiet kind from a stale one.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use foldhash::quality::RandomState;
use futures::AsyncBufReadExt;
use tokio::time::{sleep, timeout};

use super::{ApiError, Mirror, Query, unix_now};
use crate::api::Name;
use crate::cluster::{Cluster, Kind, key_of};
use crate::json::{Doc, Json};

/// The API server ends a watch after this long, so a longer silence means a dead connection.
const WATCH_SECONDS: u64 = 60;
const SILENCE: Duration = Duration::from_secs(WATCH_SECONDS + 15);
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// For a kind that is forbidden or not installed.
const ABSENT_PAUSE: Duration = Duration::from_secs(30);

pub async fn run(mirror: Arc<Mirror>, kind: Kind) {
    let mut watch = Watch { mirror: &mirror, kind, version: None, is_failing: false };
    let (feed, mut pause) = (mirror.feed(kind), FIRST_PAUSE);
    loop {
        let started = std::time::Instant::now();
        let outcome = watch.step().await;
        pause = if started.elapsed() > LONGEST_PAUSE { FIRST_PAUSE } else { (2 * pause).min(LONGEST_PAUSE) };
        let Err(error) = outcome else {
            // A proxy that ends every watch at once must not make us spin.
            sleep(FIRST_PAUSE.saturating_sub(started.elapsed())).await;
            continue;
        };
        // After a lost connection the watch resumes. Any other refusal may mean that our version is gone.
        if error.code().is_some_and(|code| code != 429) {
            watch.version = None;
        }
        match error.code() {
            Some(404) => watch.found_absent(),
            _ => watch.set_known(Err(&error)),
        }
        // An API server that is starting refuses everything for a moment.
        let is_lasting = error.code() == Some(404) || (error.code() == Some(403) && pause == LONGEST_PAUSE);
        feed.has_started.fetch_or(matches!(error.code(), Some(403 | 404)), Relaxed);
        let _ = timeout(if is_lasting { ABSENT_PAUSE } else { pause }, feed.retry.notified()).await;
    }
}

struct Watch<'w> {
    mirror: &'w Mirror,
    kind: Kind,
    /// Where to resume; `None` asks for a list.
    version: Option<String>,
    is_failing: bool,
}

impl Watch<'_> {
    async fn step(&mut self) -> Result<(), ApiError> {
        let from = match self.version.clone() {
            Some(version) => version,
            None => self.list().await?,
        };
        let mut events = self.mirror.api.watch(Query::new(self.kind.endpoint(), ""), &from, WATCH_SECONDS).await?;
        self.set_known(Ok(()));
        let mut line = Vec::new();
        while timeout(SILENCE, events.read_until(b'\n', &mut line))
            .await
            .map_err(ApiError::other)?
            .map_err(ApiError::other)?
            > 0
        {
            self.handle(Doc::parse(&line).map_err(ApiError::other)?.root())?;
            line.clear();
        }
        Ok(())
    }

    /// Updates the index in place and then drops what was not listed, so a relist takes no second copy.
    async fn list(&mut self) -> Result<String, ApiError> {
        let (mirror, kind, hasher) = (self.mirror, self.kind, RandomState::default());
        let mut listed = Vec::new();
        let mut add = |doc: Doc| {
            listed.push(hasher.hash_one(key_of(kind, doc.root(), "")));
            apply(&mut mirror.cluster.write(), kind, doc.root());
        };
        let version = mirror.api.list(Query::new(kind.endpoint(), ""), &mut add).await?;
        listed.sort_unstable();
        self.delete_where(|key| listed.binary_search(&hasher.hash_one(key)).is_err());
        mirror.feed(kind).lists.fetch_add(1, Relaxed);
        self.advance(&version);
        Ok(version)
    }

    fn delete_where(&self, is_gone: impl Fn((&str, &str)) -> bool) {
        let cluster = &self.mirror.cluster;
        let gone: Vec<(Name, Name)> = cluster
            .read()
            .keys(self.kind)
            .filter(|&key| is_gone(key))
            .map(|(namespace, name)| (namespace.into(), name.into()))
            .collect();
        gone.iter().for_each(|(namespace, name)| cluster.write().delete(self.kind, namespace, name));
    }

    fn handle(&mut self, event: Json<'_>) -> Result<(), ApiError> {
        let object = event.get("object");
        match event.get("type").text() {
            "ADDED" | "MODIFIED" => apply(&mut self.mirror.cluster.write(), self.kind, object),
            "DELETED" => {
                let (namespace, name) = key_of(self.kind, object, "");
                self.mirror.cluster.write().delete(self.kind, namespace, name);
            }
            "BOOKMARK" => {}
            _ => {
                let code = object.get("code").count().unwrap_or(500) as u16;
                return Err(ApiError::Status { code, message: object.get("message").text().to_owned() });
            }
        }
        self.advance(object.dig(&["metadata", "resourceVersion"]).text());
        Ok(())
    }

    fn advance(&mut self, version: &str) {
        let feed = self.mirror.feed(self.kind);
        feed.version.store(version.parse().unwrap_or(0), Relaxed);
        feed.heard_at.store(unix_now(), Relaxed);
        version.clone_into(self.version.get_or_insert_default());
    }

    fn found_absent(&mut self) {
        self.delete_where(|_| true);
        self.set_known(Ok(()));
    }

    fn set_known(&mut self, outcome: Result<(), &ApiError>) {
        let (resource, feed) = (self.kind.endpoint().plural, self.mirror.feed(self.kind));
        self.mirror.cluster.write().unknown.set(self.kind, outcome.is_err());
        match (outcome, std::mem::replace(&mut self.is_failing, outcome.is_err())) {
            (Err(error), false) => {
                tracing::warn!(
                    resource,
                    error = error.to_string(),
                    "no current view; denials that rest on it become warnings"
                )
            }
            (Ok(()), true) => tracing::info!(resource, "the view is current again"),
            _ => {}
        }
        if outcome.is_ok() {
            feed.heard_at.store(unix_now(), Relaxed);
            feed.has_started.store(true, Relaxed);
        }
    }
}

fn apply(cluster: &mut Cluster, kind: Kind, object: Json<'_>) {
    cluster.apply(kind, object, "");
    if kind == Kind::Lease {
        cluster.schedulers.clock = Some(unix_now());
    }
}
