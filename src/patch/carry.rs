//! Keeping earlier patches through an update.
//!
//! Depending on how it was applied, the incoming object may or may not still hold them. So they are
//! first taken out, which leaves what the user means, and then put back.

use serde_json::Value;

use super::choose::has_spoken;
use super::record::{Constraint, PatchKind, Record};
use super::write::{self, Field, is_hollow};
use super::{Mutation, Note};
use crate::api::{DEFAULT_SCHEDULER, PodSpec};
use crate::json::{Doc, Json};
use crate::workload::{Group, Sites, Subject};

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
    for group in &workload.groups {
        let Some(old_group) = old_workload.group(&group.name) else { continue };
        let (Some(sites), Some(old_sites)) = (&group.sites, &old_group.sites) else { continue };
        // A group has at most one constraint of each kind, whatever an edited annotation claims.
        let find =
            |kind| earlier.iter().find(|constraint| constraint.component == group.name && constraint.patch == kind);
        let constraints: Vec<_> = [PatchKind::Affinity, PatchKind::Zones].into_iter().filter_map(find).collect();
        let spell =
            |constraint: &Constraint| spellings(constraint, subject.name, (group, sites), (old_group, old_sites));
        let ours = constraints.into_iter().map(|constraint| (constraint, spell(constraint))).collect();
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

struct Update<'u> {
    subject: &'u Subject<'u>,
    group: &'u Group<'u>,
    sites: &'u Sites<'u>,
    old_sites: &'u Sites<'u>,
    ours: Vec<(&'u Constraint, Vec<Value>)>,
}

impl Update<'_> {
    fn apply(&self, mutation: &mut Mutation<'_>) -> Vec<Constraint> {
        let patched = Field::BOTH.into_iter().filter(|&field| self.in_field(field).next().is_some());
        let fields: Vec<_> = patched.map(|field| (field, self.users_value(field))).collect();
        let is_ours = |term: Json<'_>| self.ours.iter().any(|(_, spellings)| spellings.contains(&term.to_value()));
        let is_spoken_for = |key: &str| {
            let mut unset = fields.iter().filter(|(field, (own, _))| field.is_unset(own));
            has_spoken(self.group, key, is_ours) || unset.any(|(field, _)| self.inherits_word_on(*field, key))
        };
        let mut kept = Vec::new();
        for (field, (own, is_rewritten)) in &fields {
            let site = field.site(self.sites);
            let (path, mut constraints) = (site.path(self.subject.object), Vec::new());
            for (constraint, _) in self.in_field(*field) {
                let reason = match constraint.patch.is_wanted(self.subject) {
                    true if !is_rewritten && !is_spoken_for(&constraint.key) => {
                        constraints.push((*constraint).clone());
                        continue;
                    }
                    true => "the manifest now has a value of its own",
                    false => "the patch is declined",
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

    fn in_field(&self, field: Field) -> impl Iterator<Item = &(&Constraint, Vec<Value>)> {
        self.ours.iter().filter(move |(constraint, _)| Field::of(constraint) == field)
    }

    fn without_ours(&self, field: Field, sites: &Sites<'_>) -> (Value, bool) {
        let mut value = field.site(sites).own().to_value();
        let removed = self
            .in_field(field)
            .filter(|(constraint, spellings)| write::remove(&mut value, constraint, sites, spellings))
            .count();
        (value, removed > 0)
    }

    /// What the user means the field to hold, and whether that replaces what our patch extended.
    fn users_value(&self, field: Field) -> (Value, bool) {
        let ((mut own, held_ours), (before, _)) =
            (self.without_ours(field, self.sites), self.without_ours(field, self.old_sites));
        let was_carried = self.in_field(field).any(|(constraint, _)| constraint.carried);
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
