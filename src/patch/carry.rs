//! Keeping earlier patches through an update.
//!
//! Depending on how it was applied, the incoming object may or may not still hold them. So they are
//! first taken out, which leaves what the user means, and then put back.

use serde_json::Value;

use super::choose::has_spoken;
use super::record::{Constraint, PATCHED, PatchKind, Record};
use super::write::{self, Field, is_hollow};
use super::{Mutation, Note};
use crate::api::{DEFAULT_SCHEDULER, PodSpec};
use crate::json::{Doc, Json};
use crate::workload::{Group, Sites, Subject};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Returns the record of what is kept, or `None` if the object has none.
pub fn forward(subject: &Subject<'_>, old: &Subject<'_>, mutation: &mut Mutation<'_>) -> Option<Record> {
    let (mut record, workload, old_workload) = (Record::read(old)?, subject.workload()?, old.workload()?);
    record.schedulers.retain(|replaced| {
        let mut fields = workload.groups.iter().map(|group| &group.pod.scheduler);
        let now = fields.find(|scheduler| scheduler.field.path_from(subject.object) == replaced.field);
        let is_kept = PatchKind::Scheduler.is_wanted(subject)
            && now.is_some_and(|now| now.value == replaced.name || now.value == DEFAULT_SCHEDULER);
        if is_kept && now.is_some_and(|now| now.value == replaced.name) {
            mutation.edits.set(replaced.field.clone(), DEFAULT_SCHEDULER.into());
        }
        is_kept
    });
    let mut earlier = std::mem::take(&mut record.constraints);
    // If this object has been through here already, its own record says what its fields carry now.
    for own in Record::read(subject).iter().flat_map(|own| &own.constraints).take(earlier.len()) {
        let same = earlier.iter_mut().find(|known| (&known.component, known.patch) == (&own.component, own.patch));
        same.into_iter().for_each(|known| known.carried = own.carried);
    }
    let applied;
    // Without our record, the object is a whole manifest and not a merge into the stored one.
    let manifest = if subject.annotation(PATCHED).is_none() {
        Some(subject.object)
    } else {
        let text = subject.object.get("metadata").get("annotations").unrecorded(LAST_APPLIED);
        applied = Doc::parse(text.as_bytes()).ok();
        applied.as_ref().map(Doc::root)
    };
    for group in &workload.groups {
        let Some(old_group) = old_workload.group(&group.name) else { continue };
        let (Some(sites), Some(old_sites)) = (&group.sites, &old_group.sites) else { continue };
        // A group has at most one constraint of each kind, whatever an edited annotation claims.
        let find =
            |kind| earlier.iter().find(|constraint| constraint.component == group.name && constraint.patch == kind);
        let constraints: Vec<_> = [PatchKind::Affinity, PatchKind::Zones].into_iter().filter_map(find).collect();
        let spell =
            |constraint: &Constraint| spellings(constraint, subject.name, (group, sites), (old_group, old_sites));
        let recall = |constraint| {
            let spellings = spell(constraint);
            Earlier {
                constraint,
                is_users: is_in_manifest(constraint, &spellings, subject, sites, manifest),
                spellings,
            }
        };
        let ours = constraints.into_iter().map(recall).collect();
        record.constraints.extend(Update { subject, group, sites, old_sites, ours }.apply(mutation));
    }
    Some(record)
}

/// A constraint as it would be written now, as it was written, and as the API server stored that.
fn spellings(
    constraint: &Constraint,
    name: &str,
    new: (&Group<'_>, &Sites<'_>),
    old: (&Group<'_>, &Sites<'_>),
) -> Vec<Value> {
    let stored = old.0.pod.spreads.iter().filter(|spread| constraint.is_spread() && spread.term.key == constraint.key);
    let written = [new, old].map(|(group, sites)| write::term(constraint, name, group, sites));
    written.into_iter().chain(stored.map(|spread| spread.field.to_value())).collect()
}

/// Whether the user has taken the constraint into the manifest, as `plimsoll fix` does. It is then
/// theirs, and declining the patch must not remove it.
fn is_in_manifest(
    constraint: &Constraint,
    spellings: &[Value],
    subject: &Subject<'_>,
    sites: &Sites<'_>,
    manifest: Option<Json<'_>>,
) -> bool {
    let path = Field::of(constraint).site(sites).path(subject.object);
    let field = manifest.and_then(|manifest| manifest.along(&path).nth(path.0.len() - 1));
    field.is_some_and(|field| write::remove(&mut field.to_value(), constraint, sites, spellings))
}

