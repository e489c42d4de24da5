//! The API server as a source of state.

mod api;
mod confirm;
mod diagnose;
mod load;
mod mirror;
mod query;
mod watch;

use std::time::{SystemTime, UNIX_EPOCH};

pub use api::{Access, Api, ApiError};
pub use diagnose::diagnose_dead;
pub use load::{Refused, each_object, each_workload};
pub use mirror::Mirror;
pub use query::Query;

/// Seconds since the epoch.
pub fn unix_now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64)
}
