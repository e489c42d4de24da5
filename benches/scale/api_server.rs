//! What admission adds to a dry-run create, beside a ValidatingAdmissionPolicy with the stateless checks.

use serde_json::Value;

use crate::generate::{Varied, bare_database, small_database};
use crate::measure::{percentile, timed};
use crate::support::objects::*;
use crate::support::plane::Plane;
use crate::support::until;
use crate::support::webhook::{Webhook, dry_run};

const CALLS: usize = 1500;
/// Each namespace has one kind of admission, so that all three can take turns on one API server.
const NAMESPACES: [&str; 3] = ["kube-public", "kube-node-lease", "db"];

const POLICY: &str = r#"
matchConstraints:
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-node-lease}}
  resourceRules:
    - {apiGroups: [pingcap.com, ""], apiVersions: ["*"], operations: [CREATE], resources: [tidbclusters, persistentvolumeclaims]}
variables:
  - {name: parts, expression: "['pd', 'tikv', 'tidb'].filter(name, name in object.spec).map(name, object.spec[name])"}
validations:
  - expression: "variables.parts.all(part, part.?affinity.?nodeAffinity.?REQUIRED.?nodeSelectorTerms.orValue([]).all(term, size(term.?matchExpressions.orValue([])) > 0))"
  - expression: "variables.parts.all(part, !string(part.?requests.?storage.orValue('1Gi')).matches('^[0-9]+m?$'))"
  - expression: "!string(object.spec.?resources.?requests.?storage.orValue('1Gi')).matches('^[0-9]+m?$')"
"#;

pub fn run() {
    let (plane, cluster) = (Plane::start(), Varied { nodes: 100, realistic_pods: false });
    plane.add_crds(&["TidbCluster"]);
    cluster.infrastructure().for_each(|object| plane.create(&object));
    let policy = |kind| object("admissionregistration.k8s.io/v1", kind, "stateless");
    plane.create(&policy("ValidatingAdmissionPolicy").spec(POLICY));
    plane
        .create(&policy("ValidatingAdmissionPolicyBinding").spec("{policyName: stateless, validationActions: [Deny]}"));
    let placed =
        |object: &Value, namespace: &str| object.clone().with(&format!("metadata: {{namespace: {namespace}}}"));
    until("the policy", || dry_run(&plane, &placed(&claim("data", "gp3", "5"), NAMESPACES[1])).0 == 422);
    let webhook = Webhook::on(&plane);

    println!("{:<28}{:>10}{:>10}{:>10}{:>16}", "median", "none", "policy", "Plimsoll", "in our handlers");
    for (name, object) in [
        ("claim", claim("data", "gp3", "10Gi")),
        ("TidbCluster", small_database()),
        ("TidbCluster, patched", bare_database()),
    ] {
        let (objects, mut times) = (NAMESPACES.map(|namespace| placed(&object, namespace)), [const { Vec::new() }; 3]);
        let ours = || webhook.metric(&["plimsoll_review_duration_seconds_sum"]);
        let before = ours();
        for index in (0..CALLS).flat_map(|_| 0..3) {
            times[index].push(timed(|| assert_eq!(dry_run(&plane, &objects[index]).0, 201)));
        }
        let [none, policy, plimsoll] = times.map(|times| percentile(times, 50).as_secs_f64() * 1e3);
        let handlers = (ours() - before) * 1e3 / CALLS as f64;
        println!("{name:<28}{none:>7.2} ms{:>+7.2} ms{:>+7.2} ms{handlers:>13.2} ms", policy - none, plimsoll - none);
    }
}
