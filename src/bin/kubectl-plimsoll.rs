//! Makes `kubectl plimsoll` run the `plimsoll` that is installed beside it.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let program = std::env::current_exe().map_or_else(|_| "plimsoll".into(), |path| path.with_file_name("plimsoll"));
    let error = Command::new(&program).arg0("kubectl plimsoll").args(std::env::args_os().skip(1)).exec();
    eprintln!("error: cannot run {}: {error}", program.display());
    ExitCode::from(2)
}
