//! Before a denial that rests on something being absent, make sure that the watches have caught up.
//!
//! It may have been created a moment ago, in the same `kubectl apply`. A consistent list shows how far
//! a watch must have come. Only the watches write to the index, so no older state can overwrite a newer.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use futures::future::join_all;

use super::{Mirror, Query};
use crate::cluster::{Kind, Kinds};
use crate::json::Doc;

/// Up to this many objects, an edit is noticed too; beyond it, a creation or a deletion.
const PEEK: usize = 500;
const POLL: Duration = Duration::from_millis(2);
/// Pods change all the time, and a namespace's labels lack nothing that a moment brings.
const NEVER_CONFIRMED: [Kind; 2] = [Kind::Pod, Kind::Namespace];

impl Mirror {
    /// Returns the kinds that could not be confirmed by `deadline`.
    pub async fn confirm(&self, kinds: Kinds, deadline: Instant) -> Kinds {
        let asked = Instant::now();
        let mut checks = Vec::new();
        for kind in kinds.iter().filter(|kind| !NEVER_CONFIRMED.contains(kind)) {
            checks.push(async move {
                let is_current = tokio::time::timeout_at(deadline.into(), self.confirm_kind(kind, asked)).await;
                (is_current != Ok(true)).then_some(kind)
            });
        }
        join_all(checks).await.into_iter().flatten().collect()
    }

    /// One list for each kind is in flight at a time, and serves all who asked before it began.
    async fn confirm_kind(&self, kind: Kind, asked: Instant) -> bool {
        let mut last = self.feed(kind).confirmed.lock().await;
        if let Some((_, is_current)) = last.filter(|(began, _)| *began >= asked) {
            return is_current;
        }
        let began = Instant::now();
        let is_current = self.catch_up(kind).await;
        *last = Some((began, is_current));
        is_current
    }

    async fn catch_up(&self, kind: Kind) -> bool {
        let (mut count, mut newest) = (0, 0);
        let mut note = |object: Doc| {
            count += 1;
            newest = object.root().dig(&["metadata", "resourceVersion"]).text().parse().unwrap_or(0).max(newest);
        };
        let list = match self.api.peek(Query::new(kind.endpoint(), ""), PEEK, &mut note).await {
            Ok(list) => list,
            Err(error) => return error.code() == Some(404),
        };
        let (feed, version) = (self.feed(kind), list.resource_version.parse().unwrap_or(u64::MAX));
        // With a field selector, a list does not say how many objects remain.
        let total = (list.next_page.is_empty() || list.remaining > 0).then_some(count + list.remaining);
        loop {
            let seen = feed.version.load(Relaxed);
            if seen >= version
                || (seen >= newest && total.is_none_or(|total| total == self.cluster.read().keys(kind).count()))
            {
                return true;
            }
            feed.retry.notify_waiters();
            tokio::time::sleep(POLL).await;
        }
    }
}
