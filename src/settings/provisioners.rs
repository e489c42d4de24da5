//! What is known of storage provisioners: a built-in table that the settings extend.

use foldhash::HashMap;

use super::{choice, only_keys};
use crate::api::{Name, Quantity};
use crate::cluster::{Class, Cluster, Version};
use crate::json::Json;

pub(super) const BUILT_IN: &str = include_str!("provisioners.yaml");

/// From where a volume can be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Node,
    Zone,
    Region,
    /// From everywhere, but the driver places it near the pod's node if it is told of one.
    Placed,
    Everywhere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteMany {
    Never,
    Block,
    Always,
}

struct Exception {
    parameter: Name,
    contains: Name,
    reach: Option<Reach>,
}

/// `None` is "not known".
#[derive(Default)]
pub struct Provisioner {
    pub csi: bool,
    reach: Option<Reach>,
    exceptions: Vec<Exception>,
    pub write_many: Option<WriteMany>,
    /// Makes no volume until a node has been chosen.
    pub needs_node: bool,
    pub minimum: Option<i64>,
    served_by: Option<(Name, Version)>,
}

impl Provisioner {
    fn read(entry: Json<'_>) -> Self {
        const KEYS: &str = "one of the keys name, csi, reach, except, writeMany, needsNode, minimum, servedBy, since";
        only_keys(entry, KEYS);
        let reach = |field| {
            let reaches = [Reach::Node, Reach::Zone, Reach::Region, Reach::Placed, Reach::Everywhere];
            choice(field, "one of node, zone, region, placed, everywhere", reaches)
        };
        let exception = |exception| {
            only_keys(exception, "one of the keys parameter, contains, reach");
            let [parameter, contains] =
                ["parameter", "contains"].map(|key| exception.get(key).text().to_lowercase().into());
            Exception { parameter, contains, reach: reach(exception.get("reach")) }
        };
        let since = entry.get("since");
        let since = since.text().parse().ok().or_else(|| since.reject("a version in quotes, such as \"1.23\""));
        let modes = [WriteMany::Never, WriteMany::Block, WriteMany::Always];
        Self {
            csi: entry.get("csi").is_true(),
            reach: reach(entry.get("reach")),
            exceptions: entry.get("except").items().map(exception).collect(),
            write_many: choice(entry.get("writeMany"), "one of never, block, always", modes),
            needs_node: entry.get("needsNode").is_true(),
            minimum: Quantity::read(entry.get("minimum")).map(Quantity::units),
            served_by: entry.get("servedBy").filled().map(|driver| (driver.into(), since.unwrap_or(Version(0)))),
        }
    }

    pub fn reach(&self, class: &Class) -> Option<Reach> {
        let applies = |exception: &&Exception| {
            let value = class.parameters.get(&exception.parameter);
            value.is_some_and(|value| value.to_lowercase().contains(exception.contains.as_str()))
        };
        self.exceptions.iter().find(applies).map_or(self.reach, |exception| exception.reach)
    }
}

#[derive(Default)]
pub struct Provisioners {
    exact: HashMap<Name, Provisioner>,
    by_suffix: Vec<(Name, Provisioner)>,
    unknown: Provisioner,
    /// The class parameters that an exception looks at.
    pub parameters: Vec<Name>,
}

impl Provisioners {
    /// An entry replaces an earlier one of the same name.
    pub(super) fn extend(&mut self, list: Json<'_>) {
        for entry in list.items() {
            let provisioner = Provisioner::read(entry);
            self.parameters.extend(provisioner.exceptions.iter().map(|exception| exception.parameter.clone()));
            match entry.get("name").filled().map(|name| (name, name.strip_prefix('*'))) {
                Some((_, Some(suffix))) => self.by_suffix.insert(0, (suffix.into(), provisioner)),
                Some((name, None)) => drop(self.exact.insert(name.into(), provisioner)),
                None => drop(entry.reject::<()>("a provisioner with a name")),
            }
        }
    }

    pub fn get(&self, name: &str) -> &Provisioner {
        let by_suffix = || self.by_suffix.iter().find(|(suffix, _)| name.ends_with(suffix.as_str()));
        self.exact.get(name).or_else(|| by_suffix().map(|(_, known)| known)).unwrap_or(&self.unknown)
    }

    /// The CSI driver that does a class's work, if it is known to be one.
    pub fn driver<'a>(&'a self, class: &'a Class, cluster: &Cluster) -> Option<&'a str> {
        let (name, known) = (class.provisioner.as_str(), self.get(&class.provisioner));
        match &known.served_by {
            Some((driver, since)) => cluster.is_at_least(since.0).then_some(driver),
            None => {
                let is_seen =
                    || cluster.drivers.contains_key(name) || cluster.nodes.drivers().by_name.contains_key(name);
                (known.csi || is_seen()).then_some(name)
            }
        }
    }
}
