//! The admission protocol: an AdmissionReview in, the answer out.

mod answer;
mod wording;

pub use answer::Answer;
pub use wording::{sentence, sentence_and_fix};

use crate::api::Name;
use crate::cluster::{Kind, Kinds};
use crate::forecast::Scene;
use crate::json::{Doc, Json, Path, Shape};
use crate::patch::{self, Edits};
use crate::policy::{self, Judgement};
use crate::request::Request;
use crate::workload::{self, Adapter, Subject};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Hook {
    Mutate,
    Validate,
}

#[derive(Debug, thiserror::Error)]
#[error("not an AdmissionReview: {0}")]
pub struct Malformed(&'static str);

#[derive(Clone, Copy)]
pub struct Review<'d> {
    pub uid: &'d str,
    pub api_version: &'d str,
    pub namespace: &'d str,
    pub name: &'d str,
    request: Json<'d>,
    /// Absent unless this is a create or an update.
    object: Option<Json<'d>>,
    old: Option<Json<'d>>,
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

impl<'d> Review<'d> {
    pub fn read(doc: &'d Doc) -> Result<Self, Malformed> {
        let root = doc.root();
        if root.shape() != Shape::Map || root.get("kind").scalar() != "AdmissionReview" {
            return Err(Malformed("kind must be AdmissionReview"));
        }
        let (api_version, request) = (root.get("apiVersion").scalar(), root.get("request"));
        if !matches!(api_version, "admission.k8s.io/v1" | "admission.k8s.io/v1beta1") {
            return Err(Malformed("apiVersion must be admission.k8s.io/v1"));
        }
        let uid = request.get("uid").filled().ok_or(Malformed("request.uid is missing"))?;
        let operation = request.get("operation").scalar();
        let map = |key, operations: &[&str]| match request.get(key) {
            _ if !operations.contains(&operation) => Ok(None),
            object if object.shape() == Shape::Map => Ok(Some(object)),
            _ => Err(Malformed("a create needs request.object, and an update request.oldObject too")),
        };
        let (object, old) = (map("object", &["CREATE", "UPDATE"])?, map("oldObject", &["UPDATE"])?);
        Ok(Self {
            uid,
            api_version,
            namespace: request.get("namespace").scalar(),
            name: request.get("name").scalar(),
            request,
            object,
            old,
        })
    }

    /// For a write to `/scale`, the kind of its parent, which the caller must fetch.
    pub fn scaled_kind(&self) -> Option<&'static Adapter> {
        let resource =
            Some(self.request).filter(|request| request.get("subResource").scalar() == "scale")?.get("resource");
        let wanted = (resource.get("group").scalar(), resource.get("resource").scalar());
        workload::adapters()
            .find(|adapter| adapter.scale.is_some() && (adapter.endpoint.group(), adapter.endpoint.plural) == wanted)
    }

    /// `parent` is the object that a write to `/scale` changes; without it, such a write is admitted.
    pub fn decide(&self, scene: Scene<'_>, hook: Hook, parent: Option<&Doc>) -> Decision {
        let scaled = parent.and_then(|parent| self.scaled(parent));
        let (object, old) = match (&scaled, parent) {
            (Some(scaled), Some(parent)) => (Some(scaled.root()), Some(parent.root())),
            _ if self.request.get("subResource").scalar().is_empty() => (self.object, self.old),
            _ => (None, None),
        };
        let home = if self.namespace.is_empty() { "default" } else { self.namespace };
        let read = |object| Subject::read(object, home, scene.settings);
        let (Some(subject), old) = (object.and_then(read), old.and_then(read)) else { return Decision::default() };
        let user = self.request.dig(&["userInfo", "username"]).scalar();
        let request = Request { user, ..Request::new(&subject, old.as_ref()) };
        let decision = match hook {
            Hook::Mutate => mutate(scene, request),
            Hook::Validate => validate(scene, request),
        };
        Decision { kind: subject.kind, ..decision }
    }

    fn scaled(&self, parent: &Doc) -> Option<Doc> {
        // A Scale leaves out a zero.
        let replicas = self.object?.dig(&["spec", "replicas"]).count().unwrap_or(0);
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
    // Both objects may be in one document; the field has a path only from the one that holds it.
    let misread = [Some(subject), request.old]
        .into_iter()
        .flatten()
        .filter_map(|subject| subject.object.doc().misread(subject.object))
        .max_by_key(|misread| misread.field.0.len());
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
