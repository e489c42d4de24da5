//! The scheduler, anti-affinity and zone spread that a database's manifest left out.

mod carry;
mod choose;
mod edits;
mod record;
mod write;

pub use edits::Edits;
pub use record::{PATCH, PATCHED, PatchKind, declining};

use crate::api::{DEFAULT_SCHEDULER, Name};
use crate::forecast::Scene;
use crate::json::Path;
use crate::request::Request;
use crate::rules::describe_dead_scheduler;
use crate::text::listed;
use crate::workload::{Group, Subject};
use record::{Constraint, Record};
use write::Field;

/// A sentence about a patch, and the field that it concerns.
pub struct Note {
    pub kind: PatchKind,
    pub field: Path,
    pub message: String,
}

pub struct Mutation<'a> {
    pub edits: Edits<'a>,
    pub notes: Vec<Note>,
    /// The schedulers that were found dead and replaced.
    pub dead_schedulers: Vec<Name>,
}

/// What admission does: new patches on a create, and the earlier ones on an update.
pub fn mutate<'a>(scene: Scene<'a>, request: Request<'a>) -> Mutation<'a> {
    let subject = request.subject;
    let mut mutation = Mutation::none(subject);
    if subject.workload().is_none() || subject.is_being_deleted() {
        return mutation;
    }
    let record = match request.old {
        // Also in warn mode and for controllers: losing a patch restarts a database as surely as gaining one.
        Some(old) => carry::forward(subject, old, &mut mutation),
        None if scene.settings.enforces(subject.namespace) && !request.is_exempt() => {
            add_new(scene, request, false, &mut mutation)
        }
        None => None,
    };
    record.inspect(|record| record.write(subject, &mut mutation.edits));
    mutation
}

/// The patches for a manifest in Git. They are the user's own from then on, so none is recorded.
pub fn suggest<'a>(scene: Scene<'a>, request: Request<'a>) -> Mutation<'a> {
    let mut mutation = Mutation::none(request.subject);
    // Without nodes it could only add preferences, and admission would then never add more.
    if !request.is_exempt() && !scene.cluster.nodes.is_empty() {
        add_new(scene, request, true, &mut mutation);
    }
    mutation
}

impl<'a> Mutation<'a> {
    fn none(subject: &Subject<'a>) -> Self {
        Self { edits: Edits::new(subject.object), notes: Vec::new(), dead_schedulers: Vec::new() }
    }
}

fn add_new<'a>(
    scene: Scene<'a>,
    request: Request<'a>,
    may_restart: bool,
    mutation: &mut Mutation<'a>,
) -> Option<Record> {
    let subject = request.subject;
    // Without its name, the pods' labels are not known; with an odd field, their constraints are not.
    let is_known = !subject.name.is_empty() && subject.object.doc().misread(subject.object).is_none();
    let workload = subject.workload().filter(|_| subject.is_database() && is_known)?;
    let chosen = choose::patches(scene, request, may_restart)?;
    for replaced in &chosen.schedulers {
        mutation.edits.set(replaced.field.clone(), DEFAULT_SCHEDULER.into());
        let state =
            describe_dead_scheduler(scene.cluster, &replaced.name, scene.cluster.schedulers.liveness(&replaced.name));
        mutation.notes.push(Note {
            kind: PatchKind::Scheduler,
            field: replaced.field.clone(),
            message: format!("set to {DEFAULT_SCHEDULER}, as {state}"),
        });
        mutation.dead_schedulers.push(replaced.name.clone());
    }
    let mut record = Record::read(subject).unwrap_or_default();
    // The annotation may have been copied from elsewhere; only what the object really has stays in it.
    record.constraints.retain(|constraint| {
        workload.group(&constraint.component).is_some_and(|group| write::is_in(constraint, subject.name, group))
    });
    record.schedulers.retain(|known| chosen.schedulers.iter().all(|new| new.field != known.field));
    record.schedulers.extend(chosen.schedulers);
    for group in &workload.groups {
        let own = chosen.constraints.iter().filter(|constraint| constraint.component == group.name);
        record.constraints.extend(write::add(subject, group, own.cloned().collect(), &mut mutation.edits));
    }
    mutation.notes.extend(describe(subject, &workload.groups, &chosen.constraints));
    Some(record)
}

/// One note for all components that got the same constraint.
fn describe(subject: &Subject<'_>, groups: &[Group<'_>], added: &[Constraint]) -> Vec<Note> {
    let is_alike = |a: &Constraint, b: &Constraint| (a.patch, a.hard) == (b.patch, b.hard);
    let firsts =
        added.iter().enumerate().filter(|(index, one)| !added[..*index].iter().any(|earlier| is_alike(earlier, one)));
    let note = |(_, first): (usize, &Constraint)| {
        let sites = groups.iter().find(|group| group.name == first.component)?.sites.as_ref()?;
        let components = listed(added.iter().filter(|other| is_alike(first, other)).map(|other| &other.component), 8);
        Some(Note {
            kind: first.patch,
            field: Field::of(first).site(sites).path(subject.object),
            message: format!("added {first} to {components}"),
        })
    };
    firsts.filter_map(note).collect()
}

/// The field that the user wrote, if `field` lies in a copy of it that a patch carried down into a component.
pub fn original_of(subject: &Subject<'_>, component: &str, field: &Path) -> Option<Path> {
    let sites = subject.workload()?.group(component)?.sites.as_ref()?;
    Field::BOTH.into_iter().find_map(|patched| {
        let site = patched.site(sites);
        let inherited = site.inherited.filter(|inherited| inherited.exists())?;
        let rest = field.0.strip_prefix(site.path(subject.object).0.as_slice()).filter(|rest| !rest.is_empty())?;
        let is_carried =
            |known: &Constraint| known.carried && known.component == component && Field::of(known) == patched;
        let original = Path([&inherited.path_from(subject.object).0, rest].concat());
        let [copy, written] = [field, &original].map(|path| subject.object.nearest(path).fingerprint());
        (copy == written && Record::read(subject)?.constraints.iter().any(is_carried)).then_some(original)
    })
}

/// The subject's groups without its recorded hard constraints of one kind, or of both.
pub fn each_undone<'a>(subject: &Subject<'a>) -> impl Iterator<Item = (Vec<PatchKind>, Vec<Group<'a>>)> {
    let constraints = Record::read(subject).map(|record| record.constraints).unwrap_or_default();
    let choices = [vec![PatchKind::Zones], vec![PatchKind::Affinity], vec![PatchKind::Affinity, PatchKind::Zones]];
    choices.into_iter().filter_map(move |kinds| {
        let is_recorded =
            |kind: &PatchKind| constraints.iter().any(|constraint| constraint.hard && constraint.patch == *kind);
        let mut groups = subject.workload().filter(|_| kinds.iter().all(is_recorded))?.groups.clone();
        for constraint in constraints.iter().filter(|constraint| constraint.hard && kinds.contains(&constraint.patch)) {
            groups
                .iter_mut()
                .filter(|group| group.name == constraint.component)
                .for_each(|group| constraint.remove_from(group));
        }
        Some((kinds, groups))
    })
}
