//! `durations`, `failures` and `flaky` give the right figures.

use fastrand::Rng;
use pipeline_history::engine::transition::Notes;
use pipeline_history::model::time::Millis;
use pipeline_history::model::verdict::Outcome;
use serde_json::json;

use super::fixture::{History, NOW, attempt, begin, check, column, error, quick_run, random_run, rows, time};
use super::measured::{ODD_KEY, with_measurements};
use super::naive::{FILTERS, Naive};
use crate::support::assert_has;

const BY: [&str; 15] = [
    "pipeline,step",
    "pipeline",
    "step",
    "type",
    "branch",
    "user",
    "project",
    "model",
    "evidence,step",
    "meta.size",
    "user,model,evidence,meta.size",
    "day",
    "week",
    "month",
    "week,step,user,type",
];

#[test]
fn every_grouping_and_every_filter_agree_with_a_plain_calculation() {
    let mut random = Rng::with_seed(1);
    let runs = with_measurements((0..450).map(|_| random_run(&mut random)).collect());
    let history = History::of(&runs);
    let all = Naive::new(&runs, "");
    for by in BY {
        for command in ["durations", "durations --per attempt", "failures", "flaky"] {
            assert!(all.agrees(&history, command, by) > 0 || by.contains("user,"), "{command} {by}");
        }
    }
    assert_eq!(all.agrees(&history, "durations", &format!("meta.{ODD_KEY}")), 7);
    for (filter, by) in FILTERS.into_iter().zip(BY.into_iter().cycle().skip(3)) {
        let naive = Naive::new(&runs, filter);
        assert!(
            naive.agrees(&history, "durations", by) + naive.agrees(&history, "failures", "pipeline,step") > 0,
            "{filter}"
        );
        naive.agrees(&history, "failures", &format!("code,{by}"));
        naive.agrees(&history, "failures", &format!("{by},check"));
        naive.agrees(&history, "flaky", "pipeline,step,check");
    }
}

#[test]
fn history_agrees_with_a_plain_search() {
    let mut random = Rng::with_seed(2);
    let runs = with_measurements((0..450).map(|_| random_run(&mut random)).collect());
    let history = History::of(&runs);
    for filter in FILTERS.into_iter().chain(["--on 2027-01-30", "--on 2027-04-10"]) {
        Naive::new(&runs, filter).agrees_on_history(&history, 0);
    }
    let tasks = Naive::new(&runs, "--kind tasks");
    for limit in [1, 20, 200] {
        tasks.agrees_on_history(&history, limit);
    }
}

#[test]
fn days_and_weeks_follow_the_local_clock_across_daylight_saving_changes() {
    // Central Europe: 28 March 2027 is a Sunday of 23 hours, and 25 October 2026 a Sunday of 25.
    let starts = [
        "2026-10-24T21:59:59.999Z",
        "2026-10-24T22:00:00Z",
        "2026-10-25T22:59:59.999Z",
        "2026-10-25T23:00:00Z",
        "2027-03-27T22:59:59.999Z",
        "2027-03-27T23:00:00Z",
        "2027-03-28T21:59:59.999Z",
        "2027-03-28T22:00:00Z",
        "2027-03-31T22:00:00Z",
    ];
    let history = History::of(&starts.map(|start| quick_run(time(start), 5)));
    let counts = |zone: &str, by: &str, filter: &str| {
        let rows = rows(history.ask(&format!("durations --by {by} {filter} --format json")).env("TZ", zone));
        let pairs = column(&rows, by).into_iter().zip(column(&rows, "count"));
        pairs.map(|(period, count)| format!("{period}={count}")).collect::<Vec<_>>().join(" ")
    };
    let zone = "CET-1CEST,M3.5.0,M10.5.0/3";
    assert_eq!(
        counts(zone, "day", ""),
        "2026-10-24=1 2026-10-25=2 2026-10-26=1 2027-03-27=1 2027-03-28=2 2027-03-29=1 2027-04-01=1"
    );
    assert_eq!(counts(zone, "week", ""), "2026-10-19=3 2026-10-26=1 2027-03-22=3 2027-03-29=2");
    assert_eq!(counts(zone, "month", ""), "2026-10=4 2027-03=4 2027-04=1");
    for day in ["2026-10-25", "2027-03-28"] {
        assert_eq!(counts(zone, "day", &format!("--since {day} --until {day}")), format!("{day}=2"));
    }
    // Here 28 March has no midnight, and 24 October has its last hour twice.
    assert_eq!(
        counts("AAA-1BBB,M3.5.0/0,M10.5.0/0", "day", ""),
        "2026-10-24=2 2026-10-25=1 2026-10-26=1 2027-03-27=1 2027-03-28=2 2027-03-29=1 2027-04-01=1"
    );
}

