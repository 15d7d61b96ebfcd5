//! Waiting, usage, metadata and snapshots for seeded runs. Each is often missing, as in a real history.

use fastrand::Rng;
use pipeline_history::model::run::{Attempt, Evidence, Metadata, Run};
use pipeline_history::model::snapshot::{ObjectId, TreeState};
use pipeline_history::model::time::Millis;
use pipeline_history::model::usage::UsageTotals;
use serde_json::json;
use strum::VariantArray;

/// A key that would break a JSON path or an SQL string.
pub const ODD_KEY: &str = "a.\"b'?[0]";

pub fn usage(model: &str, cost_usd: Option<f64>) -> Option<UsageTotals> {
    let model = model.to_owned();
    Some(UsageTotals {
        model,
        input_tokens: 1,
        output_tokens: 20,
        cache_write_tokens: 300,
        cache_read_tokens: 4000,
        cost_usd,
    })
}

/// An id that is this digit over and over.
pub fn id(digit: char) -> ObjectId {
    digit.to_string().repeat(40).try_into().unwrap()
}

fn random_usage(random: &mut Rng) -> Option<UsageTotals> {
    // Sixty-fourths add up exactly, in any order.
    let cost = Some(f64::from(random.u8(..)) / 64.0);
    match random.u8(..8) {
        0 => usage("unpriced", None),
        1..3 => usage("small", cost),
        3..5 => usage("large", cost),
        _ => None,
    }
}

fn random_metadata(random: &mut Rng) -> Metadata {
    let values = [json!("x"), json!(""), json!(3), json!(1.5), json!(true), json!([1]), json!(null)];
    let mut metadata = Metadata::new();
    for key in ["size", ODD_KEY] {
        metadata.extend(values.get(random.usize(..14)).map(|value| (key.to_owned(), value.clone())));
    }
    metadata
}

fn measure(attempt: &mut Attempt, random: &mut Rng) {
    attempt.waiting_ms = random.bool().then(|| Millis(random.i64(0..5000)));
    attempt.check_ms = random.bool().then(|| Millis(random.i64(0..50)));
    attempt.usage = random_usage(random);
    attempt.metadata.extend(random_metadata(random));
    if attempt.ended_at.is_some() {
        attempt.evidence = random.choice(Evidence::VARIANTS).copied();
        let tree = TreeState {
            scope: Default::default(),
            snapshot: id(random.digit(16)),
            head_commit: random.bool().then(|| id('c')),
            dirty: random.bool(),
        };
        attempt.tree = random.bool().then_some(tree);
    }
}

pub fn with_measurements(mut runs: Vec<Run>) -> Vec<Run> {
    let random = &mut Rng::with_seed(7);
    for run in &mut runs {
        run.waiting_ms = random.bool().then(|| Millis(random.i64(0..20)));
        run.waiting_at = (!run.has_ended() && random.bool()).then(|| run.updated_at - Millis(5));
        run.usage = random_usage(random);
        run.metadata = random_metadata(random);
        for attempt in run.steps.iter_mut().flat_map(|step| &mut step.attempts) {
            measure(attempt, random);
        }
    }
    runs
}
