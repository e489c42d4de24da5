//! One test binary, since linking each takes long.

#[path = "../support/mod.rs"]
mod support;

mod admit;
mod commands;
mod desk;
mod fix;
mod forecast;
mod formats;
mod fuzz;
mod index;
mod live;
mod model;
mod operators;
mod patches;
mod policy;
mod properties;
mod rules;
mod server;
mod shipped;
