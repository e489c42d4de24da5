//! What the tests, the demo and the benchmark share.

pub mod client;
pub mod objects;
pub mod plane;
pub mod process;
pub mod webhook;

use std::path::PathBuf;
use std::time::{Duration, Instant};

/// A path in the repository.
pub fn path(relative: &str) -> String {
    format!("{}/{relative}", env!("CARGO_MANIFEST_DIR"))
}

/// A file of the repository.
pub fn read(relative: &str) -> String {
    std::fs::read_to_string(path(relative)).unwrap()
}

pub fn plimsoll() -> PathBuf {
    let built = option_env!("CARGO_BIN_EXE_plimsoll").map(PathBuf::from);
    std::env::var_os("PLIMSOLL_BIN")
        .and_then(|path| std::path::absolute(path).ok())
        .or(built)
        .expect("PLIMSOLL_BIN must name the program")
}

/// Polls until `probe` gives a value. The limit is generous: it is there to end a hang, not to time anything.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        match probe() {
            Some(value) => return value,
            None if Instant::now() > deadline => panic!("gave up waiting for {what}"),
            None => std::thread::sleep(Duration::from_millis(40)),
        }
    }
}

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || holds().then_some(()));
}

/// A number from the environment, for running more cases on demand.
pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect(name))
}

/// `PLIMSOLL_CASES` and `PLIMSOLL_SEED` run more of them, or others.
pub fn seeds(default: u64) -> std::ops::Range<u64> {
    let first = setting("PLIMSOLL_SEED", 0);
    first..first + setting("PLIMSOLL_CASES", default)
}