#[test]
fn failures_names_the_commonest_errors_with_the_latest_run_of_each() {
    let runs = [(1, "disk full"), (2, "no route"), (3, "no route")].map(|(day, message)| {
        let mut run = begin("ci", &["test"], time(&format!("2027-04-0{day}T10:00:00Z")));
        attempt(&mut run, 0, 5, error(Some("NET"), message));
        run
    });
    let table = History::of(&runs).ask("failures").ok().stdout;
    let errors: Vec<Vec<_>> = table.lines().skip(5).map(|line| line.split_whitespace().collect()).collect();
    let (first, last) = (runs[0].run_id.short(), runs[2].run_id.short());
    assert_eq!(
        errors,
        [
            ["2", "NET", "no", "route", "2027-04-03", "10:00", &last],
            ["1", "NET", "disk", "full", "2027-04-01", "10:00", &first]
        ]
    );
}

#[test]
fn a_pass_after_a_change_or_of_another_command_is_not_flaky() {
    let mut run = begin("ci", &["test"], time("2027-04-01T10:00:00Z"));
    attempt(&mut run, 0, 5, Notes::default());
    for (outcome, files) in [(Outcome::Failed, 1), (Outcome::Passed, 2)] {
        check(&mut run, 0, "fixed", outcome, Some(files));
        check(&mut run, 0, "unknown files", outcome, None);
        check(&mut run, 0, "per file", outcome, Some(7)).command = Some(format!("lint {files}.js"));
    }
    check(&mut run, 0, "unit", Outcome::Passed, Some(7));
    let history = History::of(&[run]);
    assert_has(&history.ask("flaky").ok().stderr, "does not have a check that both passed and failed");

    let mut later = quick_run(time("2027-04-02T10:00:00Z"), 5);
    check(&mut later, 0, "unit", Outcome::Timeout, Some(7));
    history.add(std::slice::from_ref(&later));
    let expected = json!({
        "pipeline": "ci", "step": "test", "check": "unit", "results": 2, "file_states": 1, "passes": 1, "failures": 1,
        "last_failed_at": "2027-04-02T10:00:00.005Z", "run_id": later.run_id,
    });
    assert_eq!(history.rows("flaky"), [expected]);
}

#[test]
fn trend_lines_are_drawn_on_a_screen_and_not_in_a_pipe() {
    let runs: Vec<_> =
        (0..12).map(|day| quick_run(time(NOW) - Millis((12 - day) * Millis::DAY.0), 500 * (day + 1))).collect();
    let history = History::of(&runs);
    assert_has(&history.ask("durations").env("COLUMNS", "100").ok().stdout, "▂▂▃▃▄▄▅▅▆▆▇▇");
    assert_has(&history.ask("failures").env("COLUMNS", "100").ok().stdout, "▁▁▁▁▁▁▁▁▁▁▁▁");
    assert!(!history.ask("durations").ok().stdout.contains("TREND"));
}

#[test]
fn durations_of_any_length_stay_exact() {
    let lengths = [0, 1, (1 << 32) + 1, 1 << 45];
    let runs: Vec<_> =
        lengths.into_iter().cycle().take(400).map(|millis| quick_run(time("2020-01-01T00:00:00Z"), millis)).collect();
    Naive::new(&runs, "").agrees(&History::of(&runs), "durations", "step");
}
