//! From groups and a cluster to a [`Problem`]. Each filter runs once here, not once for every pod.

use foldhash::HashMap;

use super::census::Replica;
use super::filters::node_affinity::selected_nodes;
use super::filters::resources::Room;
use super::filters::taints::Tolerated;
use super::filters::{Context, domain_cap, narrow, pins, pod_affinity, ports, spread, volumes};
use super::problem::{Batch, Blocker, Leaver, Outlook, Part, Problem, merged};
use super::state::State;
use super::stock::Stock;
use super::{Cause, Doubt, Member, Obstacle, Scene};
use crate::api::Name;
use crate::cluster::{RowId, Volume};

/// A limit keeps the parts that it counts in one word.
pub const MOST_PARTS: usize = u64::BITS as usize;
/// Beyond any real object. Work grows with the square of these.
const MOST_CONSTRAINTS: usize = 64;

pub fn problem<'a>(scene: Scene<'a>, namespace: &'a str, members: &[Member<'a>], outlook: Outlook) -> Problem<'a> {
    let mut doubts = Vec::new();
    let members = match members.iter().position(|member| size(member) > MOST_CONSTRAINTS) {
        None if members.iter().map(|member| member.group.pins.len() + 1).sum::<usize>() <= MOST_PARTS => members,
        oversized => {
            let index = oversized.unwrap_or(0);
            let why = "it has more components, claims or constraints than are forecast";
            doubts.push(Doubt::new(index, members[index].group.replicas.field, why, ""));
            &[]
        }
    };
    let drivers = members.iter().flat_map(|member| {
        let bound =
            member.unsettled().flat_map(|replica| &replica.held).filter_map(|held| held.volume?.driver.as_deref());
        member.sourcing.iter().filter_map(|sourcing| sourcing.driver).chain(bound)
    });
    let mut builder = Builder {
        scene,
        namespace,
        members,
        outlook,
        leavers: HashMap::default(),
        problem: Problem {
            cluster: scene.cluster,
            parts: Vec::with_capacity(members.len()),
            fresh: Vec::with_capacity(members.len()),
            rolling: Vec::new(),
            limits: Vec::new(),
            room: Room::new(scene, outlook.evict_below, members.iter().map(|member| &member.requests), drivers),
            stock: Stock::new(scene, members, &mut doubts),
            start: State::default(),
            hopeless: Vec::new(),
            stranded: Vec::new(),
            doubts,
        },
    };
    if !scene.cluster.nodes.is_empty() {
        (0..members.len()).for_each(|member| builder.add_member(member));
        builder.add_limits();
    }
    builder.problem
}

fn size(member: &Member<'_>) -> usize {
    let pod = &member.group.pod;
    let lists = [pod.apart.len(), pod.together.len(), pod.spreads.len(), pod.containers.host_ports.len()];
    lists.into_iter().chain([member.group.claims.len(), member.requests.iter().count()]).max().unwrap_or(0)
}

struct Builder<'a, 'm> {
    scene: Scene<'a>,
    namespace: &'a str,
    members: &'m [Member<'a>],
    outlook: Outlook,
    /// Our running pods that go: at once, or when the restart of this index comes.
    leavers: HashMap<RowId, Option<usize>>,
    problem: Problem<'a>,
}

