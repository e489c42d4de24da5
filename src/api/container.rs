//! What a pod's containers take from a node.

use super::{Name, Resource, Resources};
use crate::json::Json;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Init,
    /// An init container with `restartPolicy: Always`.
    Sidecar,
    Main,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostPort {
    pub port: u32,
    pub protocol: Name,
    /// Empty for every address.
    pub address: Name,
}

impl HostPort {
    pub fn tcp(port: u32) -> Self {
        Self { port, protocol: "TCP".into(), address: Name::default() }
    }

    fn read(port: Json<'_>, host_network: bool) -> Option<Self> {
        let own = port.get("hostPort").count().filter(|&number| number > 0);
        Some(Self {
            port: own.or_else(|| host_network.then(|| port.get("containerPort").count()).flatten())?,
            protocol: port.get("protocol").filled().unwrap_or("TCP").into(),
            address: port.get("hostIP").filled().filter(|&address| address != "0.0.0.0").unwrap_or("").into(),
        })
    }

    pub fn clashes_with(&self, other: &Self) -> bool {
        (self.port, &self.protocol) == (other.port, &other.protocol)
            && (self.address.is_empty() || other.address.is_empty() || self.address == other.address)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Container {
    pub name: Name,
    pub stage: Stage,
    pub requests: Resources,
    pub limits: Resources,
    /// A helper that the operator adds unasked, and that other versions of it may not.
    pub implicit: bool,
}

impl Container {
    /// From a map with `requests` and `limits`. Operators keep the claim's size in the same map.
    pub fn new(name: &str, stage: Stage, resources: Json<'_>) -> Self {
        let read = |key| Resources::from_entries(resources.get(key).entries().filter(|entry| entry.key() != "storage"));
        Self { name: name.into(), stage, requests: read("requests"), limits: read("limits"), implicit: false }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Containers {
    pub list: Vec<Container>,
    pub host_ports: Vec<HostPort>,
    /// `spec.resources`, which stands in for the containers' sum.
    pub pod_level: Option<Container>,
    pub overhead: Resources,
}

impl Containers {
    pub fn read(spec: Json<'_>) -> Self {
        let pod_level = spec.get("resources");
        let mut containers = Self {
            pod_level: (!pod_level.is_empty()).then(|| Container::new("", Stage::Main, pod_level)),
            overhead: Resources::read(spec.get("overhead")),
            ..Self::default()
        };
        containers.merge(spec.get("initContainers"), spec.get("containers"), spec.get("hostNetwork").is_true());
        containers
    }

    /// Adds native containers. One that has the name of an earlier one amends it.
    pub fn merge(&mut self, init: Json<'_>, main: Json<'_>, host_network: bool) {
        let init = init.items().map(|container| match container.get("restartPolicy").text() {
            "Always" => (container, Stage::Sidecar),
            _ => (container, Stage::Init),
        });
        let earlier = self.list.len();
        for (container, stage) in init.chain(main.items().map(|container| (container, Stage::Main))) {
            let read = Container::new(container.get("name").text(), stage, container.get("resources"));
            match self.list[..earlier].iter_mut().find(|known| known.name == read.name) {
                Some(known) => {
                    known.requests.combine(&read.requests, |_, amended| amended);
                    known.limits.combine(&read.limits, |_, amended| amended);
                }
                None => self.list.push(read),
            }
            if stage != Stage::Init {
                let ports = container.get("ports").items();
                self.host_ports.extend(ports.filter_map(|port| HostPort::read(port, host_network)));
            }
        }
    }

    /// Applies the API server's defaults, in its order: own limits, then those of a LimitRange.
    pub fn defaulted(&self, default_requests: &Resources, default_limits: &Resources) -> Self {
        let mut all = self.clone();
        for container in &mut all.list {
            container.requests.fill_from(&container.limits);
            container.requests.fill_from(default_requests);
            container.limits.fill_from(default_limits);
        }
        all
    }

    /// What the scheduler sets aside for a pod of [`defaulted`](Self::defaulted) containers.
    pub fn requests(&self) -> Resources {
        let mut total = self.total(|container| &container.requests);
        if let Some(pod) = &self.pod_level {
            total.fill_from(&pod.limits);
        }
        total.add(&self.overhead);
        *total.entry(&Resource::Pods) = 1;
        total
    }

    pub fn limits(&self) -> Resources {
        self.total(|container| &container.limits)
    }

    fn total(&self, amounts: impl Fn(&Container) -> &Resources) -> Resources {
        let (mut running, mut peak) = (Resources::default(), Resources::default());
        // An init container runs beside the sidecars that were started before it.
        for container in self.list.iter().filter(|container| container.stage != Stage::Main) {
            let mut now = running.clone();
            now.add(amounts(container));
            peak.combine(&now, i64::max);
            if container.stage == Stage::Sidecar {
                running = now;
            }
        }
        for container in self.list.iter().filter(|container| container.stage == Stage::Main) {
            running.add(amounts(container));
        }
        running.combine(&peak, i64::max);
        if let Some(pod) = &self.pod_level {
            running.combine(amounts(pod), |_, whole_pod| whole_pod);
        }
        running
    }
}
