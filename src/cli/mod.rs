//! The commands: thin shells around the same core as the webhook.

mod args;
mod audit;
mod check;
mod explain;
mod fix;
mod input;
mod link;
mod output;
mod plan;
mod preview;
mod report;
mod serve;
mod snapshot;
mod state;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::settings::Settings;
use args::{Cli, Command, Common};

/// The exit status.
#[derive(Clone, Copy)]
enum Status {
    Passes,
    Denied,
    BadInput,
}

impl Status {
    fn of(is_denied: bool, has_bad_input: bool) -> Self {
        match (has_bad_input, is_denied) {
            (true, _) => Self::BadInput,
            (false, true) => Self::Denied,
            (false, false) => Self::Passes,
        }
    }
}

/// Ends the command with a message and exit status 2.
struct Failure(String);

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

pub fn run() -> ExitCode {
    let Cli { command, common } = Cli::parse();
    let status = dispatch(command, &common).unwrap_or_else(|Failure(message)| {
        output::complain(&message);
        Status::BadInput
    });
    ExitCode::from(status as u8)
}

fn dispatch(command: Command, common: &Common) -> Result<Status, Failure> {
    match command {
        Command::Serve { log_format, options } => serve::run(common, settings(common)?, *options, log_format),
        Command::Check { files, live, user, output } => {
            check::run(common, &settings(common)?, &files, live, &user, output)
        }
        Command::Plan { files, live, without, output } => {
            plan::run(common, &settings(common)?, &files, live, &without, output)
        }
        Command::Fix { files, live, write } => fix::run(common, &settings(common)?, &files, live, write),
        Command::Audit { output, .. } => audit::run(common, &settings(common)?, output),
        Command::Snapshot { .. } => snapshot::run(common, &settings(common)?),
        Command::Explain { rule, all } => output::print(&explain::text(rule.as_deref(), all)?).map(|()| Status::Passes),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "plimsoll", &mut script);
            output::print(&String::from_utf8_lossy(&script)).map(|()| Status::Passes)
        }
    }
}

fn settings(common: &Common) -> Result<Settings, Failure> {
    let Some(path) = &common.settings else { return Ok(Settings::default()) };
    let source = std::fs::read_to_string(path).map_err(|error| Failure(format!("{}: {error}", path.display())))?;
    Settings::parse(&source).map_err(|error| Failure(format!("{}:{error}", path.display())))
}
