//! The API server as a source of state.

mod api;
mod confirm;
mod diagnose;
mod load;
mod mirror;
mod watch;

pub use api::{Access, Api, ApiError, Query, unix_now};
pub use diagnose::diagnose_dead;
pub use load::{Refused, each_object, each_workload};
pub use mirror::Mirror;
