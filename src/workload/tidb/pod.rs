//! The pod of a TidbCluster component, with what it inherits from the cluster.

use super::app_labels;
use crate::api::{Container, Containers, HostPort, PodSpec, PodTerm, Selector, Sourced, Spread, Stage};
use crate::json::Json;
use crate::workload::{APP_COMPONENT, APP_INSTANCE};

pub fn read<'d>(spec: Json<'d>, own: Json<'d>, name: &str, component: &str) -> PodSpec<'d> {
    let if_set = |key| own.get(key).or(spec.get(key));
    let if_filled = |key| own.get(key).or_if_empty(spec.get(key));
    let mut pod = PodSpec::new(own);
    pod.add_node_selector(spec.get("nodeSelector"));
    pod.add_node_selector(own.get("nodeSelector"));
    pod.set_affinity(if_set("affinity"));
    pod.set_tolerations(if_filled("tolerations"));
    pod.set_scheduler(if_set("schedulerName"));
    pod.set_priority_class(if_set("priorityClassName"));
    pod.add_shared_claims(own.get("additionalVolumes"));
    pod.containers = Sourced::new(containers(own, component, if_set("hostNetwork").is_true()), own.get("requests"));
    for entry in if_filled("topologySpreadConstraints").items() {
        let label = |key, default| entry.dig(&["matchLabels", key]).str().unwrap_or(default);
        let selector = Selector::of(&app_labels(label(APP_INSTANCE, name), label(APP_COMPONENT, component)));
        let spread = Spread {
            max_skew: entry.get("maxSkew").count().unwrap_or(1).max(1),
            min_domains: entry.get("minDomains").count().unwrap_or(1),
            honors_affinity: entry.get("nodeAffinityPolicy").text() != "Ignore",
            ..Spread::hard(PodTerm::new(entry.get("topologyKey").text(), selector))
        };
        pod.spreads.push(Sourced::new(spread, entry));
    }
    pod
}

fn containers(own: Json<'_>, component: &str, host_network: bool) -> Containers {
    let main = Container { implicit: component == "discovery", ..Container::new(component, Stage::Main, own) };
    let mut all = Containers { list: vec![main], ..Containers::default() };
    let mut tail = |name, resources| {
        all.list.push(Container { implicit: true, ..Container::new(name, Stage::Main, own.get(resources)) })
    };
    match component {
        "tidb" if own.get("separateSlowLog").bool().unwrap_or(true) => tail("slowlog", "slowLogTailer"),
        "tiflash" => ["serverlog", "errorlog", "clusterlog"].into_iter().for_each(|log| tail(log, "logTailer")),
        "tikv" => {
            let logs = [("separateRocksDBLog", "rocksdblog"), ("separateRaftLog", "raftlog")].into_iter();
            logs.filter(|(switch, _)| own.get(switch).is_true()).for_each(|(_, log)| tail(log, "logTailer"));
        }
        _ => {}
    }
    all.merge(own.get("initContainers"), own.get("additionalContainers"), host_network);
    if host_network {
        all.host_ports.extend(ports(component).iter().map(|&port| HostPort::tcp(port)));
    }
    all
}

/// The container ports, which become host ports on the host's network.
pub fn ports(component: &str) -> &'static [u32] {
    match component {
        "pd" => &[2379, 2380],
        "tso" | "scheduling" => &[2379],
        "tikv" => &[20160],
        "tidb" => &[4000, 10080],
        "tiflash" => &[9000, 8123, 3930, 20170],
        "pump" => &[8250],
        "ticdc" => &[8301],
        "tiproxy" => &[6000, 3080],
        "discovery" => &[10261, 10262],
        _ => &[],
    }
}
