//! Histories that are long enough to be read on several threads.

use std::cmp::Reverse;

use fastrand::Rng;
use pipeline_history::model::run::Run;

use super::fixture::{History, NOW, column, quick_run, random_run, rows, time};
use super::naive::Naive;

fn long_history() -> (Vec<Run>, History) {
    let mut random = Rng::with_seed(7);
    let runs: Vec<_> = (0..4500).map(|_| random_run(&mut random)).collect();
    let history = History::of(&runs);
    (runs, history)
}

#[test]
fn threads_give_the_plain_answers_in_the_order_of_their_names() {
    let (runs, history) = long_history();
    for filter in ["", "--since 2027-03-01 --step build"] {
        let naive = Naive::new(&runs, filter);
        assert!(naive.agrees(&history, "durations", "pipeline,step") > 1);
        assert!(naive.agrees(&history, "failures", "week,user,code") > 1);
        assert!(naive.agrees(&history, "flaky", "check") > 1);
    }

    let mut all = history.rows("failures --by step");
    assert!(column(&all, "step").is_sorted_by(|a, b| a < b));
    // No thread can have a stack of this size.
    let alone = history.ask("failures --by step --format json").env("RUST_MIN_STACK", "1000000000000000000");
    assert_eq!(rows(alone), all);
    all.sort_by_key(|row| Reverse(row["failures"].as_u64()));
    assert_eq!(history.rows("failures --by step -n 10"), all[..10]);
}

#[test]
fn a_query_neither_writes_nor_waits_for_a_writer() {
    let (_, history) = long_history();
    let queries = ["history --status failed", "durations", "failures", "flaky", "compare", "report"];
    let answers = || queries.map(|query| history.ask(query).ok().stdout);
    let file = || std::fs::read(history.sandbox.database()).unwrap();
    let before = file();
    let undisturbed = answers();
    assert!(file() == before);

    let store = history.store();
    let _writer = store.write().unwrap();
    assert_eq!(answers(), undisturbed);
}

#[test]
fn many_groups_are_the_same_in_csv_as_in_json() {
    let run = |number| Run { pipeline: format!("p{number}"), ..quick_run(time(NOW), number) };
    let history = History::of(&(0..4100).map(run).collect::<Vec<_>>());
    let csv = history.ask("durations --format csv").ok().stdout;
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    assert_eq!(&reader.headers().unwrap()[0], "pipeline");
    let pipelines: Vec<_> = reader.records().map(|record| record.unwrap()[0].to_owned()).collect();
    assert_eq!(pipelines.len(), 4100);
    assert_eq!(pipelines, column(&history.rows("durations"), "pipeline"));
}
