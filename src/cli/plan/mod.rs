//! `plimsoll plan`.

mod model;
mod picture;

use std::path::PathBuf;

use serde::Serialize;

use super::args::{Common, Listing, Live};
use super::input::Input;
use super::preview::Arrivals;
use super::state::State;
use super::{Failure, Status, output};
use crate::api::{Name, ZONE};
use crate::cluster::NodeSet;
use crate::forecast::{Scene, Verdict};
use crate::settings::Settings;
use crate::text::{listed, similar_to};
use model::Database;

#[derive(Serialize)]
struct Plan<'a> {
    /// The worst of the databases'.
    verdict: Verdict,
    without: &'a [String],
    databases: Vec<Database>,
}

pub fn run(
    common: &Common,
    settings: &Settings,
    paths: &[PathBuf],
    live: Live,
    without: &[String],
    listing: Listing,
) -> Result<Status, Failure> {
    let input = Input::read(paths, settings);
    let mut state = State::for_input(common, live, settings, &input)?;
    if state.snapshot.cluster.nodes.is_empty() {
        if common.cluster.is_empty() {
            return Err(Failure("a plan needs the cluster's nodes: use --live or --cluster".into()));
        }
        output::note("the cluster has no Node objects, so nothing can be placed");
    }
    let only = common.namespace.as_deref();
    // Patches are chosen on the cluster as it is; only then is a part of it taken away.
    let (mutated, lost) = {
        let written = arrivals(&input, paths.is_empty(), only, &state, settings);
        (written.mutated(Scene::new(&state.snapshot.cluster, settings)), lost_nodes(&state, &written, without)?)
    };
    state.snapshot.cluster.lose(&lost);
    let scene = Scene::new(&state.snapshot.cluster, settings);
    let patched = arrivals(&input, paths.is_empty(), only, &state, settings)
        .replaced_by(mutated.iter().map(|mutated| mutated.doc.as_ref()));

    // The last object of a database is forecast together with all the others.
    let mut is_last = vec![true; patched.indexes().len()];
    patched.indexes().flat_map(|index| patched.companions(index)).for_each(|&companion| is_last[companion] = false);
    let databases: Vec<_> = patched
        .indexes()
        .filter(|&index| is_last[index])
        .map(|index| Database::new(scene, &patched, &mutated, index, &lost))
        .collect();
    let Some(verdict) =
        databases.iter().map(|database| database.verdict).max().or(paths.is_empty().then_some(Verdict::Fits))
    else {
        return if input.broken.is_empty() {
            Err(Failure("the input holds no database and no StatefulSet".into()))
        } else {
            Ok(Status::BadInput)
        };
    };
    match listing {
        Listing::Json => output::print_json(&Plan { verdict, without, databases })?,
        Listing::Text => output::print_styled(&picture::draw(&databases, without))?,
    }
    Ok(Status::of(verdict == Verdict::Stuck, !input.broken.is_empty()))
}

fn arrivals<'a>(
    input: &'a Input,
    from_cluster: bool,
    only: Option<&str>,
    state: &'a State,
    settings: &'a Settings,
) -> Arrivals<'a> {
    let stored = from_cluster.then(|| state.snapshot.audited(only, settings)).into_iter().flatten();
    let subjects = input.subjects(&state.home, settings).chain(stored);
    Arrivals::new(subjects.filter(|subject| subject.workload().is_some()), state, settings)
}

fn lost_nodes(state: &State, arrivals: &Arrivals<'_>, names: &[String]) -> Result<NodeSet, Failure> {
    let nodes = &state.snapshot.cluster.nodes;
    let mut lost = nodes.none();
    if names.is_empty() {
        return Ok(lost);
    }
    let zone_key = |index| arrivals.with_request(index, |request| Name::from(request.subject.zone_key()));
    let mut keys: Vec<_> = arrivals.indexes().map(zone_key).chain([ZONE.into()]).collect();
    keys.dedup();
    let kinds: Vec<_> =
        std::iter::once(nodes.by_name().clone()).chain(keys.into_iter().map(|key| nodes.domains(&key))).collect();
    for name in names {
        let Some((domains, domain)) = kinds.iter().find_map(|domains| Some((domains, domains.named(name)?))) else {
            let near = listed(
                similar_to(name, kinds.iter().flat_map(|domains| &domains.values).map(|value| value.as_str()))
                    .into_iter()
                    .take(3),
                3,
            );
            return Err(Failure(format!(
                "--without {name}: there is no such node or zone{}{near}",
                if near.is_empty() { "" } else { "; similar: " }
            )));
        };
        domains.add_to(&mut lost, domain);
    }
    Ok(lost)
}
