//! The benchmark. Name the parts to run, as in `cargo bench -- reviews commands`; docs/performance.md explains them.
//! Reads CPU time and memory from /proc, so it needs Linux.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/support/mod.rs"]
mod support;

mod api_server;
mod commands;
mod feed;
mod generate;
mod measure;
mod reviews;
mod watches;

const PARTS: [(&str, fn()); 5] = [
    ("reviews", reviews::run),
    ("commands", commands::run),
    ("churn", watches::under_churn),
    ("api-server", api_server::run),
    ("watches", watches::on_a_real_api_server),
];

fn main() {
    let named: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for (name, run) in
        PARTS.into_iter().filter(|(name, _)| named.is_empty() || named.iter().any(|wanted| wanted == name))
    {
        println!("\n== {name}");
        run();
    }
}
