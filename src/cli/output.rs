//! Standard output and standard error.

use std::io::{self, ErrorKind, Write};

use anstyle::{AnsiColor, Style};

use super::Failure;
use crate::text::printable;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const RISKY: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// Text that may come from a user, safe for a terminal, in a style.
pub fn styled(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", printable(text))
}

/// A reader that has gone away is no error.
pub fn written(outcome: io::Result<()>) -> Result<(), Failure> {
    match outcome {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Exactly these bytes.
pub fn print(text: &str) -> Result<(), Failure> {
    let mut out = io::stdout().lock();
    written(out.write_all(text.as_bytes()).and_then(|()| out.flush()))
}

/// With colour only on a terminal, and not with `NO_COLOR`.
pub fn print_styled(text: &str) -> Result<(), Failure> {
    if has_colour() { print(text) } else { print(&anstream::adapter::strip_str(text).to_string()) }
}

pub fn has_colour() -> bool {
    anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
}

pub fn print_json(value: &impl serde::Serialize) -> Result<(), Failure> {
    print(&(serde_json::to_string_pretty(value)? + "\n"))
}

pub fn complain(message: &str) {
    let _ = writeln!(anstream::stderr(), "{}: {}", styled(BAD, "error"), printable(message));
}

pub fn note(message: &str) {
    let _ = writeln!(anstream::stderr(), "{}: {}", styled(BOLD, "note"), printable(message));
}
