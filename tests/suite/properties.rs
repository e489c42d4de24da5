//! Seeded property tests.

use std::collections::BTreeMap;

use fastrand::Rng;
use plimsoll::forecast::Verdict;
use serde_json::json;

use crate::model::{Model, Placement, outcomes};
use crate::support::objects::*;
use crate::support::seeds;

#[test]
fn the_forecast_agrees_with_brute_force() {
    let mut tally = BTreeMap::new();
    for seed in seeds(1500) {
        let model = Model::random(seed);
        let start = model.random_start(&mut Rng::with_seed(seed));
        let Some(start) = start.map(|start| model.starting_from(start)) else { continue };
        let truth = match outcomes(&model, &start) {
            (true, false) => Verdict::Fits,
            (true, true) => Verdict::AtRisk,
            (false, _) => Verdict::Stuck,
        };
        let verdict = model.forecast(&model.world(&start));
        // The order in which several components restart is the operator's, so failing in one is no proof.
        let may_stay_open = truth == Verdict::Stuck
            && (0..model.groups.len()).any(|group| model.restarts(group))
            && model.groups.len() > 1;
        assert!(
            verdict == truth || (verdict == Verdict::AtRisk && may_stay_open),
            "seed {seed}: {verdict}, but it is {truth}\n{model:?}\n{start:?}"
        );
        *tally.entry((truth, verdict)).or_insert(0) += 1;
    }
    println!("(truth, forecast): {tally:?}");
    assert!(tally.values().sum::<usize>() >= seeds(1500).count() / 2, "most cases were skipped");
}

#[test]
fn a_patch_is_idempotent_and_never_makes_the_forecast_worse() {
    let mut hard_patches = 0;
    for seed in seeds(60) {
        let (model, rng) = (Model::random(seed), &mut Rng::with_seed(seed));
        let world = model.world(&Placement::default());
        let mut component = |class: &str| json!({"replicas": rng.u32(1..5), "storageClassName": class, "requests": {"cpu": rng.u32(0..3), "storage": "10Gi"}});
        let spec = json!({"pd": component("gp3"), "tikv": component(["gp3", "local"][seed as usize % 2]), "tidb": component("gp3")});
        for manifest in [
            model.statefulsets().remove(0).database(),
            tidb("gp3").merged(&json!({"spec": spec})),
            postgres("local"),
            tikv_group("gp3"),
        ] {
            // `create` itself asserts that patching twice changes nothing.
            let patched = world.create(&manifest).object;
            let (before, after) = (world.verdict(&manifest, None), world.verdict(&patched, None));
            let is_hard = patched["metadata"]["annotations"].to_string().contains("hard\\\":true");
            assert!(
                after <= before && (!is_hard || after == Verdict::Fits),
                "seed {seed}: {before} became {after}: {patched}"
            );
            assert_eq!(world.update(&patched, &manifest).object["spec"], patched["spec"], "seed {seed}");
            hard_patches += usize::from(is_hard);
        }
    }
    assert!(hard_patches > 0);
}
