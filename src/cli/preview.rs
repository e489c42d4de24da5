//! Admission without an API server: the objects of the input, in order, through both hooks.

use foldhash::HashMap;

use super::state::State;
use crate::forecast::{Demand, Scene};
use crate::json::Doc;
use crate::patch::{self, Note};
use crate::policy::Request;
use crate::settings::Settings;
use crate::workload::Subject;

/// More objects than one database has; the forecast's work grows with their square.
const MOST_COMPANIONS: usize = 16;

/// An object of the input that Plimsoll judges.
pub struct Arrival<'a> {
    pub subject: Subject<'a>,
    /// What it replaces in the cluster.
    pub old: Option<Subject<'a>>,
    pub user: &'a str,
    /// The earlier arrivals that belong to the same database.
    pub companions: Vec<usize>,
}

pub struct Arrivals<'a>(pub Vec<Arrival<'a>>);

impl<'a> Arrivals<'a> {
    /// Each of `subjects`, with what the cluster holds under its name.
    pub fn new(subjects: impl Iterator<Item = Subject<'a>>, state: &'a State, settings: &Settings) -> Self {
        let (mut all, mut databases) = (Vec::<Arrival<'a>>::new(), HashMap::<_, Vec<usize>>::default());
        for subject in subjects {
            let stored = state.snapshot.stored(subject.kind, subject.namespace, subject.name);
            let old = stored.and_then(|doc| Subject::read(doc.root(), subject.namespace, settings));
            let mut companions = Vec::new();
            if let Some(database) = subject.workload().and_then(|workload| workload.part_of.clone()) {
                let earlier = databases.entry((subject.namespace, database)).or_default();
                // A second document of one name replaces the first, as overlays for several sites do.
                earlier.retain(|&index| {
                    (all[index].subject.kind, all[index].subject.name) != (subject.kind, subject.name)
                });
                earlier.drain(..earlier.len().saturating_sub(MOST_COMPANIONS));
                companions.clone_from(earlier);
                earlier.push(all.len());
            }
            all.push(Arrival { subject, old, user: "", companions });
        }
        Self(all)
    }

    pub fn with_request<'s, T>(&'s self, index: usize, action: impl FnOnce(Request<'_>) -> T) -> T {
        let request = |index: usize| Request::new(&self.0[index].subject, self.0[index].old.as_ref());
        let companions: Vec<Demand<'s>> =
            self.0[index].companions.iter().flat_map(|&companion| request(companion).demands()).collect();
        action(Request { companions: &companions, user: self.0[index].user, ..request(index) })
    }

    /// What the mutating hook does to each.
    pub fn mutated(&self, scene: Scene<'_>) -> Vec<Mutated> {
        let mutate = |request: Request<'_>| {
            let mutation = patch::mutate(scene, request);
            Mutated { doc: mutation.edits.applied(), notes: mutation.notes }
        };
        (0..self.0.len()).map(|index| self.with_request(index, mutate)).collect()
    }

    /// The same arrivals, with the documents that are given in place of their own.
    pub fn replaced_by(&self, docs: impl Iterator<Item = Option<&'a Doc>>, settings: &Settings) -> Self {
        let replace = |(arrival, doc): (&Arrival<'a>, Option<&'a Doc>)| {
            let subject = doc.and_then(|doc| Subject::read(doc.root(), arrival.subject.namespace, settings));
            Arrival {
                subject: subject.unwrap_or_else(|| arrival.subject.clone()),
                old: arrival.old.clone(),
                user: arrival.user,
                companions: arrival.companions.clone(),
            }
        };
        Self(self.0.iter().zip(docs).map(replace).collect())
    }
}

pub struct Mutated {
    pub doc: Option<Doc>,
    pub notes: Vec<Note>,
}
