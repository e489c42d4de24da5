//! The cluster that a command works on: from files, from an API server, or none.

use std::io::BufReader;
use std::path::Path;

use super::Failure;
use super::args::{Common, Live};
use super::input::Input;
use super::link::Link;
use crate::api::Name;
use crate::cluster::{Kind, key_of};
use crate::json::Doc;
use crate::manifest::Fault;
use crate::settings::Settings;
use crate::snapshot::{self, Snapshot};
use crate::workload::Subject;

pub struct State {
    pub snapshot: Snapshot,
    /// The namespace of objects that name none.
    pub home: String,
}

impl State {
    /// The cluster with the objects of `input` added, as they will be once it is applied.
    pub fn for_input(common: &Common, live: Live, settings: &Settings, input: &Input) -> Result<Self, Failure> {
        let is_live = live.live || common.access.kubeconfig.is_some() || common.access.context.is_some();
        let named = if is_live { schedulers(input.subjects("", settings)) } else { Vec::new() };
        let mut state = Self::load(common, is_live, settings, "", named)?;
        let cluster = &mut state.snapshot.cluster;
        for (kind, object) in input.docs().filter_map(|(_, doc)| Some((Kind::of(doc.root())?, doc.root()))) {
            let (namespace, name) = key_of(kind, object, &state.home);
            // A manifest does not say what its object has become since: where it is bound, or runs.
            let has_history = match kind {
                Kind::Claim => cluster.claims.get(namespace, name).is_some(),
                Kind::Volume => cluster.volumes.get(name).is_some(),
                Kind::Pod => cluster.pods.table.get(namespace, name).is_some(),
                _ => false,
            };
            if !has_history {
                cluster.apply(kind, object, &state.home);
            }
        }
        Ok(state)
    }

    /// `--cluster` wins over `is_live`. Workloads are listed only in `namespace`, unless that is empty.
    pub fn load(
        common: &Common,
        is_live: bool,
        settings: &Settings,
        namespace: &str,
        mut diagnosed: Vec<Name>,
    ) -> Result<Self, Failure> {
        let (mut snapshot, mut home) = (Snapshot::new(settings), "default".to_owned());
        for path in &common.cluster {
            read_file(path, &mut |doc| snapshot.add(doc))?;
        }
        if is_live && common.cluster.is_empty() {
            let link = Link::open(common)?;
            let refused = link.each_object(namespace, &mut |kind, doc| snapshot.add_live(kind, doc))?;
            diagnosed.extend(schedulers(snapshot.subjects(settings)));
            link.complete(&mut snapshot.cluster, &refused, &diagnosed)?;
            link.namespace().clone_into(&mut home);
        }
        snapshot.cluster.version = common.kube_version.or(snapshot.cluster.version);
        Ok(Self { snapshot, home: common.namespace.clone().unwrap_or(home) })
    }
}

fn schedulers<'d>(subjects: impl Iterator<Item = Subject<'d>>) -> Vec<Name> {
    let of = |subject: Subject<'_>| -> Vec<Name> {
        subject.groups().iter().map(|group| group.pod.scheduler.value.clone()).collect()
    };
    subjects.flat_map(of).collect()
}

pub fn read_file(path: &Path, each: &mut dyn FnMut(Doc) -> Result<(), Fault>) -> Result<(), Failure> {
    let outcome = match path == Path::new("-") {
        true => snapshot::each_object(std::io::stdin().lock(), each),
        false => std::fs::File::open(path)
            .map_err(Into::into)
            .and_then(|file| snapshot::each_object(BufReader::new(file), each)),
    };
    outcome.map_err(|error| Failure(format!("{}:{error}", path.display())))?;
    // A failed `plimsoll snapshot > FILE` leaves this, and everything would pass on it.
    match path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0) {
        true => Err(Failure(format!("{}: the file is empty", path.display()))),
        false => Ok(()),
    }
}
