//! Seeded random clusters and databases, small enough to try every order of placement.

mod brute;
mod render;

use fastrand::Rng;

use brute::random_placement;
pub use brute::{Placement, outcomes};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Key {
    Host,
    Zone,
    Rack,
}

/// Whose pods a constraint selects.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Group(usize),
    AllGroups,
    Web,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub zone: Option<usize>,
    pub rack: usize,
    pub pool: usize,
    pub cpu: u32,
    pub gpu: u32,
    pub tainted: bool,
    pub attach_limit: usize,
    pub volumes: Vec<u32>,
}

/// A pod of someone else.
#[derive(Clone, Debug)]
pub struct Web {
    pub node: usize,
    pub cpu: u32,
    pub has_port: bool,
    pub repels: Option<(Key, Target)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Spread {
    pub key: Key,
    pub target: Target,
    pub skew: usize,
    pub min_domains: usize,
    pub honors_taints: bool,
    pub ignores_selector: bool,
    /// `matchLabelKeys: [controller-revision-hash]`.
    pub by_revision: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    pub cpu: u32,
    pub gpu: u32,
    pub pool: Option<usize>,
    pub tolerates: bool,
    pub has_port: bool,
    pub apart: Vec<(Key, Target)>,
    pub together: Option<(Key, Target)>,
    pub spreads: Vec<Spread>,
}

#[derive(Clone, Debug)]
pub struct Group {
    pub replicas: usize,
    pub template: Template,
    /// Sizes of claims on prepared local volumes.
    pub local: Vec<u32>,
    /// It also has a claim on a zonal disk that is made on demand.
    pub zonal: bool,
}

#[derive(Clone, Debug)]
pub struct Model {
    pub nodes: Vec<Node>,
    pub web: Vec<Web>,
    pub groups: Vec<Group>,
    /// The groups as they ran before this change, if they did.
    pub before: Option<Vec<Group>>,
    /// The earlier pods were deleted, and only their claims are left.
    pub only_claims_remain: bool,
}

fn one_in(rng: &mut Rng, chances: u32) -> bool {
    rng.u32(..chances) == 0
}

fn key(rng: &mut Rng) -> Key {
    [Key::Host, Key::Host, Key::Zone, Key::Zone, Key::Rack][rng.usize(..5)]
}

fn template(rng: &mut Rng, own: usize, groups: usize) -> Template {
    let target = |rng: &mut Rng| match rng.u32(..10) {
        0 => Target::AllGroups,
        1 => Target::Web,
        2 => Target::Group(rng.usize(..groups)),
        _ => Target::Group(own),
    };
    let mut spreads: Vec<Spread> = Vec::new();
    for _ in 0..[0, 0, 1, 1, 2][rng.usize(..5)] {
        let (key, target) = (key(rng), target(rng));
        let by_revision = target == Target::Group(own) && one_in(rng, 3);
        let (skew, min_domains) = (1 + usize::from(one_in(rng, 4)), if one_in(rng, 8) { 3 } else { 1 });
        if spreads.iter().all(|spread| spread.key != key) {
            spreads.push(Spread {
                key,
                target,
                skew,
                min_domains,
                honors_taints: one_in(rng, 3),
                ignores_selector: one_in(rng, 8),
                by_revision,
            });
        }
    }
    Template {
        cpu: rng.u32(1..=3),
        gpu: one_in(rng, 8).into(),
        pool: one_in(rng, 6).then(|| rng.usize(..2)),
        tolerates: one_in(rng, 3),
        has_port: one_in(rng, 8),
        apart: (0..[0, 0, 0, 1, 1, 2][rng.usize(..6)])
            .map(|_| (if one_in(rng, 2) { Key::Host } else { key(rng) }, target(rng)))
            .collect(),
        together: one_in(rng, 12).then(|| (key(rng), target(rng))),
        spreads,
    }
}

impl Model {
    /// Where the pods run before the update, if this is one. `None` if they found no place.
    pub fn random_start(&self, rng: &mut Rng) -> Option<Placement> {
        self.earlier().map_or(Some(Placement::default()), |earlier| random_placement(&earlier, rng))
    }

    pub fn random(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let (count, zones, groups) = (rng.usize(3..=6), rng.usize(1..=3), rng.usize(1..=3));
        let node = |rng: &mut Rng| Node {
            zone: (!one_in(rng, 25)).then(|| rng.usize(..zones)),
            rack: rng.usize(..4),
            pool: rng.usize(..2),
            cpu: [4, 4, 6, 12][rng.usize(..4)],
            gpu: rng.u32(..3),
            tainted: one_in(rng, 10),
            attach_limit: [1, 2, 25, 25][rng.usize(..4)],
            volumes: (0..rng.usize(..5)).map(|_| 10 * rng.u32(1..=4)).collect(),
        };
        let nodes: Vec<Node> = (0..count).map(|_| node(rng)).collect();
        let web = |rng: &mut Rng| Web {
            node: rng.usize(..count),
            cpu: rng.u32(..2),
            has_port: one_in(rng, 6),
            repels: one_in(rng, 8).then(|| (key(rng), Target::Group(rng.usize(..groups)))),
        };
        let web = (0..rng.usize(..4)).map(|_| web(rng)).collect();
        let group = |rng: &mut Rng, own| Group {
            replicas: rng.usize(1..=[5, 3, 2][groups - 1]),
            template: template(rng, own, groups),
            local: (0..[0, 0, 0, 1, 1, 2][rng.usize(..6)]).map(|_| 10 * rng.u32(1..=3)).collect(),
            zonal: one_in(rng, 4),
        };
        let mut model = Self {
            nodes,
            web,
            groups: (0..groups).map(|own| group(rng, own)).collect(),
            before: None,
            only_claims_remain: false,
        };
        if one_in(rng, 2) {
            model.change(rng);
        }
        model
    }

    /// Makes the groups the earlier ones, and edits them.
    fn change(&mut self, rng: &mut Rng) {
        self.before = Some(self.groups.clone());
        self.only_claims_remain = one_in(rng, 5);
        let count = self.groups.len();
        for (own, group) in self.groups.iter_mut().enumerate() {
            match rng.u32(..5) {
                0 => group.template = template(rng, own, count),
                1 | 2 => group.template.cpu += 1,
                _ => {}
            }
            group.replicas += usize::from(one_in(rng, 3));
        }
    }

    /// The earlier groups, as a model of their own.
    pub fn earlier(&self) -> Option<Self> {
        Some(Self { groups: self.before.clone()?, before: None, ..self.clone() })
    }

    pub fn restarts(&self, group: usize) -> bool {
        !self.only_claims_remain
            && self.before.as_ref().is_some_and(|before| before[group].template != self.groups[group].template)
    }

    fn domain(&self, node: usize, key: Key) -> Option<usize> {
        match key {
            Key::Host => Some(node),
            Key::Zone => self.nodes[node].zone,
            Key::Rack => Some(self.nodes[node].rack),
        }
    }
}
