//! Both hooks in-process, in the API server's order.

use plimsoll::admission::{Decision, Hook, Review};
use plimsoll::forecast::{Scene, Verdict};
use plimsoll::json::Doc;
use plimsoll::request::Request;
use plimsoll::rules::Case;
use plimsoll::settings::Settings;
use plimsoll::snapshot::Snapshot;
use plimsoll::workload::Subject;
use serde_json::{Value, json};

use crate::support::objects::*;

pub struct World {
    pub objects: Vec<Value>,
    pub settings: String,
    pub user: &'static str,
    pub version: Option<&'static str>,
}

pub fn doc(value: &Value) -> Doc {
    Doc::from_value(value).unwrap()
}

impl World {
    pub fn new(objects: Vec<Value>) -> Self {
        Self { objects, settings: String::new(), user: "dba", version: None }
    }

    /// A node for each letter of `zones`, the EBS class `gp3`, and a live default scheduler.
    pub fn cloud(zones: &str) -> Self {
        let drivers = (0..zones.len()).map(|index| csi_node(&format!("n{index}"), "ebs.csi.aws.com"));
        Self::new(nodes(zones)).and(drivers).and([class("gp3", "ebs.csi.aws.com"), lease("kube-scheduler", "12:00")])
    }

    /// With volumes of these sizes on each node, in the class `local`.
    pub fn local(zones: &str, sizes: &[&str]) -> Self {
        let on = |node| {
            sizes.iter().enumerate().map(move |(index, size)| {
                volume(&format!("pv-{node}-{index}"), "local", size, (HOST, &format!("n{node}")))
            })
        };
        Self::new(nodes(zones)).and((0..zones.len()).flat_map(on)).and([local_class()])
    }

    /// Kubernetes 1.10, with a waiting class of this name on an in-tree provisioner.
    pub fn before_1_12(name: &str) -> Self {
        Self { version: Some("1.10"), ..Self::new(nodes("abc")).and([class(name, "kubernetes.io/gce-pd")]) }
    }

    /// Later objects replace earlier ones of the same name.
    pub fn and(mut self, more: impl IntoIterator<Item = Value>) -> Self {
        self.objects.extend(more);
        self
    }

    #[track_caller]
    pub fn edit(mut self, kind: &str, name: &str, changes: &str) -> Self {
        let found = self
            .objects
            .iter_mut()
            .rfind(|object| object["kind"] == kind && object["metadata"]["name"] == name)
            .unwrap();
        *found = found.take().with(changes);
        self
    }

    pub fn settings(self, text: &str) -> Self {
        Self { settings: text.into(), ..self }
    }

    /// Pods of a StatefulSet on these nodes, each with a bound 10Gi `gp3` claim if `template` is not empty.
    pub fn running(mut self, set: &str, template: &str, labels: Value, nodes: &[usize]) -> Self {
        for (ordinal, node) in nodes.iter().enumerate() {
            let (name, zone) = (
                format!("{set}-{ordinal}"),
                self.objects[*node]["metadata"]["labels"][ZONE].as_str().unwrap().to_owned(),
            );
            self.objects.push(pod(&name, &format!("n{node}"), labels.clone()));
            self.objects.extend(
                bound(&format!("{template}-{name}"), "gp3", "10Gi", (ZONE, &zone))
                    .into_iter()
                    .filter(|_| !template.is_empty()),
            );
        }
        self
    }

    pub fn running_tidb(self, component: &str, nodes: &[usize]) -> Self {
        let labels = json!({
            "app.kubernetes.io/name": "tidb-cluster",
            "app.kubernetes.io/managed-by": "tidb-operator",
            "app.kubernetes.io/instance": "demo",
            "app.kubernetes.io/component": component,
        });
        self.running(&format!("demo-{component}"), if component == "tikv" { component } else { "" }, labels, nodes)
    }

    pub fn load(&self) -> (Snapshot, Settings) {
        let settings = Settings::parse(&self.settings).unwrap();
        let mut snapshot = Snapshot::new(&settings);
        self.objects.iter().for_each(|object| snapshot.add(doc(object)).unwrap());
        snapshot.cluster.version = self.version.map(|version| version.parse().unwrap());
        (snapshot, settings)
    }

    /// The forecast of the object as it is, without patches.
    pub fn verdict(&self, object: &Value, old: Option<&Value>) -> Verdict {
        let ((snapshot, settings), object, old) = (self.load(), doc(object), old.map(doc));
        let read = |doc| Subject::read(Doc::root(doc), "db", &settings).unwrap();
        let (subject, old) = (read(&object), old.as_ref().map(read));
        Case::of(Scene::new(&snapshot.cluster, &settings), Request::new(&subject, old.as_ref()))
            .forecast
            .unwrap()
            .verdict()
    }

    pub fn create(&self, object: &Value) -> Admission {
        self.admit(object, None)
    }

    pub fn update(&self, old: &Value, object: &Value) -> Admission {
        self.admit(object, Some(old))
    }

