//! One placement that the scheduler could make, for a picture. No verdict rests on it.

use foldhash::HashMap;

use super::Forecast;
use super::problem::{Batch, Work};
use super::state::{Gate, State};
use crate::cluster::{Domains, NodeId};

const CHECKS: i64 = 20_000_000;

#[derive(Clone, Copy)]
pub struct Spot {
    pub member: usize,
    pub node: NodeId,
    /// The pod is there now, and stays.
    pub is_running: bool,
}

impl Forecast<'_> {
    /// Spreads each group over zones and nodes as far as its constraints allow, as scoring tends to.
    pub fn sketch(&self, zones: &Domains) -> Vec<Spot> {
        let problem = &self.problem;
        let mut pen = Pen {
            forecast: self,
            zones,
            state: problem.start.clone(),
            spots: Vec::new(),
            crowd: HashMap::default(),
            work: Work::new(CHECKS),
        };
        for (index, member) in self.members.iter().enumerate() {
            let staying = member.census.known.iter().filter(|replica| !member.moves(replica));
            staying
                .filter_map(|replica| replica.node)
                .for_each(|node| pen.mark(Spot { member: index, node, is_running: true }));
        }
        let mut left: Vec<i64> = problem.fresh.iter().map(|batch| batch.count).collect();
        let mut progressed = true;
        while std::mem::take(&mut progressed) {
            for (batch, left) in problem.fresh.iter().zip(&mut left) {
                while *left > 0 && pen.place(batch, None) {
                    (*left, progressed) = (*left - 1, true);
                }
            }
        }
        for batch in &problem.rolling {
            let Some(leaver) = &batch.replaces else { continue };
            pen.state.shift(problem, leaver, -1);
            pen.place(batch, Some(leaver.node));
        }
        pen.spots
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Crowd {
    InZone(usize, Option<usize>),
    OnNode(usize, NodeId),
    AllOnNode(NodeId),
}

struct Pen<'p> {
    forecast: &'p Forecast<'p>,
    zones: &'p Domains,
    state: State,
    spots: Vec<Spot>,
    crowd: HashMap<Crowd, u32>,
    work: Work,
}

impl Pen<'_> {
    fn crowds(&self, member: usize, node: NodeId) -> [Crowd; 3] {
        [Crowd::InZone(member, self.zones.of(node)), Crowd::OnNode(member, node), Crowd::AllOnNode(node)]
    }

    fn mark(&mut self, spot: Spot) {
        for crowd in self.crowds(spot.member, spot.node) {
            *self.crowd.entry(crowd).or_default() += 1;
        }
        self.spots.push(spot);
    }

    fn place(&mut self, batch: &Batch, former: Option<NodeId>) -> bool {
        let problem = &self.forecast.problem;
        let (member, gate) = (problem.parts[batch.part].member, Gate::new(problem, &self.state, batch));
        // Drawing a pod is dearer than checking a node, and bounds the picture's size.
        let open = batch.allowed.ones().filter(|&node| self.work.spend(1) && gate.slots(node).0 > 0);
        let crowding = |&node: &NodeId| {
            (Some(node) != former, self.crowds(member, node).map(|crowd| self.crowd.get(&crowd).copied()))
        };
        let Some(node) = open.min_by_key(crowding).filter(|_| self.work.spend(1000)) else { return false };
        if problem.stock.take(&batch.wants, node, &mut self.state.taken).is_err() {
            return false;
        }
        self.state.place(problem, batch, node, 1);
        self.mark(Spot { member, node, is_running: false });
        true
    }
}
