//! Plimsoll forecasts whether a database's pods will get nodes and volumes.
//!
//! Only [`live`], [`server`] and [`cli`] do I/O. `docs/architecture.md` shows the way through the rest.

pub mod admission;
pub mod api;
pub mod cli;
pub mod cluster;
pub mod forecast;
pub mod json;
pub mod live;
pub mod manifest;
pub mod patch;
pub mod policy;
pub mod request;
pub mod rules;
pub mod server;
pub mod settings;
pub mod snapshot;
pub mod text;
pub mod workload;
