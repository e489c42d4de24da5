//! Admission without an API server: the objects of the input, in order, through both hooks.

use std::ops::Range;

use foldhash::HashMap;

use super::state::State;
use crate::forecast::Scene;
use crate::json::{Doc, Json};
use crate::patch::{self, Note};
use crate::request::Request;
use crate::settings::Settings;
use crate::workload::{Schema, Subject};

/// More objects than one database has; the forecast's work grows with their square.
const MOST_COMPANIONS: usize = 16;

/// An object of the input that Plimsoll judges. It is read anew for each use: its groups are many times its size.
#[derive(Clone)]
struct Arrival<'a> {
    schema: Schema,
    object: Json<'a>,
    namespace: &'a str,
    /// What it replaces in the cluster.
    old: Option<&'a Doc>,
    /// The earlier arrivals that belong to the same database.
    companions: Vec<usize>,
}

pub struct Arrivals<'a> {
    all: Vec<Arrival<'a>>,
    settings: &'a Settings,
    /// Who applies them.
    pub user: &'a str,
}

impl<'a> Arrivals<'a> {
    /// Each of `subjects`, with what the cluster holds under its name.
    pub fn new(subjects: impl Iterator<Item = Subject<'a>>, state: &'a State, settings: &'a Settings) -> Self {
        let (mut all, mut databases) = (Vec::new(), HashMap::<_, Vec<(usize, (&str, &str))>>::default());
        for subject in subjects {
            let (Subject { schema, object, namespace, kind, name, .. }, mut companions) = (&subject, Vec::new());
            if let Some(database) = subject.workload().and_then(|workload| workload.part_of.clone()) {
                let earlier = databases.entry((*namespace, database)).or_default();
                // A second document of one name replaces the first, as overlays for several sites do.
                earlier.retain(|(_, known)| *known != (*kind, *name));
                earlier.drain(..earlier.len().saturating_sub(MOST_COMPANIONS));
                companions.extend(earlier.iter().map(|(index, _)| index));
                earlier.push((all.len(), (kind, name)));
            }
            let old = state.snapshot.stored(kind, namespace, name);
            all.push(Arrival { schema: *schema, object: *object, namespace, old, companions });
        }
        Self { all, settings, user: "" }
    }

    pub fn indexes(&self) -> Range<usize> {
        0..self.all.len()
    }

    /// An arrival as it stands in its file, or in the document that has replaced it.
    pub fn object(&self, index: usize) -> Json<'a> {
        self.all[index].object
    }

    pub fn companions(&self, index: usize) -> &[usize] {
        &self.all[index].companions
    }

    pub fn with_request<T>(&self, index: usize, action: impl FnOnce(Request<'_>) -> T) -> T {
        let read = |&index: &usize| {
            let Arrival { schema, object, namespace, old, .. } = self.all[index];
            let read = |object| schema.read(object, namespace, self.settings);
            (read(object), old.map(|old| read(old.root())))
        };
        let ((subject, old), others) = (read(&index), self.companions(index).iter().map(read).collect::<Vec<_>>());
        let companions: Vec<_> =
            others.iter().flat_map(|(other, old)| Request::new(other, old.as_ref()).demands()).collect();
        action(Request { companions: &companions, user: self.user, ..Request::new(&subject, old.as_ref()) })
    }

    /// What the mutating hook does to each.
    pub fn mutated(&self, scene: Scene<'_>) -> Vec<Mutated> {
        let mutate = |request: Request<'_>| {
            let mutation = patch::mutate(scene, request);
            Mutated { doc: mutation.edits.applied(), notes: mutation.notes }
        };
        self.indexes().map(|index| self.with_request(index, mutate)).collect()
    }

    /// The same arrivals, with the documents that are given in place of their own.
    pub fn replaced_by(&self, docs: impl Iterator<Item = Option<&'a Doc>>) -> Self {
        let replace = |(arrival, doc): (&Arrival<'a>, Option<&'a Doc>)| Arrival {
            object: doc.map_or(arrival.object, Doc::root),
            ..arrival.clone()
        };
        Self { all: self.all.iter().zip(docs).map(replace).collect(), ..*self }
    }
}

pub struct Mutated {
    pub doc: Option<Doc>,
    pub notes: Vec<Note>,
}
