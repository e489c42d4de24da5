//! A cluster's state as a file: any output of `kubectl get`, or what `plimsoll snapshot` writes.

mod file;
mod header;
mod reduce;

use std::collections::BTreeMap;

pub use file::{SnapshotError, each_object};
pub use header::Header;
pub use reduce::reduce;

use crate::api::Name;
use crate::cluster::{Cluster, Kind};
use crate::json::Doc;
use crate::manifest::Fault;
use crate::settings::Settings;
use crate::workload::{DATABASE, Schema, Subject};

/// The cluster, and the objects in it that can be audited, updated or scaled.
pub struct Snapshot {
    pub cluster: Cluster,
    /// By kind, namespace and name.
    stored: BTreeMap<(&'static str, Name, Name), Doc>,
}

impl Snapshot {
    pub fn new(settings: &Settings) -> Self {
        Self { cluster: Cluster::new(&settings.provisioners.parameters), stored: BTreeMap::new() }
    }

    /// Adds an object from a file.
    pub fn add(&mut self, doc: Doc) -> Result<(), Fault> {
        let kind = index(&mut self.cluster, &doc)?;
        self.keep(kind, doc);
        Ok(())
    }

    /// Adds an object from the API server, which has vouched for its fields.
    pub fn add_live(&mut self, kind: Option<Kind>, doc: Doc) {
        kind.inspect(|&kind| self.cluster.apply(kind, doc.root(), "default"));
        self.keep(kind, doc);
    }

    /// Keeps an object that Plimsoll judges. Of the claims, which are many, that is only those of databases.
    fn keep(&mut self, kind: Option<Kind>, doc: Doc) {
        let object = doc.root();
        let schema = match kind {
            Some(Kind::Claim) if !object.dig(&["metadata", "labels", DATABASE]).exists() => None,
            None | Some(Kind::Class | Kind::Claim) => Schema::of(object),
            Some(_) => None,
        };
        if let Some(schema) = schema {
            let (namespace, name) = schema.key(object, "default");
            self.stored.insert((schema.endpoint().kind, namespace.into(), name.into()), doc);
        }
    }

    pub fn stored(&self, kind: &'static str, namespace: &str, name: &str) -> Option<&Doc> {
        self.stored.get(&(kind, namespace.into(), name.into()))
    }

    /// What an audit covers, in one namespace or in all.
    pub fn audited<'s>(&'s self, only: Option<&str>, settings: &Settings) -> impl Iterator<Item = Subject<'s>> {
        self.subjects(settings)
            .filter(move |subject| subject.is_audited() && only.is_none_or(|only| subject.namespace == only))
    }

    pub fn subjects<'s>(&'s self, settings: &Settings) -> impl Iterator<Item = Subject<'s>> {
        self.stored.values().filter_map(|doc| Subject::read(doc.root(), "default", settings))
    }
}

/// Adds an object of a file to the index, and says of which indexed kind it is.
fn index(cluster: &mut Cluster, doc: &Doc) -> Result<Option<Kind>, Fault> {
    let object = doc.root();
    if object.get("kind").scalar().is_empty() {
        return Err(Fault::new(object, object, "expected a Kubernetes object, with apiVersion and kind"));
    }
    if Header::is(object) {
        Header::restore(object, cluster).map_err(|cause| Fault::new(object, object, &cause))?;
    }
    let kind = Kind::of(object);
    kind.inspect(|&kind| cluster.apply(kind, object, "default"));
    Fault::of_misread(doc).map_or(Ok(kind), Err)
}
