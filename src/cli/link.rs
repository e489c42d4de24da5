//! Reading a cluster once, from code that is not async.

use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use super::args::Common;
use super::{Failure, output};
use crate::api::Name;
use crate::cluster::{Cluster, Kind};
use crate::json::Doc;
use crate::live::{self, Api, Refused, unix_now};
use crate::text::listed;

pub struct Link {
    runtime: tokio::runtime::Runtime,
    api: Api,
}

impl Link {
    pub fn open(common: &Common) -> Result<Self, Failure> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let api = runtime.block_on(Api::connect(&common.access)).map_err(unreachable)?;
        Ok(Self { runtime, api })
    }

    /// The context's namespace.
    pub fn namespace(&self) -> &str {
        self.api.namespace()
    }

    pub fn each_object(
        &self,
        namespace: &str,
        each: &mut (dyn FnMut(Option<Kind>, Doc) + Send),
    ) -> Result<Vec<Refused>, Failure> {
        let mut progress = Progress {
            shown_at: Instant::now(),
            count: 0,
            is_terminal: std::io::stderr().is_terminal(),
            is_shown: false,
        };
        let mut counting = |kind: Option<Kind>, doc| {
            progress.count(kind.map_or("workloads", |kind| kind.endpoint().plural));
            each(kind, doc);
        };
        let refused = self.runtime.block_on(live::each_object(&self.api, namespace, &mut counting));
        progress.clear();
        let refused = refused.map_err(unreachable)?;
        if !refused.is_empty() {
            let resources = listed(refused.iter().map(|refused| refused.endpoint.plural), 8);
            output::note(&format!("you may not list {resources}; nothing is denied that rests on them"));
        }
        Ok(refused)
    }

    /// Adds what no listed object says.
    pub fn complete(&self, cluster: &mut Cluster, refused: &[Refused], schedulers: &[Name]) -> Result<(), Failure> {
        cluster.unknown = refused.iter().filter_map(|refused| refused.kind).collect();
        cluster.version = self.runtime.block_on(self.api.version()).map_err(unreachable)?;
        cluster.schedulers.clock = Some(unix_now());
        self.runtime.block_on(live::diagnose_dead(&self.api, cluster, schedulers));
        Ok(())
    }
}

fn unreachable(error: live::ApiError) -> Failure {
    Failure(format!("cannot read the cluster: {error}"))
}

/// Shows nothing for a cluster that is read in a moment.
struct Progress {
    shown_at: Instant,
    count: usize,
    is_terminal: bool,
    is_shown: bool,
}

impl Progress {
    fn count(&mut self, resource: &str) {
        self.count += 1;
        if self.shown_at.elapsed() >= Duration::from_millis(if self.is_terminal { 200 } else { 2000 }) {
            let (start, end) = if self.is_terminal { ("\r\x1b[K", "") } else { ("", "\n") };
            let _ = write!(std::io::stderr(), "{start}reading {resource}: {} objects so far{end}", self.count);
            (self.shown_at, self.is_shown) = (Instant::now(), true);
        }
    }

    fn clear(&self) {
        if self.is_shown && self.is_terminal {
            let _ = write!(std::io::stderr(), "\r\x1b[K");
        }
    }
}
