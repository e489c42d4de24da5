//! Deciding a [`Problem`]: cheap arguments first, then a search of every order, each within a budget.

mod assurance;
mod bound;
mod joint;
mod search;
mod sweep;
mod tally;

pub(super) use bound::Shortfall;

use super::problem::{Problem, Work, merged};
use super::{Cause, Doubt, Obstacle, explain};

/// The first attempt gives up early, so that a hopeless case reaches its bound after one pass over the nodes.
const FIRST_ATTEMPT: i64 = 512;
const PER_REPLICA: i64 = 16;
const FULL_ATTEMPT: i64 = 300_000;
const SEARCH: i64 = 400_000;

pub enum Outcome<'a> {
    Fits,
    Stuck(Vec<Obstacle<'a>>),
    Unsure(Doubt<'a>),
}

pub fn solve<'a>(problem: &Problem<'a>) -> Outcome<'a> {
    let replicas: i64 = problem.batches().map(|batch| batch.count).sum();
    let first_attempt = Work::new(FIRST_ATTEMPT + PER_REPLICA * if replicas > FULL_ATTEMPT { 0 } else { replicas });
    let mut open = sweep::open_parts(problem, &first_attempt);
    let mut obstacles = explain::without_any_node(problem);
    if open == 0 && obstacles.is_empty() {
        return Outcome::Fits;
    }

    let (vacated, batches) = (problem.vacated(), merged(problem.batches()));
    obstacles.extend(joint::volume_shortages(problem, &batches));
    for part in (0..problem.parts.len()).filter(|part| open & 1 << part != 0) {
        let own: Vec<_> = batches.iter().filter(|batch| batch.part == part).collect();
        let member = problem.parts[part].member;
        let is_counted = |known: &Obstacle<'_>| {
            known.member == member && known.pin.is_none() && matches!(known.cause, Cause::Volumes(_))
        };
        // The bound would walk every node, only to repeat the count of volumes.
        if problem.parts[part].pin.is_none()
            && obstacles.iter().any(is_counted)
            && bound::holds_without_volumes(problem, &vacated, &own)
        {
            continue;
        }
        let Some(shortfall) = bound::shortfall(problem, &vacated, &own) else { continue };
        let obstacle = explain::shortfall(problem, &vacated, &shortfall);
        // Of two accounts of one shortage, the plain count is clearer, unless the other names a pin.
        let is_same = |known: &Obstacle<'_>| is_counted(known) && matches!(obstacle.cause, Cause::Volumes(_));
        if obstacle.pin.is_some() {
            obstacles.retain(|known| !is_same(known));
        }
        if !obstacles.iter().any(is_same) {
            obstacles.push(obstacle);
        }
    }
    if !obstacles.is_empty() {
        return Outcome::Stuck(obstacles);
    }

    if first_attempt.is_spent() {
        open = sweep::open_parts(problem, &Work::new(FULL_ATTEMPT));
    }
    if open == 0 {
        return Outcome::Fits;
    }
    if let Some(obstacle) = joint::overbooking(problem, &vacated, &batches) {
        return Outcome::Stuck(vec![obstacle]);
    }
    search::explore(problem, open, &Work::new(SEARCH))
}