    fn admit(&self, object: &Value, old: Option<&Value>) -> Admission {
        let (snapshot, settings) = self.load();
        let decide = |hook, object: &Value| -> Decision {
            let review = doc(&review(object, old).merged(&json!({"request": {"userInfo": {"username": self.user}}})));
            Review::read(&review).unwrap().decide(Scene::new(&snapshot.cluster, &settings), hook, None)
        };
        let (mutation, mut patched) = (decide(Hook::Mutate, object).answer, object.clone());
        mutation.patch.inspect(|patch| json_patch::patch(&mut patched, patch).unwrap());
        assert_eq!(decide(Hook::Mutate, &patched).answer.patch, None, "patching twice changes {patched}");
        let decision = decide(Hook::Validate, &patched);
        let warnings = [mutation.warnings, decision.answer.warnings].concat();
        assert!(
            warnings.iter().all(|warning| warning.chars().count() <= 256 && !warning.contains(char::is_control)),
            "{warnings:?}"
        );
        Admission {
            is_patched: patched != *object,
            object: patched,
            denial: decision.answer.denial,
            warnings,
            waived: decision.answer.audit.get("waived").cloned(),
        }
    }
}

#[derive(Debug)]
pub struct Admission {
    pub object: Value,
    pub is_patched: bool,
    pub denial: Option<String>,
    pub warnings: Vec<String>,
    pub waived: Option<String>,
}

impl Admission {
    /// Denied by this rule and no other, with these words.
    #[track_caller]
    pub fn denied(self, rule: &str, words: &[&str]) -> Self {
        let denial = self.denial.as_deref().unwrap_or_else(|| panic!("admitted: {:#?}", self.warnings));
        let rules: Vec<_> = denial.lines().filter_map(|line| line.strip_prefix('[')?.split(']').next()).collect();
        assert!(
            !rules.is_empty()
                && rules.iter().all(|found| *found == rule)
                && words.iter().all(|word| denial.contains(word)),
            "{denial}"
        );
        self
    }

    #[track_caller]
    pub fn admitted(self) -> Self {
        assert!(self.denial.is_none(), "{}", self.denial.unwrap_or_default());
        self
    }

    #[track_caller]
    pub fn warned(self, rule: &str, words: &[&str]) -> Self {
        let said = self
            .warnings
            .iter()
            .filter(|warning| warning.starts_with(&format!("[{rule}]")))
            .cloned()
            .collect::<Vec<_>>()
            .join(" ");
        assert!(
            !said.is_empty() && words.iter().all(|word| said.contains(word)),
            "{:#?} {:?}",
            self.warnings,
            self.denial
        );
        self.admitted()
    }

    #[track_caller]
    pub fn without(self, rule: &str) -> Self {
        assert!(plimsoll::rules::named(rule).is_some(), "there is no rule {rule}");
        assert!(self.warnings.iter().all(|warning| !warning.starts_with(&format!("[{rule}]"))), "{:#?}", self.warnings);
        self.admitted()
    }

    /// Admitted with no word but those on patches.
    #[track_caller]
    pub fn clean(self) -> Self {
        assert!(self.warnings.iter().all(|warning| warning.starts_with("[patch")), "{:#?}", self.warnings);
        self.admitted()
    }

    #[track_caller]
    pub fn unpatched(self) -> Self {
        assert!(!self.is_patched, "{}", self.object);
        self
    }
}

pub fn unpatched(object: Value) -> Value {
    object.annotated("plimsoll.dev/patch", "false")
}

pub const EMPTY_TERM: &str = "{nodeAffinity: {REQUIRED: {nodeSelectorTerms: [{matchExpressions: []}]}}}";
pub const APART: &str =
    "affinity: {podAntiAffinity: {REQUIRED: [{topologyKey: HOST, labelSelector: {matchLabels: {app: kv}}}]}}";

pub fn spread(when: &str, more: &str) -> String {
    format!(
        "topologySpreadConstraints: [{{maxSkew: 1, topologyKey: ZONE, whenUnsatisfiable: {when}, labelSelector: {{matchLabels: {{app: kv}}}}, {more}}}]"
    )
}

/// A database StatefulSet that declines patches.
pub fn kv(replicas: u32) -> Value {
    unpatched(statefulset("kv", replicas).database())
}

pub fn asking(resources: &str) -> String {
    format!("containers: [{{name: main, image: example/db, resources: {{{resources}}}}}]")
}

pub fn autoscaler() -> Value {
    namespaced("v1", "ConfigMap", "cluster-autoscaler-status")
}

/// What a component or pod spec asks for, as "apart/zones".
pub fn strength(own: &Value) -> String {
    let anti =
        if own["affinity"]["podAntiAffinity"].is_null() { "additionalPodAntiAffinity" } else { "podAntiAffinity" };
    let has = |list: &Value, key: &str| list.to_string().contains(&format!("\"topologyKey\":\"{key}\""));
    let (required, preferred) =
        (&own["affinity"][anti][plimsoll::api::REQUIRED], &own["affinity"][anti][plimsoll::api::PREFERRED]);
    let level = |hard: &Value, key| {
        if has(hard, key) {
            "hard"
        } else if has(preferred, key) {
            "soft"
        } else {
            "none"
        }
    };
    format!("{}/{}", level(required, HOST), level(&own["topologySpreadConstraints"], ZONE))
}

/// `ScheduleAnyway` over zones, for the pods with a label.
pub fn soft_spread(label: &str) -> String {
    spread("ScheduleAnyway", "").replace("app: kv", label)
}
