//! Plimsoll forecasts whether a database's pods will get nodes and volumes.
//!
//! ```text
//! review or file -> workload -> forecast -> rules -> policy -> admission or cli
//!                                  ^   \--> patch
//! watches or snapshot -> cluster --/
//! ```
//!
//! Only [`live`], [`server`] and [`cli`] do I/O.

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
pub mod rules;
pub mod server;
pub mod settings;
pub mod snapshot;
pub mod text;
pub mod workload;
