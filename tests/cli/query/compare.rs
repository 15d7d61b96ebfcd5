//! `compare`.

use fastrand::Rng;
use pipeline_history::engine::transition::Notes;
use pipeline_history::model::run::Run;
use pipeline_history::model::time::Millis;

use super::fixture::{History, NOW, attempt, begin, column, error, quick_run, time};
use crate::support::assert_has;

/// Runs from one day. Their steps vary by about a quarter, and `test` takes `factor` times as long as usual.
fn runs(random: &mut Rng, count: usize, days_ago: i64, branch: &str, factor: f64, failure_rate: f64) -> Vec<Run> {
    let run = |_| {
        let mut run = begin("ci", &["build", "test"], time(NOW) - Millis(days_ago * Millis::DAY.0));
        run.branch = Some(branch.to_owned());
        for (step, usual, failure_rate) in [(0, 4000.0, 0.05), (1, 9000.0 * factor, failure_rate)] {
            let millis = (usual * (0..3).map(|_| (random.f64() - 0.5) / 2.0).sum::<f64>().exp()) as i64;
            if random.f64() < failure_rate {
                attempt(&mut run, step, millis, error(None, "boom"));
            }
            attempt(&mut run, step, millis, Notes::default());
        }
        run
    };
    (0..count).map(run).collect()
}

fn verdicts(history: &History, arguments: &str) -> Vec<String> {
    let rows = history.rows(&format!("compare {arguments}"));
    rows.iter().map(|row| format!("{} {}", row["step"], row["verdict"]).replace('"', "")).collect()
}

#[test]
fn a_planted_slowdown_is_found_and_nothing_else() {
    let random = &mut Rng::with_seed(1);
    let history =
        History::of(&[runs(random, 80, 20, "main", 1.0, 0.05), runs(random, 40, 2, "main", 1.3, 0.05)].concat());
    assert_eq!(verdicts(&history, ""), ["build no_clear_change", "test regressed"]);
    let row = &history.rows("compare --step test")[0];
    assert_eq!((&row["baseline_count"], &row["count"]), (&80.into(), &40.into()));
    assert!((0.1..0.5).contains(&row["p50_change"].as_f64().unwrap()), "{row}");
    for (column, filter) in [("baseline_p95_ms", "--until 7d"), ("p95_ms", "--since 7d")] {
        assert_eq!(row[column], history.rows(&format!("durations --step test {filter}"))[0]["p95_ms"]);
    }

    let table = history.ask("compare").ok().stdout;
    assert_has(
        &table,
        "Baseline: 80 runs (2027-03-11 12:00 to 2027-04-08 11:59)\nCompared: 40 runs (since 2027-04-08 12:00)",
    );
    assert_has(table.lines().nth(4).unwrap(), "regressed");
}

#[test]
fn samples_of_one_distribution_are_not_marked() {
    for seed in 0..20 {
        let random = &mut Rng::with_seed(seed);
        let history =
            History::of(&[runs(random, 40, 20, "main", 1.0, 0.1), runs(random, 25, 2, "main", 1.0, 0.1)].concat());
        assert_eq!(verdicts(&history, ""), ["build no_clear_change", "test no_clear_change"], "seed {seed}");
    }
}

#[test]
fn one_branch_is_compared_with_another_in_either_direction() {
    let random = &mut Rng::with_seed(2);
    let history =
        History::of(&[runs(random, 60, 90, "main", 1.0, 0.02), runs(random, 60, 90, "fix", 1.0, 0.5)].concat());
    let rows = history.rows("compare --branch fix --baseline-branch main");
    // The retries make the step slower too.
    assert_eq!(column(&rows, "changed"), ["null", "p50 failure_rate"]);
    assert_eq!(verdicts(&history, "--branch main --baseline-branch fix"), ["build no_clear_change", "test improved"]);
    assert_has(&history.ask("compare --branch fix --baseline-branch mian").ok().stderr, "did you mean \"main\"");
}

#[test]
fn too_few_runs_are_said_to_be_too_few() {
    let random = &mut Rng::with_seed(3);
    let mut all = [runs(random, 50, 20, "main", 1.0, 0.0), runs(random, 4, 2, "main", 3.0, 0.0)].concat();
    all.push(Run { pipeline: "old".to_owned(), ..quick_run(time("2027-04-01T00:00:00Z"), 5) });
    let history = History::of(&all);
    assert_eq!(verdicts(&history, ""), ["build too_few_runs", "test too_few_runs", "test too_few_runs"]);
    assert_has(&history.ask("compare").ok().stderr, "too few runs to tell in 3 rows: each side needs 10");
}

#[test]
fn one_run_that_failed_again_and_again_is_no_regression() {
    let random = &mut Rng::with_seed(4);
    let mut all = [runs(random, 100, 20, "main", 1.0, 0.0), runs(random, 20, 2, "main", 1.0, 0.0)].concat();
    (0..30).for_each(|_| attempt(&mut all[110], 1, 5, error(None, "boom")));
    assert_eq!(verdicts(&History::of(&all), "--step test"), ["test no_clear_change"]);
}

#[test]
fn sides_that_overlap_are_refused() {
    let history = History::of(&[]);
    for (arguments, cause) in [
        ("--branch main --baseline-branch main", "on both sides"),
        ("--baseline-branch main", "--branch"),
        ("--since 7d --baseline-until 3d", "end before the recent period"),
        ("--baseline-since 2d", "must begin before it ends"),
        ("--by day", "cannot group by day"),
    ] {
        assert_has(&history.ask(&format!("compare {arguments}")).exits(2).stderr, cause);
    }
    history.ask("compare --since 7d --baseline-since 14d --baseline-until 7d").ok();
}
