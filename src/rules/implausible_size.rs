use super::{Case, Report, Rule};
use crate::api::Bytes;
use crate::cluster::Kinds;

pub const RULE: Rule = Rule {
    name: "implausible-size",
    summary: "A size that lacks its unit, or is below the provider's minimum",
    documentation: r#"
**Denies** a storage size under 1Mi that has no unit or the unit `m`: `5` is five bytes, and `500m` is half of one.

**Warns** of a size below the provider's minimum, which is refused or rounded up, and of a claim without a size.

**Fix:** write the unit, as in `5Gi` or `500Mi`.
"#,
    rests_on: Kinds::NONE,
    check,
};

fn check(case: &Case<'_>, report: &mut Report<'_>) {
    for claim in case.claims() {
        let (size, written) = (&claim.spec.size, claim.spec.size.field.scalar().trim());
        let is_bare = written.ends_with(|c: char| c.is_ascii_digit());
        let provisioner =
            claim.sourcing.class.filter(|_| claim.sourcing.provisions).map(|class| class.provisioner.as_str());
        let minimum = provisioner.and_then(|name| case.scene.settings.provisioners.get(name).minimum);
        let finding = if written.is_empty() {
            report.warn(
                size.field,
                "no storage size is given, and a claim cannot be made without one",
                "set it, as in 10Gi",
            )
        } else if size.value < 1 << 20 && (is_bare || written.ends_with('m')) {
            let (meaning, meant) = match written.strip_suffix('m') {
                Some(number) => (format!("{number} thousandths of a byte"), format!("{number}Mi")),
                None => (format!("{written} bytes"), format!("{written}Gi")),
            };
            report
                .deny(
                    size.field,
                    format!("{written} means {meaning}"),
                    format!("write the unit: did you mean {meant}?"),
                )
                .intrinsic()
        } else if let Some((provisioner, minimum)) =
            provisioner.zip(minimum).filter(|(_, minimum)| size.value < *minimum && claim.unbound > 0)
        {
            let message = format!(
                "{written} is below the usual minimum of {} for {provisioner}, and is refused or rounded up",
                Bytes(minimum)
            );
            report.warn(size.field, message, format!("ask for at least {}", Bytes(minimum)))
        } else {
            continue;
        };
        claim.attribute(finding);
    }
}
