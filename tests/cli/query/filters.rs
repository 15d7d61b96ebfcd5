//! The shared filters, and what is said when they find nothing.

use pipeline_history::model::run::Run;
use pipeline_history::model::time::Millis;

use super::fixture::{History, NOW, begin, column, quick_run, rows, time};
use crate::support::{Sandbox, assert_has};

const QUERIES: [&str; 5] = ["history", "durations", "failures", "flaky", "compare"];

#[test]
fn times_are_read_as_people_type_them() {
    let runs: Vec<_> = (0..24 * 40).map(|hours| begin("ci", &[], time(NOW) - Millis(hours * Millis::HOUR.0))).collect();
    let history = History::of(&runs);
    // Five hours behind UTC.
    let starts = |flag: &str, text: &str| {
        let call = history.sandbox.pipeline(&["history", flag, text, "--format", "json"]).at(NOW).env("TZ", "EST5");
        column(&rows(call), "started_at")
    };
    for (spellings, first, last) in [
        (&["7d", "1w", "7 days ago", "168H"][..], "04-08T12", "04-08T12"),
        (&["120min", "2h"], "04-15T10", "04-15T10"),
        (&["1mo"], "03-15T12", "03-15T12"),
        (&["yesterday", " Yesterday ", "wed", "2027-04-14", "2027/4/14", "20270414"], "04-14T05", "04-15T04"),
        (&["last Tuesday", "13.04.2027", "4/13/2027", "13 Apr 2027", "April 13, 2027"], "04-13T05", "04-14T04"),
        (&["thursday"], "04-08T05", "04-09T04"),
        (&["2027-03"], "03-06T13", "04-01T04"),
        (
            &["2027-04-10 07:00", "2027-04-10T07:00:00", "2027-04-10T12:00:00Z", "2027-04-10 14:00+02:00"],
            "04-10T12",
            "04-10T12",
        ),
    ] {
        for text in spellings {
            assert_eq!(&starts("--since", text).last().unwrap()[5..13], first, "{text}");
            assert_eq!(&starts("--until", text)[0][5..13], last, "{text}");
        }
    }
}

#[test]
fn a_value_that_makes_no_sense_is_a_usage_error_with_its_fix() {
    let history = History::of(&[]);
    for (line, parts) in [
        ("history --status faild", ["--status does not take \"faild\"", "did you mean \"failed\""]),
        ("failures --kind job", ["--kind does not take", "steps, tasks, skill"]),
        ("durations --by stepp", ["--by does not take", "did you mean \"step\""]),
        ("durations --by code", ["cannot group by code", "pipeline failures"]),
        ("failures --by day,week", ["both day and week", "choose one"]),
        ("failures --by code,check", ["both code and check", "choose one"]),
        ("history --since 03/04/2027", ["ambiguous", "write 2027-04-03 or 2027-03-04"]),
        ("history --since 3m", ["minutes or months", "3min or 3mo"]),
        ("history --until 2027-02-30", ["--until: \"2027-02-30\" is not a date", "2027-01-31"]),
        ("history --on 1/2/27", ["--on:", "2027-01-31"]),
        ("history --since 99999999999y", ["is not a date", "7d"]),
        ("history --since 2027-10-31T02:30", ["the clocks changed", "offset"]),
        ("history --since 2027-03-28T02:30", ["the clocks changed", "offset"]),
        ("history --since 7d --until 30d", ["later than --until", "swap"]),
        ("history --commit HEAD", ["--commit: ", "is in no git repository"]),
        ("report --commit ab,", ["--commit is empty", "leave it out"]),
    ] {
        let refused = history.ask(line).env("TZ", "CET-1CEST,M3.5.0,M10.5.0/3").exits(2);
        parts.iter().for_each(|part| assert_has(&refused.stderr, part));
        assert_eq!(refused.stdout, "");
    }
}

#[test]
fn lists_take_commas_repeats_and_any_letter_case() {
    let on = |branch: &str| Run { branch: Some(branch.to_owned()), ..quick_run(time(NOW), 5) };
    let history = History::of(&[on("a"), on("b"), on("x,y"), on("it's_100%")]);
    for (filter, expected) in [
        ("--branch a,b", 2),
        ("--branch a --branch b", 2),
        ("--branch x,y", 1),
        ("--branch it's_100%", 1),
        ("--branch A", 0),
        ("--status FAILED,Succeeded --kind Steps", 4),
    ] {
        assert_eq!(history.rows(&format!("history {filter}")).len(), expected, "{filter}");
    }
    assert_has(&history.ask("durations --by BRANCH --format CSV").ok().stdout, "\"x,y\",1,");
}

#[test]
fn with_no_history_queries_say_so_and_create_nothing() {
    let sandbox = Sandbox::plain();
    for query in QUERIES {
        let table = sandbox.pipeline(&[query]).ok();
        assert_has(&table.stderr, &format!("no runs have been recorded yet in {}", sandbox.database().display()));
        assert_eq!(table.stdout, "");
        assert_eq!(sandbox.pipeline(&[query, "--format", "json"]).ok().stdout, "[]\n");
        assert_eq!(sandbox.pipeline(&[query, "--format", "csv"]).ok().stdout.lines().count(), 1);
    }
    assert_has(&sandbox.pipeline(&["show"]).exits(1).stderr, "no runs have been recorded yet");
    assert_eq!(std::fs::read_dir(&sandbox.root).unwrap().count(), 0);
}

#[test]
fn an_empty_result_names_its_cause() {
    let history = History::of(&[begin("release", &["publish"], time(NOW))]);
    for query in QUERIES {
        for (filter, cause) in [
            (
                "--pipeline relase",
                "no run has the pipeline \"relase\"\n  known: release\n  hint: did you mean \"release\"?",
            ),
            ("--step Publish", "did you mean \"publish\"?"),
            ("--branch main", "no run has a branch at all"),
            ("--status failed", "the history has 1 run, but none matches"),
        ] {
            assert_has(&history.ask(&format!("{query} {filter}")).ok().stderr, cause);
        }
    }
    assert_has(&history.ask("durations --step publish").ok().stderr, "1 run matches, but it does not have a completed");
}
