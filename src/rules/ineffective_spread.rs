use super::{Case, Report, Rule};
use crate::api::{Labels, PodTerm};
use crate::cluster::Kinds;

pub const RULE: Rule = Rule {
    name: "ineffective-spread",
    summary: "A spread or anti-affinity whose selector misses its own pods",
    documentation: r#"
**Warns** of a spread constraint that does not select the pods it is written for, and so spreads nothing. In a
TidbCluster this happens when the object has an `app.kubernetes.io/instance` label other than its name, as under Helm.

It warns of an anti-affinity term when no term of the pod selects its own kind, and this one selects no other component
and no running pod either. A term that keeps a pod away from something else is left alone.

**Fix:** make the selector match the pod's labels.
"#,
    rests_on: Kinds::NONE,
    check,
};

fn check(case: &Case<'_>, report: &mut Report<'_>) {
    let (cluster, namespace) = (case.scene.cluster, case.subject.namespace);
    for (_, member) in case.members().filter(|(_, member)| member.group.wanted() > 1) {
        let (name, pod, labels) = (&member.group.name, &member.group.pod, &*member.labels);
        for spread in pod.spreads.iter().filter(|spread| !spread.term.selects(labels)) {
            let (why, fix) = mismatch(&spread.term, labels);
            report.warn(spread.field, format!("this spread does not count the {name} pods: {why}"), fix).of(member);
        }
        let terms = || pod.apart.iter().chain(&pod.rather_apart);
        if terms().any(|term| term.selects(labels)) {
            continue;
        }
        let selects_something = |term: &PodTerm| {
            let scope = (term.namespaces.is_empty() && term.namespace_selector.is_none()).then_some(namespace);
            case.demands.iter().any(|other| term.selects(&other.group.labels))
                || term
                    .selector
                    .as_ref()
                    .is_some_and(|selector| !cluster.pods.table.matching(scope, selector).is_empty())
        };
        for term in terms().filter(|term| !selects_something(term)) {
            let (why, fix) = mismatch(term, labels);
            report
                .warn(term.field, format!("this anti-affinity does not keep the {name} pods apart: {why}"), fix)
                .of(member);
        }
    }
}

fn mismatch(term: &PodTerm, labels: &Labels) -> (String, String) {
    let requirements = term.selector.iter().flat_map(|selector| &selector.0);
    let Some(unmet) = requirements.into_iter().find(|requirement| !requirement.accepts(labels.get(&requirement.key)))
    else {
        return ("it has no labelSelector".into(), "add one that matches the pods".into());
    };
    match labels.get(&unmet.key) {
        Some(value) => (
            format!("it selects {unmet}, and they have {value}"),
            format!("set {}: {value} in its matchLabels", unmet.key),
        ),
        None => (format!("it selects {unmet}, and they lack that label"), "select labels that the pods have".into()),
    }
}
