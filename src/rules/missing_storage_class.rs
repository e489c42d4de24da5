use super::{Case, Report, Rule};
use crate::cluster::{Kind, Kinds};
use crate::forecast::Flaw;
use crate::text::{listed, similar_to};

pub const RULE: Rule = Rule {
    name: "missing-storage-class",
    summary: "A claim on a class that does not exist",
    documentation: r#"
**Denies** a claim that names a class when there is no such StorageClass and no volume carries the name, and a claim
that names none when there is no default. It offers near matches.

**Warns** instead when every claim of the template is bound already, since only a scale-out would fail.

**Fix:** correct the name, create the class, or mark one as the default.
"#,
    rests_on: Kinds::of(&[Kind::Node, Kind::Class, Kind::Volume]),
    check,
};

fn check(case: &Case<'_>, report: &mut Report<'_>) {
    for claim in case.claims() {
        let name = claim.sourcing.class_name;
        let message = match claim.sourcing.flaw {
            Some(Flaw::NoClass) => format!("there is no StorageClass {name:?}, and no volume carries that name"),
            Some(Flaw::NoDefault) => "no class is named, and the cluster has no default StorageClass".to_owned(),
            _ => continue,
        };
        let classes = || case.scene.cluster.classes.keys().map(|class| class.as_str());
        let fix = match (listed(similar_to(name, classes()), 2), listed(classes(), 6)) {
            (_, all) if all.is_empty() => "create a StorageClass; the cluster has none".to_owned(),
            (near, all) if near.is_empty() => format!("name one of {all}, or create the class"),
            (near, _) => format!("did you mean {near}? Otherwise create the class"),
        };
        claim.refuse(report, claim.spec.class.field, message, fix);
    }
}