impl<'a> Builder<'a, '_> {
    fn add_member(&mut self, index: usize) {
        let member = &self.members[index];
        for replica in &member.census.leaving {
            if let (Some((id, pod)), Some(node)) = (replica.pod, replica.node) {
                self.leavers.insert(id, None);
                self.problem.start.load(node, &self.problem.room.load_of(pod), -1);
            }
        }
        if member.to_place() == 0 {
            return;
        }
        let (pins, fresh) = pins::assign(self.scene.cluster, member);
        let mut parts = Vec::with_capacity(1);
        let mut part_for = |builder: &mut Self, pin: Option<usize>| match parts.iter().find(|(known, _)| *known == pin)
        {
            Some(&(_, part)) => part,
            None => {
                parts.push((pin, builder.problem.parts.len()));
                builder.add_part(index, pin)
            }
        };
        let first = self.problem.fresh.len();
        // A StatefulSet restarts its pods from the highest ordinal down.
        for (replica, pin) in member.census.known.iter().zip(pins).rev() {
            if replica.node.is_none() || member.moves(replica) {
                let part = part_for(self, pin);
                self.add_batch(part, Some(replica), 1);
            }
        }
        for (pin, count) in fresh {
            let part = part_for(self, pin);
            self.add_batch(part, None, count.into());
        }
        if self.problem.fresh.len() > first + 1 {
            let batches = merged(self.problem.fresh[first..].iter());
            self.problem.fresh.splice(first.., batches);
        }
    }

    fn add_part(&mut self, index: usize, pin: Option<usize>) -> usize {
        let (cluster, member) = (self.scene.cluster, &self.members[index]);
        let (group, nodes) = (member.group, &cluster.nodes);
        let selected = selected_nodes(nodes, &group.pod, pin.map(|pin| &group.pins[pin].value));
        let mut tolerated = Tolerated::new(cluster, &group.pod);
        if self.outlook.nodes_recover {
            tolerated.usable.union_with(&tolerated.resting);
            tolerated.untainted.union_with(&tolerated.resting);
        }
        let (mut allowed, mut excluded) = (nodes.all().clone(), Vec::new());
        narrow(&mut allowed, &mut excluded, Blocker::Selector, &selected);
        narrow(&mut allowed, &mut excluded, Blocker::Taint, &tolerated.usable);
        let spreads = group.pod.spreads.iter().enumerate().filter(|(_, spread)| spread.hard);
        let keys = spreads.map(|(index, spread)| (Some(index), &spread.term.key));
        for (source, key) in keys
            .chain(domain_cap::in_force(member).map(|cap| (None, &cap.key)))
            .filter(|_| group.pod.node_name.is_none())
        {
            narrow(&mut allowed, &mut excluded, Blocker::MissingKey(source), &nodes.domains(key).labelled);
        }
        let has_resting_nodes = !tolerated.resting.is_disjoint(&selected);
        let mut part = Part {
            member: index,
            group,
            pin,
            selected,
            tolerated: tolerated.untainted,
            allowed,
            excluded,
            has_resting_nodes,
            limits: Vec::new(),
        };
        volumes::confine_to_shared(self.scene, self.namespace, &mut part, &mut self.problem.doubts);
        volumes::doubts(self.scene, member, &part, &mut self.problem.doubts);
        self.problem.parts.push(part);
        self.problem.parts.len() - 1
    }

    fn add_batch(&mut self, index: usize, replica: Option<&Replica<'a>>, count: i64) {
        let problem = &mut self.problem;
        let (part, member) = (&problem.parts[index], &self.members[problem.parts[index].member]);
        let drivers = member.sourcing.iter().enumerate().filter_map(|(template, sourcing)| {
            replica.and_then(|replica| replica.held[template].volume?.driver.as_deref()).or(sourcing.driver)
        });
        let need = problem.room.need(&member.requests, drivers);
        let (allowed, excluded) = (part.allowed.clone(), part.excluded.clone());
        let mut batch = Batch { part: index, count, allowed, excluded, need, wants: Vec::new(), replaces: None };
        let stranded = volumes::confine(self.scene, (part.member, member), replica, &mut batch, &problem.stock);
        for (total, need) in problem.room.demand.iter_mut().zip(&batch.need) {
            *total = total.saturating_add(need.saturating_mul(count));
        }
        let running = replica.and_then(|replica| replica.pod.zip(replica.node));
        if batch.allowed.is_clear() {
            // It never runs again, so it gives the others the most room by being gone from the start.
            if let Some(((id, pod), node)) = running {
                self.leavers.insert(id, None);
                problem.start.load(node, &problem.room.load_of(pod), -1);
            }
            match stranded {
                Some(claim) => self.add_stranded(index, claim),
                None => self.add_hopeless(batch),
            }
        } else if let Some(((id, pod), node)) = running {
            batch.replaces = Some(Leaver { node, load: problem.room.load_of(pod), counted_by: Vec::new() });
            self.leavers.insert(id, Some(problem.rolling.len()));
            problem.rolling.push(batch);
        } else {
            problem.fresh.push(batch);
        }
    }

    fn add_stranded(&mut self, part: usize, claim: (usize, Name, &'a Volume)) {
        let member = self.problem.parts[part].member;
        match self.problem.stranded.last_mut() {
            Some(Obstacle { member: last, missing, cause: Cause::Stranded(claims), .. }) if *last == member => {
                claims.insert(0, claim);
                *missing += 1;
            }
            _ => self.problem.stranded.push(Obstacle::new(member, None, 1, Cause::Stranded(vec![claim]))),
        }
    }

    fn add_hopeless(&mut self, mut batch: Batch) {
        batch.allowed.clone_from(self.scene.cluster.nodes.all());
        self.problem.hopeless.push(batch);
    }

    fn add_limits(&mut self) {
        let (cluster, problem) = (self.scene.cluster, &mut self.problem);
        let namespace_labels = cluster.namespace_labels(self.namespace);
        let context = Context {
            scene: self.scene,
            namespace: self.namespace,
            namespace_labels: &namespace_labels,
            members: self.members,
            parts: &problem.parts,
            outlook: self.outlook,
        };
        let mut limits = Vec::with_capacity(2 * problem.parts.len());
        for (index, part) in problem.parts.iter().enumerate().filter(|(_, part)| !part.allowed.is_clear()) {
            limits.extend(ports::limit(context, index));
            // The kubelet checks ports, but nothing else about other pods.
            if part.group.pod.node_name.is_none() {
                limits.extend(pod_affinity::apart(context, index));
                limits.extend(pod_affinity::together(context, index));
                limits.extend(spread::limits(context, index));
                limits.extend(domain_cap::limit(context, index));
            }
        }
        for (index, limit) in limits.iter_mut().enumerate() {
            problem.parts[limit.part].limits.push(index);
            problem.start.add_limit(limit.domains.values.len());
            limit.pending = problem.batches().filter(|batch| limit.counts(batch.part)).map(|batch| batch.count).sum();
            for id in std::mem::take(&mut limit.pods) {
                let domain = cluster.pods.table.row(id).and_then(|pod| limit.domain(pod.node()?));
                let (Some(domain), leaver @ (None | Some(Some(_)))) = (domain, self.leavers.get(&id)) else { continue };
                problem.start.bump(index, domain, 1);
                if let Some(leaver) =
                    leaver.copied().flatten().and_then(|batch| problem.rolling[batch].replaces.as_mut())
                {
                    leaver.counted_by.push(index);
                    limit.loses_pods = true;
                }
            }
        }
        problem.limits = limits;
    }
}
