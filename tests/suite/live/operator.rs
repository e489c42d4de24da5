//! A stand-in for the operators, which are not run: the StatefulSet that each makes for a component.

use serde_json::{Value, json};

use crate::support::objects::*;

pub fn statefulset_of(database: &Value, component: &str) -> Value {
    let (name, spec, own) =
        (database["metadata"]["name"].as_str().unwrap(), &database["spec"], &database["spec"][component]);
    let inherited = |key: &str| if own[key].is_null() { spec[key].clone() } else { own[key].clone() };
    let (product, operator, instance) = if database["kind"] == "TidbCluster" {
        ("tidb-cluster", "tidb-operator", "instance")
    } else {
        ("nebula-graph", "nebula-operator", "cluster")
    };
    let labels: Value = [("name", product), ("managed-by", operator), (instance, name), ("component", component)]
        .into_iter()
        .map(|(key, value)| (format!("app.kubernetes.io/{key}"), value))
        .collect();
    let spread = |entry: &Value| {
        json!({"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {"matchLabels": labels}})
            .merged(entry)
    };
    let pod = json!({
        "affinity": inherited("affinity"),
        "schedulerName": inherited("schedulerName"),
        "topologySpreadConstraints": inherited("topologySpreadConstraints").as_array().into_iter().flatten().map(spread).collect::<Value>(),
    });
    let claims = own["requests"]["storage"].as_str().map(|size| json!([{"metadata": {"name": component}, "spec": claim_spec(own["storageClassName"].as_str().unwrap(), size)}]));
    let owner = json!({"apiVersion": database["apiVersion"], "kind": database["kind"], "name": name, "uid": database["metadata"]["uid"], "controller": true});
    let labels = labels.merged(&json!({"app": "operated"}));
    statefulset(&format!("{name}-{component}"), own["replicas"].as_u64().unwrap() as u32).merged(&json!({
        "metadata": {"ownerReferences": [owner]},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}, "volumeClaimTemplates": claims},
    }))
}
