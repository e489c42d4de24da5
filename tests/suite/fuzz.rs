//! Seeded mutation of real inputs. Tests are built with overflow checks, so an overflow fails too.

use fastrand::Rng;
use plimsoll::admission::{Hook, Review};
use plimsoll::api::Quantity;
use plimsoll::forecast::Scene;
use plimsoll::json::Doc;
use serde_json::{Value, json};

use crate::admit::*;
use crate::model::Model;
use crate::support::objects::*;
use crate::support::seeds;

fn odd_value(rng: &mut Rng, old: &Value) -> Value {
    let numbers = [json!(0), json!(-1), json!(2), json!(i32::MAX), json!(u64::MAX), json!(1e300)];
    let texts = [
        "",
        "0",
        "8Ei",
        "1e99",
        "-5",
        "1n",
        "n0",
        ZONE,
        HOST,
        "gp3",
        "local",
        "tidb-scheduler",
        "ScheduleAnyway",
        "é\n\u{0}",
    ]
    .map(Value::from);
    match old {
        _ if rng.u32(..8) == 0 => rng
            .choice([json!(null), json!(true), json!([]), json!({}), json!([[]]), json!([null]), json!("x"), json!(7)])
            .unwrap(),
        Value::Number(_) => rng.choice(numbers).unwrap(),
        Value::Array(items) => items.iter().cycle().take(rng.choice([0, 2, 70]).unwrap()).cloned().collect(),
        Value::Object(_) => old.clone(),
        _ => rng.choice(texts).unwrap(),
    }
}

fn mutate(rng: &mut Rng, value: &mut Value) {
    let child = match value {
        Value::Array(items) => rng.choice(items.iter_mut()),
        Value::Object(entries) => rng
            .choice(entries.iter_mut().filter(|(key, _)| *key != "kind" && *key != "apiVersion").collect::<Vec<_>>())
            .map(|(_, child)| child),
        _ => None,
    };
    match child {
        Some(child) if rng.u32(..12) > 0 => mutate(rng, child),
        _ => *value = odd_value(rng, value),
    }
}

#[test]
fn no_review_and_no_cluster_object_panics() {
    let pins = "schedulePolicies: [{type: EvenlySpread, evenlySpread: {topologies: [{topology: {ZONE: z0}, weight: 2}, {topology: {ZONE: z1}, weight: 1}]}}]";
    let extras = [
        namespaced("v1", "ResourceQuota", "q")
            .with("{spec: {hard: {pods: 9, requests.cpu: 20, requests.storage: 1Ti}}, status: {used: {pods: 1}}}"),
        namespaced("v1", "LimitRange", "r")
            .spec("limits: [{type: Container, defaultRequest: {cpu: 1}, max: {memory: 8Gi}}]"),
        lease("tidb-scheduler", "12:00"),
    ];
    for seed in seeds(600) {
        let (model, rng) = (Model::random(seed), &mut Rng::with_seed(seed));
        let mut world = model
            .world(&model.random_start(rng).unwrap_or_default())
            .and(extras.iter().filter(|_| rng.bool()).cloned());
        let mut samples = vec![
            tidb("local"),
            nebula("gp3"),
            postgres("gp3"),
            tikv_group("local").spec(pins),
            claim("c", "local", "5Gi"),
            local_class(),
        ];
        samples.extend(std::iter::repeat_n(model.statefulsets().remove(0).database(), 4));
        let mut pair = json!(vec![world.create(&rng.choice(samples).unwrap()).object; 2]);
        for _ in 0..rng.usize(1..5) {
            mutate(rng, &mut pair[usize::from(seed % 5 == 0)]);
        }
        let (mut snapshot, settings) = world.load();
        for _ in 0..rng.usize(..4) {
            let object = rng.choice(world.objects.iter_mut()).unwrap();
            mutate(rng, object);
            let object = doc(object);
            snapshot.add_live(plimsoll::cluster::Kind::of(object.root()), object);
        }
        let envelope = doc(&review(&pair[0], Some(&pair[1]).filter(|_| rng.bool())));
        let Ok(review) = Review::read(&envelope) else { continue };
        for hook in [Hook::Mutate, Hook::Validate] {
            let answer = review.decide(Scene::new(&snapshot.cluster, &settings), hook, None).answer;
            // A patch that does not apply fails the write, whatever the failure policy.
            assert!(
                answer.patch.as_ref().is_none_or(|patch| json_patch::patch(&mut pair[0].clone(), patch).is_ok()),
                "seed {seed}: {:?} on {}",
                answer.patch,
                pair[0]
            );
            assert_eq!(serde_json::from_slice::<Value>(&answer.to_json(&review)).unwrap()["response"]["uid"], "1b7f");
        }
    }
}

