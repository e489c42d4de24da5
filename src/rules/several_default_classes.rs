use std::cmp::Reverse;

use super::{Case, Report, Rule};
use crate::cluster::{Class, Kind, Kinds};
use crate::text::listed;

pub const RULE: Rule = Rule {
    name: "several-default-classes",
    summary: "More than one default StorageClass",
    documentation: r#"
**Warns** when a class is marked as the default while another one is, and when a claim that names no class meets several
defaults. It names them all and the one that wins, which is the newest. Before Kubernetes 1.26 such a claim is refused.

Two defaults are a normal step in switching from one to the other, so this never denies.

**Fix:** remove the annotation `storageclass.kubernetes.io/is-default-class` from all but one.
"#,
    rests_on: Kinds::of(&[Kind::Class]),
    check,
};

fn check(case: &Case<'_>, report: &mut Report<'_>) {
    let own = case.class().filter(|class| class.is_default);
    let unnamed = || case.claims().find(|claim| claim.spec.class.is_none() && claim.unbound > 0);
    let field = own.map(|_| case.field(&["metadata", "annotations", Class::DEFAULT_ANNOTATION]));
    let Some(field) = field.or_else(|| Some(unnamed()?.spec.class.field)) else { return };
    let cluster = case.scene.cluster;
    let others =
        cluster.classes.values().filter(|class| class.is_default && own.is_none_or(|own| own.name != class.name));
    let mut defaults: Vec<&Class> = own.into_iter().chain(others).collect();
    let created =
        |class: &Class| class.created.or_else(|| cluster.classes.get(&class.name)?.created).unwrap_or(i64::MAX);
    defaults.sort_by_key(|class| Reverse(created(class)));
    if let [winner, _, ..] = defaults.as_slice() {
        let outcome =
            if cluster.is_at_least(26) { format!("gets the newest, {}", winner.name) } else { "is refused".to_owned() };
        let message = format!(
            "{} are all default classes; a claim that names none {outcome}",
            listed(defaults.iter().map(|class| &class.name), 8)
        );
        report.warn(field, message, "keep the default annotation on one of them");
    }
}
