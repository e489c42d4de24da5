//! Whether a scheduler is alive, going by its Lease.

use std::collections::BTreeMap;

use crate::api::{DEFAULT_SCHEDULER, Name};

const STALE_AFTER_SECONDS: i64 = 5 * 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Liveness {
    Alive,
    Unknown,
    NoLease,
    Stale { minutes: i64 },
}

impl Liveness {
    pub fn is_dead(self) -> bool {
        matches!(self, Self::NoLease | Self::Stale { .. })
    }
}

#[derive(Default)]
pub struct Schedulers {
    /// The last renewal, by the Lease's name and namespace.
    pub(super) leases: BTreeMap<(Name, Name), i64>,
    newest_renewal: Option<i64>,
    /// The wall clock, where the state is live. It keeps one Lease from the future from ageing the rest.
    pub clock: Option<i64>,
    /// For a scheduler whose Deployment was found: what its service account may not read.
    pub lacking: BTreeMap<Name, Vec<Name>>,
}

impl Schedulers {
    /// The cluster's own time. It stands still when the watch does, so that no Lease goes stale then.
    pub fn now(&self) -> Option<i64> {
        self.newest_renewal.map(|newest| newest.min(self.clock.unwrap_or(i64::MAX)))
    }

    pub fn liveness(&self, scheduler: &str) -> Liveness {
        if scheduler == DEFAULT_SCHEDULER {
            return Liveness::Alive;
        }
        let Some(now) = self.now().filter(|_| !self.leases.is_empty()) else {
            return Liveness::Unknown;
        };
        // Charts append the release's name to the Lease, but not to the scheduler.
        let from = self.leases.range((Name::from(scheduler), Name::default())..);
        let suffixed = from.map_while(|((name, _), renewed)| Some((name.strip_prefix(scheduler)?, *renewed)));
        let own = suffixed.filter(|(suffix, _)| suffix.is_empty() || suffix.starts_with('-'));
        match own.map(|(_, renewed)| renewed).max() {
            None | Some(0) => Liveness::NoLease,
            Some(renewed) if now - renewed >= STALE_AFTER_SECONDS => Liveness::Stale { minutes: (now - renewed) / 60 },
            Some(_) => Liveness::Alive,
        }
    }

    pub(super) fn renew(&mut self, namespace: &str, name: &str, renewed: Option<i64>) {
        self.newest_renewal = self.newest_renewal.max(renewed);
        self.leases.insert((name.into(), namespace.into()), renewed.unwrap_or(0));
    }
}
