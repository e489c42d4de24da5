//! The admission protocol: an AdmissionReview in, the answer out.

mod answer;
mod review;
mod wording;

pub use answer::Answer;
pub use review::{Malformed, Review};
pub use wording::{sentence, sentence_and_fix};

use crate::api::Name;
use crate::cluster::{Kind, Kinds};
use crate::forecast::Scene;
use crate::json::{Doc, Path};
use crate::patch::{self, Edits};
use crate::policy::{self, Judgement};
use crate::request::Request;
use crate::workload::Subject;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Hook {
    Mutate,
    Validate,
}

/// An answer, and what the caller should find out before it sends it.
#[derive(Default)]
pub struct Decision {
    pub answer: Answer,
    pub judgement: Judgement,
    /// The kind that was judged, if any.
    pub kind: &'static str,
    /// The answer rests on something being absent from these.
    pub to_confirm: Kinds,
    pub dead_schedulers: Vec<Name>,
}

impl Review {
    /// `parent` is the object that a write to `/scale` changes; without it, such a write is admitted.
    pub fn decide(&self, scene: Scene<'_>, hook: Hook, parent: Option<&Doc>) -> Decision {
        let scaled = parent.and_then(|parent| self.scaled(parent));
        let (object, old) = match (&scaled, parent) {
            (Some(scaled), Some(parent)) => (Some(scaled), Some(parent)),
            _ if self.sub_resource.is_empty() => (self.object.as_ref(), self.old_object.as_ref()),
            _ => (None, None),
        };
        let home = if self.namespace.is_empty() { "default" } else { &self.namespace };
        let read = |object| Subject::read(Doc::root(object), home, scene.settings);
        let (Some(subject), old) = (object.and_then(read), old.and_then(read)) else { return Decision::default() };
        let request = Request { user: &self.user_info.username, ..Request::new(&subject, old.as_ref()) };
        let decision = match hook {
            Hook::Mutate => mutate(scene, request),
            Hook::Validate => validate(scene, request),
        };
        Decision { kind: subject.kind, ..decision }
    }

    fn scaled(&self, parent: &Doc) -> Option<Doc> {
        // A Scale leaves out a zero.
        let replicas = self.object.as_ref()?.root().dig(&["spec", "replicas"]).count().unwrap_or(0);
        let mut edits = Edits::new(parent.root());
        edits.set(Path::default().join(&["spec", self.scaled_kind()?.scale?]), replicas.into());
        edits.applied()
    }
}

fn mutate(scene: Scene<'_>, request: Request<'_>) -> Decision {
    let mutation = patch::mutate(scene, request);
    let mut answer = Answer::default();
    wording::note_patches(&mutation.notes, request.old.is_none(), &mut answer);
    answer.patch = (!mutation.edits.is_empty()).then(|| mutation.edits.into_patch());
    let to_confirm = if mutation.dead_schedulers.is_empty() { Kinds::NONE } else { Kinds::of(&[Kind::Lease]) };
    Decision { answer, to_confirm, dead_schedulers: mutation.dead_schedulers, ..Decision::default() }
}

fn validate(scene: Scene<'_>, request: Request<'_>) -> Decision {
    let (subject, mut answer) = (request.subject, Answer::default());
    let judgement = policy::judge(scene, request);
    // What was read in place of an odd field is a guess, and nothing may be denied on a guess.
    let misread = [Some(subject), request.old]
        .into_iter()
        .flatten()
        .find_map(|subject| subject.object.doc().misread(subject.object));
    if let Some(misread) = misread.filter(|_| !subject.is_being_deleted()) {
        answer.warn(&format!("Plimsoll did not judge this object: {misread}"));
        return Decision { answer, ..Decision::default() };
    }
    wording::report(scene, subject, &judgement, &mut answer);
    let groups = subject.groups().iter().filter(|_| !judgement.findings.is_empty());
    let mut dead_schedulers: Vec<Name> = groups
        .map(|group| &group.pod.scheduler.value)
        .filter(|name| scene.cluster.schedulers.liveness(name).is_dead())
        .cloned()
        .collect();
    dead_schedulers.dedup();
    Decision { answer, to_confirm: judgement.rests_on(), judgement, dead_schedulers, ..Decision::default() }
}
