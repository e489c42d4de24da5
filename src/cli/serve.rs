//! `plimsoll serve`.

use std::io::IsTerminal;

use tracing_subscriber::EnvFilter;

use super::args::{Common, Listing};
use super::state::State;
use super::{Failure, Status};
use crate::server::{self, Options, Origin};
use crate::settings::Settings;

pub fn run(common: &Common, settings: Settings, options: Options, log_format: Listing) -> Result<Status, Failure> {
    // kube logs every failed request; we log each change of state once.
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("info,kube_client=off"));
    let has_colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let logs = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false);
    match log_format {
        Listing::Text => logs.with_ansi(has_colour).init(),
        Listing::Json => logs.json().flatten_event(true).init(),
    }
    let origin = match common.cluster.is_empty() {
        true => Origin::Cluster {
            access: common.access.clone(),
            namespace: common.namespace.clone(),
            version: common.kube_version,
        },
        false => Origin::File(Box::new(State::load(common, false, &settings, "", Vec::new())?.snapshot)),
    };
    server::run(options, settings, origin)?;
    Ok(Status::Passes)
}
