//! What decides where a pod that does not exist yet may run.

use super::{
    Containers, DEFAULT_SCHEDULER, Name, NodeSelector, PREFERRED, PodTerm, REQUIRED, Requirement, Selector, Sourced,
    Spread, Toleration,
};
use crate::json::Json;

#[derive(Clone, PartialEq)]
pub struct PodSpec<'d> {
    /// Where the pod is described.
    pub origin: Sourced<'d, ()>,
    /// Sorted by key; each entry remembers its map, since operators merge several.
    pub node_selector: Vec<Sourced<'d, Requirement>>,
    pub node_affinity: Option<Sourced<'d, NodeSelector>>,
    pub node_name: Option<Sourced<'d, Name>>,
    pub tolerations: Sourced<'d, Vec<Toleration>>,
    pub together: Vec<Sourced<'d, PodTerm>>,
    pub apart: Vec<Sourced<'d, PodTerm>>,
    pub rather_apart: Vec<Sourced<'d, PodTerm>>,
    /// A fingerprint of the other preferences. They stop no pod, but an edit of them restarts it.
    pub preferences: u64,
    pub spreads: Vec<Sourced<'d, Spread>>,
    pub containers: Sourced<'d, Containers>,
    pub scheduler: Sourced<'d, Name>,
    pub priority_class: Sourced<'d, Name>,
    /// Existing claims that all replicas mount.
    pub shared_claims: Vec<Sourced<'d, Name>>,
    /// Features that bear on placement and are not forecast.
    pub unmodelled: Vec<Sourced<'d, &'static str>>,
}

impl<'d> PodSpec<'d> {
    /// A pod without constraints. Messages about them point into `owner`.
    pub fn new(owner: Json<'d>) -> Self {
        Self {
            origin: Sourced::new((), owner),
            node_selector: Vec::new(),
            node_affinity: None,
            node_name: None,
            tolerations: Sourced::new(Vec::new(), owner),
            together: Vec::new(),
            apart: Vec::new(),
            rather_apart: Vec::new(),
            preferences: 0,
            spreads: Vec::new(),
            containers: Sourced::new(Containers::default(), owner),
            scheduler: Sourced::new(DEFAULT_SCHEDULER.into(), owner),
            priority_class: Sourced::new(Name::default(), owner),
            shared_claims: Vec::new(),
            unmodelled: Vec::new(),
        }
    }

    /// Reads a native pod spec.
    pub fn read(spec: Json<'d>) -> Self {
        let mut pod = Self::new(spec);
        let node_name = spec.get("nodeName");
        pod.node_name = node_name.filled().map(|name| Sourced::new(name.into(), node_name));
        pod.containers = Sourced::new(Containers::read(spec), spec.get("containers"));
        pod.add_node_selector(spec.get("nodeSelector"));
        pod.set_affinity(spec.get("affinity"));
        pod.set_tolerations(spec.get("tolerations"));
        pod.set_spreads(spec.get("topologySpreadConstraints"));
        pod.set_scheduler(spec.get("schedulerName"));
        pod.set_priority_class(spec.get("priorityClassName"));
        pod.add_shared_claims(spec.get("volumes"));
        for (key, what) in [
            ("runtimeClassName", "a RuntimeClass"),
            ("schedulingGates", "scheduling gates"),
            ("resourceClaims", "dynamic resource claims"),
        ] {
            if spec.get(key).fingerprint() != 0 {
                pod.unmodelled.push(Sourced::new(what, spec.get(key)));
            }
        }
        pod
    }

    /// Later maps win, key by key.
    pub fn add_node_selector(&mut self, map: Json<'d>) {
        for entry in map.entries() {
            let requirement = Sourced::new(Requirement::equal(entry.key(), entry.text()), map);
            match self.node_selector.binary_search_by(|known| known.key.cmp(&requirement.key)) {
                Ok(index) => self.node_selector[index] = requirement,
                Err(index) => self.node_selector.insert(index, requirement),
            }
        }
    }

    pub fn set_affinity(&mut self, affinity: Json<'d>) {
        self.add_affinities(affinity.get("nodeAffinity"), affinity.get("podAffinity"), affinity.get("podAntiAffinity"));
    }

    pub fn add_affinities(&mut self, nodes: Json<'d>, together: Json<'d>, apart: Json<'d>) {
        let term = |term: Json<'d>| Sourced::new(PodTerm::read(term), term);
        let required = nodes.get(REQUIRED);
        self.node_affinity = NodeSelector::read(required).map(|selector| Sourced::new(selector, nodes));
        self.together.extend(together.get(REQUIRED).items().map(term));
        self.apart.extend(apart.get(REQUIRED).items().map(term));
        self.rather_apart.extend(apart.get(PREFERRED).items().map(|weighted| term(weighted.get("podAffinityTerm"))));
        let preferences = [nodes, together, apart].map(|kind| kind.get(PREFERRED).fingerprint());
        self.preferences = preferences.into_iter().fold(0, |all, one| all.rotate_left(1) ^ one);
    }

    pub fn set_tolerations(&mut self, list: Json<'d>) {
        self.tolerations = Sourced::new(list.items().map(Toleration::read).collect(), list);
    }

    pub fn set_spreads(&mut self, list: Json<'d>) {
        self.spreads = list.items().map(|entry| Sourced::new(Spread::read(entry), entry)).collect();
    }

    pub fn set_scheduler(&mut self, name: Json<'d>) {
        self.scheduler = Sourced::new(name.filled().unwrap_or(DEFAULT_SCHEDULER).into(), name);
    }

    pub fn set_priority_class(&mut self, name: Json<'d>) {
        self.priority_class = Sourced::new(name.text().into(), name);
    }

    pub fn add_shared_claims(&mut self, volumes: Json<'d>) {
        for volume in volumes.items() {
            let name = volume.dig(&["persistentVolumeClaim", "claimName"]);
            self.shared_claims.extend(name.filled().map(|value| Sourced::new(value.into(), name)));
        }
    }

    pub fn plain_node_selector(&self) -> Selector {
        Selector(self.node_selector.iter().map(|requirement| requirement.value.clone()).collect())
    }
}