struct Earlier<'u> {
    constraint: &'u Constraint,
    spellings: Vec<Value>,
    is_users: bool,
}

struct Update<'u> {
    subject: &'u Subject<'u>,
    group: &'u Group<'u>,
    sites: &'u Sites<'u>,
    old_sites: &'u Sites<'u>,
    ours: Vec<Earlier<'u>>,
}

impl Update<'_> {
    fn apply(&self, mutation: &mut Mutation<'_>) -> Vec<Constraint> {
        let patched = Field::BOTH.into_iter().filter(|&field| self.in_field(field).next().is_some());
        let fields: Vec<_> = patched.map(|field| (field, self.users_value(field))).collect();
        let is_ours =
            |term: Json<'_>| self.ours.iter().any(|ours| !ours.is_users && ours.spellings.contains(&term.to_value()));
        let is_spoken_for = |key: &str| {
            let mut unset = fields.iter().filter(|(field, (own, _))| field.is_unset(own));
            has_spoken(self.group, key, is_ours) || unset.any(|(field, _)| self.inherits_word_on(*field, key))
        };
        let mut kept = Vec::new();
        for (field, (own, is_rewritten)) in &fields {
            let site = field.site(self.sites);
            let (path, mut constraints) = (site.path(self.subject.object), Vec::new());
            for Earlier { constraint, .. } in self.in_field(*field) {
                let reason = if *is_rewritten || is_spoken_for(&constraint.key) {
                    "the manifest now has a value of its own"
                } else if !constraint.patch.is_wanted(self.subject) {
                    "the patch is declined"
                } else {
                    constraints.push((*constraint).clone());
                    continue;
                };
                let message = format!("no longer adds {constraint} to {}, as {reason}", constraint.component);
                mutation.notes.push(Note { kind: constraint.patch, field: path.clone(), message });
            }
            let value =
                write::extended(*field, own.clone(), &mut constraints, self.subject.name, self.group, self.sites);
            if value != site.own().to_value() {
                mutation.edits.set(path, value);
            }
            kept.extend(constraints);
        }
        kept
    }

    /// Whether the cluster's value, which our patch of the field hides, says how to spread over `key`.
    fn inherits_word_on(&self, field: Field, key: &str) -> bool {
        let Some(inherited) = field.site(self.sites).inherited else { return false };
        let mut pod = PodSpec::new(inherited);
        if field == Field::Spread {
            pod.set_spreads(inherited)
        } else {
            pod.set_affinity(inherited)
        }
        has_spoken(&Group { pod, ..self.group.clone() }, key, |_| false)
    }

    fn in_field(&self, field: Field) -> impl Iterator<Item = &Earlier<'_>> {
        self.ours.iter().filter(move |ours| Field::of(ours.constraint) == field)
    }

    fn without_ours(&self, field: Field, sites: &Sites<'_>) -> (Value, bool) {
        let mut value = field.site(sites).own().to_value();
        let removed = self
            .in_field(field)
            .filter(|ours| !ours.is_users && write::remove(&mut value, ours.constraint, sites, &ours.spellings))
            .count();
        (value, removed > 0)
    }

    /// What the user means the field to hold, and whether that replaces what our patch extended.
    fn users_value(&self, field: Field) -> (Value, bool) {
        let ((mut own, held_ours), (before, _)) =
            (self.without_ours(field, self.sites), self.without_ours(field, self.old_sites));
        let was_carried = self.in_field(field).any(|ours| ours.constraint.carried);
        let is_copy = |sites: &Sites<'_>| {
            let inherited = field.site(sites).inherited.map_or(0, Json::fingerprint);
            Doc::from_value(&own).is_ok_and(|own| own.root().fingerprint() == inherited)
        };
        let was_explicitly_empty = !was_carried && is_hollow(&before) && field == Field::Affinity;
        let is_carried = was_carried && (is_copy(self.old_sites) || is_copy(self.sites));
        if held_ours && (is_carried || (is_hollow(&own) && !was_explicitly_empty)) {
            own = Value::Null;
        }
        let key = self.sites.anti_affinity_key;
        let is_rewritten = match field {
            _ if field.is_unset(&own) => false,
            Field::Spread => own != before,
            // An empty affinity is how a component opts out of the cluster's.
            Field::Affinity if is_hollow(&own) && self.sites.affinity.inherited.is_some() => !was_explicitly_empty,
            // Other parts, such as node affinity, can change without ending the patch.
            Field::Affinity => own.get(key).is_some_and(|apart| !is_hollow(apart) && Some(apart) != before.get(key)),
        };
        (own, is_rewritten)
    }
}
