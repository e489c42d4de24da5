//! Where a new claim's volume would come from.

use std::sync::Arc;

use super::Scene;
use crate::api::{AccessModes, ClaimSpec, ZONE};
use crate::cluster::{Class, NodeSet, Supply, reach};
use crate::settings::{Provisioner, Reach, WriteMany};

/// Why a claim gets no volume, on any node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    NoClass,
    NoDefault,
    NoDriver,
    /// The class binds at once, and its provisioner needs a node first.
    NeedsNode,
    /// The class waits for a pod, on a Kubernetes that provisions nothing for such claims.
    TooEarly,
    WriteMany,
    Selector,
}

pub struct Sourcing<'a> {
    /// After the default has been filled in.
    pub class_name: &'a str,
    pub class: Option<&'a Class>,
    pub driver: Option<&'a str>,
    pub supply: Arc<Supply>,
    /// A volume is made when no prepared one suits.
    pub provisions: bool,
    pub flaw: Option<Flaw>,
}

impl<'a> Sourcing<'a> {
    pub fn new(scene: Scene<'a>, claim: &'a ClaimSpec<'a>) -> Self {
        let cluster = scene.cluster;
        let class = claim.class.as_ref().map_or_else(|| cluster.default_class(), |name| cluster.classes.get(name));
        let class_name = claim.class.as_deref().or(class.map(|class| class.name.as_str())).unwrap_or_default();
        let supply = cluster.volumes.supply(class_name, &cluster.nodes);
        let driver = class.and_then(|class| scene.settings.provisioners.driver(class, cluster));
        let flaw = match class {
            Some(class) if class.provisions() => provisioning_flaw(scene, class, driver, claim),
            Some(_) => None,
            // For hand-made volumes a class is only a tag, and need not exist.
            None if cluster.nodes.is_empty() || cluster.volumes.any_of_class(class_name) => None,
            None if claim.class.is_none() => Some(Flaw::NoDefault),
            None => (!class_name.is_empty()).then_some(Flaw::NoClass),
        };
        let provisions = flaw.is_none() && class.is_some_and(Class::provisions);
        let is_served = || claim.volume_name.is_some() || supply.free_volumes().any(|volume| volume.suits(claim));
        Self { class_name, class, driver, provisions, flaw: flaw.filter(|_| !is_served()), supply }
    }

    /// The claim is bound when its pod is scheduled, and not before.
    pub fn waits(&self) -> bool {
        self.class.is_some_and(|class| class.waits)
    }

    /// The nodes for which a volume can be made, if that is not all of them.
    pub(super) fn provisioned_on(&self, scene: Scene<'_>, claim: &ClaimSpec<'_>) -> Option<NodeSet> {
        let (class, nodes) = (self.class?, &scene.cluster.nodes);
        let is_bound_to_place =
            class.waits || matches!(known(scene, class).reach(class), Some(Reach::Zone | Reach::Node));
        let mut allowed =
            class.allowed.as_ref().filter(|_| is_bound_to_place).map(|allowed| nodes.selected_by(allowed));
        if self.reports_capacity(scene) {
            let mut served = nodes.none();
            let pools = self.supply.pools.iter().filter(|pool| pool.largest >= *claim.size);
            served.extend(pools.flat_map(|pool| pool.nodes.iter().copied()));
            allowed.inspect(|allowed| served.intersect_with(allowed));
            allowed = Some(served);
        }
        allowed
    }

    pub(super) fn reports_capacity(&self, scene: Scene<'_>) -> bool {
        self.class.is_some_and(|class| class.waits && scene.cluster.drivers.get(&class.provisioner) == Some(&true))
    }

    /// How many of `nodes` lack a driver that others run.
    pub fn nodes_without_driver(&self, scene: Scene<'_>, nodes: &NodeSet) -> usize {
        let spread = self.driver.and_then(|driver| scene.cluster.nodes.drivers().by_name.get(driver));
        spread.map_or(0, |spread| nodes.difference_count(&spread.nodes))
    }

    /// For a class that binds at once: among how many zones or nodes its provisioner picks, if several.
    pub fn blind_choice(scene: Scene<'_>, class: &Class) -> Option<(usize, &'static str)> {
        let nodes = &scene.cluster.nodes;
        let possible = || reach(nodes, class.allowed.as_ref());
        let choice = match known(scene, class).reach(class).filter(|_| !class.waits)? {
            Reach::Zone => (nodes.domains(ZONE).touching(&possible()).len(), "zone"),
            Reach::Node => (possible().count_ones(..), "node"),
            _ => return None,
        };
        (choice.0 > 1).then_some(choice)
    }

    /// Whether a class's provisioner would make nothing because it is never told of a node.
    pub fn needs_node(scene: Scene<'_>, class: &Class) -> bool {
        // Volumes of the class show that it has been set up to work all the same.
        !class.waits && known(scene, class).needs_node && !scene.cluster.volumes.any_of_class(&class.name)
    }

    /// Before 1.12, an in-tree provisioner made no volume for a claim that waits for its pod.
    pub fn is_too_early(scene: Scene<'_>, class: &Class) -> bool {
        class.waits
            && class.provisions()
            && class.provisioner.starts_with("kubernetes.io/")
            && !scene.cluster.is_at_least(12)
    }

    /// Whether it is certain that no node runs a driver.
    pub fn is_driver_absent(scene: Scene<'_>, driver: &str) -> bool {
        let drivers = scene.cluster.nodes.drivers();
        drivers.csi_nodes > 0 && !drivers.by_name.contains_key(driver)
    }
}

fn known<'a>(scene: Scene<'a>, class: &Class) -> &'a Provisioner {
    scene.settings.provisioners.get(&class.provisioner)
}

fn provisioning_flaw(scene: Scene<'_>, class: &Class, driver: Option<&str>, claim: &ClaimSpec<'_>) -> Option<Flaw> {
    let facts = scene.settings.provisioners.get(driver.unwrap_or(&class.provisioner));
    let cannot_share =
        facts.write_many == Some(WriteMany::Never) || (facts.write_many == Some(WriteMany::Block) && !claim.block);
    if claim.modes.covers(AccessModes::WRITE_MANY) && cannot_share {
        Some(Flaw::WriteMany)
    } else if driver.is_some() && claim.selector.is_some() {
        Some(Flaw::Selector)
    } else if driver.is_some_and(|driver| Sourcing::is_driver_absent(scene, driver)) {
        Some(Flaw::NoDriver)
    } else if Sourcing::is_too_early(scene, class) {
        Some(Flaw::TooEarly)
    } else {
        Sourcing::needs_node(scene, class).then_some(Flaw::NeedsNode)
    }
}
