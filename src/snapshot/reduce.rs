//! Cutting an object down to what Plimsoll reads of it.
//!
//! The readers themselves decide what is kept. So a snapshot gives the verdicts of its cluster, and
//! cannot hold an environment, a command or an annotation that nothing looks at.

use serde_json::Value;

use crate::cluster::Cluster;
use crate::json::Doc;
use crate::manifest::Fault;
use crate::patch::{PATCH, PATCHED};
use crate::request::ADD_ON;
use crate::settings::Settings;
use crate::workload::{self, ALLOW, DATABASE, Subject};

/// Adds an object to `cluster`, and returns its reduced form if it has any bearing on a verdict.
pub fn reduce(mut doc: Doc, cluster: &mut Cluster, settings: &Settings) -> Result<Option<Value>, Fault> {
    doc.record_reads();
    let (kind, object) = (super::index(cluster, &doc)?, doc.root());
    let adapter = workload::adapter_for(object);
    if kind.is_none() && adapter.is_none() {
        return Ok(None);
    }
    object.dig(&["metadata", "namespace"]);
    if let Some(subject) = Subject::read(object, "default", settings) {
        let _ = (subject.has_controller(), subject.is_being_deleted(), subject.label(DATABASE), subject.label(ADD_ON));
        let _ = ([ALLOW, PATCH, PATCHED].map(|key| subject.annotation(key)), object.dig(&["status", "phase"]));
        // An update is compared with these fields whole, also where the component does not use them.
        for sites in subject.groups().iter().filter_map(|group| group.sites.as_ref()) {
            [sites.affinity, sites.spread]
                .iter()
                .flat_map(|site| site.inherited.into_iter().chain([site.own()]))
                .for_each(|field| {
                    field.fingerprint();
                });
        }
    }
    let mut reduced = object.consulted_part();
    adapter.inspect(|adapter| (adapter.redact)(&mut reduced));
    Ok(Some(reduced))
}