fn garble(rng: &mut Rng, text: &str) -> String {
    let pieces = [
        "&a ", "*a", "<<: ", "? ", "- ", "---\n", "\n", "  ", "\t", "[", "]", "{", "}", ": ", ",", "|\n", ">+\n", "\"",
        "'", "#", "!!str ", "\r", "é", "\u{feff}", "items:",
    ];
    let mut text = text.to_owned();
    for _ in 0..rng.usize(1..4) {
        let start = text.floor_char_boundary(rng.usize(..=text.len()));
        let end = text.floor_char_boundary(start + rng.usize(..6));
        text.replace_range(start..end, if rng.bool() { rng.choice(pieces).unwrap() } else { "" });
    }
    text
}

#[test]
fn a_manifest_is_read_and_edited_exactly_or_refused() {
    let samples =
        [example_text("tidb.yaml"), example_text("incidents/5-soft-spread.yaml"), example_text("review.json")];
    let mut edits = 0;
    for seed in seeds(2000) {
        let rng = &mut Rng::with_seed(seed);
        let text = garble(rng, &samples[seed as usize % samples.len()]);
        let _ = (Doc::parse(text.as_bytes()), plimsoll::settings::Settings::parse(&text).is_ok());
        let mut objects = Vec::new();
        if let Err(fault) = plimsoll::manifest::read(&text, &mut |doc| objects.push(doc.root().to_value())) {
            assert!(fault.offset <= text.len(), "seed {seed}");
            continue;
        }
        let targets: Vec<_> = objects
            .into_iter()
            .map(|object| object.spec("{tikv: {affinity: {a: [b]}}, graphd: {replicas: 1}}"))
            .collect();
        let docs: Vec<_> = targets.iter().map(doc).collect();
        if let Ok(edited) = plimsoll::manifest::edit(&text, &docs.iter().map(Some).collect::<Vec<_>>()) {
            let prints =
                |objects: &[Value]| objects.iter().map(|object| doc(object).root().fingerprint()).collect::<Vec<_>>();
            assert_eq!(prints(&documents(&edited)), prints(&targets), "seed {seed}: {edited}");
            edits += 1;
        }
    }
    assert!(edits >= seeds(2000).count() / 10, "only {edits} texts could be edited");
}

#[test]
fn a_quantity_is_exact_or_refused() {
    for seed in seeds(5000) {
        let rng = &mut Rng::with_seed(seed);
        let noise: String = (0..rng.usize(..45))
            .map(|_| rng.choice("0123456789999.+-eEKiMmGnP é".chars().collect::<Vec<_>>()).unwrap())
            .collect();
        assert!(
            Quantity::parse(&noise)
                .is_none_or(|quantity| quantity.units() >= 0 && quantity.milli() >= quantity.units()),
            "{noise}"
        );
        let (whole, thousandths) = (rng.i64(0..1 << 22), rng.i64(0..1000));
        let (suffix, unit) =
            rng.choice([("", 1), ("k", 1000), ("Ki", 1 << 10), ("Gi", 1 << 30), ("e6", 1_000_000)]).unwrap();
        assert_eq!(
            Quantity::parse(&format!("{whole}.{thousandths:03}{suffix}")).unwrap().milli(),
            (whole * 1000 + thousandths) * unit
        );
    }
}

#[test]
fn a_patch_never_goes_below_a_value_that_is_no_map() {
    for odd in ["spec: []", "spec: {template: []}", "spec: {template: {spec: 7}}"] {
        let object = statefulset("kv", 3).database().with(odd);
        assert_eq!(World::cloud("abc").create(&object).admitted().object["spec"], object["spec"]);
    }
}
