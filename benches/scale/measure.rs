//! CPU time, memory and percentiles.

use std::time::{Duration, Instant};

use crate::support::webhook::Webhook;

pub fn cpu_time(webhook: &Webhook) -> std::io::Result<Duration> {
    let mut total = Duration::ZERO;
    for thread in std::fs::read_dir(format!("/proc/{}/task", webhook.process.child.id()))? {
        let figures = std::fs::read_to_string(thread?.path().join("schedstat"))?;
        total += Duration::from_nanos(
            figures.split(' ').next().and_then(|nanoseconds| nanoseconds.parse().ok()).unwrap_or(0),
        );
    }
    Ok(total)
}

pub fn peak_mib(webhook: &Webhook) -> u64 {
    let status =
        std::fs::read_to_string(format!("/proc/{}/status", webhook.process.child.id())).expect("the server runs");
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<u64>().ok());
    peak.expect("VmHWM") / 1024
}

pub fn timed(call: impl FnOnce()) -> Duration {
    let began = Instant::now();
    call();
    began.elapsed()
}

pub fn percentile(mut times: Vec<Duration>, percent: usize) -> Duration {
    times.sort_unstable();
    times[times.len() * percent / 100]
}
