//! Findings and patches as kubectl prints them.

use std::fmt::Write;

use super::answer::{Answer, WARNING_LENGTH};
use crate::forecast::Scene;
use crate::patch::{Note, PATCH};
use crate::policy::{self, Judgement};
use crate::rules::{self, Finding, Severity};
use crate::text::{counted, printable, shortened};
use crate::workload::{ALLOW, Subject};

const MOST_DENIALS: usize = 20;
const LINE_LENGTH: usize = 1000;

/// `[rule] field: message`.
pub fn sentence(finding: &Finding) -> String {
    let mut text = String::with_capacity(WARNING_LENGTH);
    let _ = write!(text, "[{}] {}: {}", finding.rule.name, finding.field, finding.message);
    text
}

pub fn sentence_and_fix(finding: &Finding) -> String {
    let mut text = sentence(finding);
    if !finding.fix.is_empty() {
        text.extend([". Fix: ", &finding.fix]);
    }
    text
}

pub fn note_patches(notes: &[Note], are_new: bool, answer: &mut Answer) {
    for note in notes {
        answer.warn(&format!("[patch:{}] {}: {}", note.kind.name(), note.field, note.message));
    }
    if are_new && !notes.is_empty() {
        answer.warn(&format!("[patch] To decline these, set the annotation {PATCH}: \"false\""));
    }
}

pub fn report(scene: Scene<'_>, subject: &Subject<'_>, judgement: &Judgement, answer: &mut Answer) {
    for finding in judgement.findings.iter().filter(|finding| finding.severity == Severity::Warn) {
        answer.warn(&sentence_and_fix(finding));
    }
    for unknown in policy::waivers(subject).filter(|name| rules::named(name).is_none()).take(3) {
        answer.warn(&format!("The annotation {ALLOW} names {unknown:?}, which is no rule"));
    }
    if !judgement.waived.is_empty() {
        answer.audit.insert("waived", judgement.waived.join(","));
    }
    if judgement.denials().next().is_some() {
        answer.denial = Some(denial(scene, subject, judgement));
    }
}

fn denial(scene: Scene<'_>, subject: &Subject<'_>, judgement: &Judgement) -> String {
    let line = |text: &str| shortened(&printable(text), LINE_LENGTH).into_owned();
    let mut text = line(&format!("{subject} has {}", counted(judgement.denials().count(), "fault")));
    for finding in judgement.denials().take(MOST_DENIALS) {
        let _ = write!(text, "\n\n{}", line(&sentence(finding)));
        if !finding.fix.is_empty() {
            let _ = write!(text, "\n  Fix: {}", line(&finding.fix));
        }
    }
    if scene.settings.allows_waivers(subject.namespace) {
        let is_needed = |name: &&str| {
            judgement.denials().any(|finding| finding.rule.name == *name)
                || policy::waivers(subject).any(|own| own == *name)
        };
        let names: Vec<_> = rules::ALL.iter().map(|rule| rule.name).filter(is_needed).collect();
        let _ = write!(text, "\n\nTo apply it anyway, set the annotation {ALLOW}: \"{}\"", names.join(","));
    }
    // Flux deletes and recreates an object on either phrase, and a user's own text could hold one.
    text.replace("immutable", "im-mutable")
}
