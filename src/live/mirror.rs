//! The cluster's index, kept current by watches.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};
use std::time::{Duration, Instant};

use parking_lot::RwLock;

use super::{Api, ApiError, Query, diagnose, unix_now, watch};
use crate::api::Name;
use crate::cluster::{Cluster, Kind, Kinds, Version};
use crate::json::Doc;
use crate::settings::Settings;

const DIAGNOSIS_LIFETIME: Duration = Duration::from_secs(30);
const MOST_FETCHES: usize = 8;
const MOST_DIAGNOSES: usize = 16;
const VERSION_INTERVAL: Duration = Duration::from_secs(600);

/// How far one kind's watch has come.
#[derive(Default)]
pub(super) struct Feed {
    pub version: AtomicU64,
    pub heard_at: AtomicI64,
    pub lists: AtomicU64,
    /// It has been listed once, or found to be forbidden or not installed.
    pub has_started: AtomicBool,
    /// Ends a wait before the next attempt.
    pub retry: tokio::sync::Notify,
    /// When the last confirmation began, and whether it succeeded.
    pub confirmed: tokio::sync::Mutex<Option<(Instant, bool)>>,
}

pub struct Mirror {
    pub api: Api,
    pub cluster: RwLock<Cluster>,
    feeds: [Feed; Kind::ALL.len()],
    fetches: tokio::sync::Semaphore,
    diagnosed: tokio::sync::Mutex<Vec<(Name, Instant)>>,
}

pub struct Health {
    pub kind: Kind,
    pub is_known: bool,
    pub seconds_since_heard: i64,
    pub lists: u64,
}

impl Mirror {
    /// Starts the watches on the current runtime. `version` stands in for the API server's own.
    pub fn start(api: Api, settings: &Settings, version: Option<Version>) -> Arc<Self> {
        let mut cluster = Cluster::new(&settings.provisioners.parameters);
        (cluster.unknown, cluster.version) = (Kinds::ALL, version);
        let mirror = Arc::new(Self {
            api,
            cluster: RwLock::new(cluster),
            feeds: Default::default(),
            fetches: tokio::sync::Semaphore::new(MOST_FETCHES),
            diagnosed: Default::default(),
        });
        for kind in Kind::ALL {
            mirror.feed(kind).heard_at.store(unix_now(), Relaxed);
            tokio::spawn(watch::run(Arc::clone(&mirror), kind));
        }
        if version.is_none() {
            tokio::spawn(Arc::clone(&mirror).follow_version());
        }
        mirror
    }

    async fn follow_version(self: Arc<Self>) {
        loop {
            let version = self.api.version().await;
            if let Ok(version) = version {
                self.cluster.write().version = version;
            }
            tokio::time::sleep(if version.is_ok() { VERSION_INTERVAL } else { Duration::from_secs(2) }).await;
        }
    }

    pub(super) fn feed(&self, kind: Kind) -> &Feed {
        &self.feeds[kind as usize]
    }

    pub fn is_loaded(&self) -> bool {
        self.feeds.iter().all(|feed| feed.has_started.load(Relaxed))
    }

    pub fn health(&self) -> impl Iterator<Item = Health> {
        let unknown = self.cluster.read().unknown;
        Kind::ALL.into_iter().map(move |kind| Health {
            kind,
            is_known: !unknown.contains(kind),
            seconds_since_heard: unix_now() - self.feed(kind).heard_at.load(Relaxed),
            lists: self.feed(kind).lists.load(Relaxed),
        })
    }

    /// Reads one object, with a bound on how many such reads run at once.
    pub async fn fetch(&self, query: Query<'_>, name: &str) -> Result<Option<Doc>, ApiError> {
        let _turn = self.fetches.acquire().await;
        self.api.get(query, name).await
    }

    /// Finds out why schedulers are dead. One inquiry runs at a time, and few in each half minute.
    pub async fn diagnose(&self, schedulers: &[Name]) {
        for name in schedulers {
            let mut diagnosed = self.diagnosed.lock().await;
            diagnosed.retain(|(_, at)| at.elapsed() < DIAGNOSIS_LIFETIME);
            if diagnosed.len() >= MOST_DIAGNOSES || diagnosed.iter().any(|(known, _)| known == name) {
                continue;
            }
            let lacking = diagnose::lacking_permissions(&self.api, name).await;
            let lacking = lacking.inspect_err(|error| {
                tracing::warn!(
                    scheduler = name.as_str(),
                    error = error.to_string(),
                    "cannot review a scheduler's access"
                )
            });
            let lacking = lacking.unwrap_or_default();
            // A Deployment that is not there may be about to come, so that result is kept only briefly.
            let age = if lacking.is_empty() { DIAGNOSIS_LIFETIME - Duration::from_secs(1) } else { Duration::ZERO };
            diagnosed.push((name.clone(), Instant::now().checked_sub(age).unwrap_or_else(Instant::now)));
            let known = &mut self.cluster.write().schedulers.lacking;
            if lacking.is_empty() {
                known.remove(name)
            } else {
                known.insert(name.clone(), lacking)
            };
        }
    }
}
