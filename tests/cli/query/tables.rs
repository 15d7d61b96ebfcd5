//! The three formats.

use std::process::Stdio;

use pipeline_history::engine::transition::Notes;
use pipeline_history::model::run::Run;
use pipeline_history::model::time::Millis;
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::fixture::{History, NOW, attempt, begin, column, error, quick_run, time};
use crate::support::assert_has;

#[test]
fn history_gives_programs_utc_and_people_local_time() {
    let run = Run { branch: Some("main".to_owned()), ..quick_run(time("2027-04-01T22:30:00Z"), 65_000) };
    let history = History::of(std::slice::from_ref(&run));
    let expected = json!({
        "run_id": run.run_id, "kind": "steps", "pipeline": "ci", "label": null, "project_type": null,
        "status": "succeeded", "reason": null, "started_at": "2027-04-01T22:30:00.000Z",
        "ended_at": "2027-04-01T22:31:05.000Z", "duration_ms": 65_000, "paused_ms": 0, "session_id": null, "user": null,
        "project": null, "branch": "main", "commit": null,
        "waiting_ms": null, "metadata": null, "model": null, "input_tokens": null, "output_tokens": null,
        "cache_write_tokens": null, "cache_read_tokens": null, "cost_usd": null,
        "snapshot": null, "head_commit": null, "dirty": null,
    });
    assert_eq!(history.rows("history"), [expected]);
    assert_has(
        &history.ask("history --format csv").ok().stdout,
        ",2027-04-01T22:31:05.000Z,65000,0,,,,main,,,,,,,,,,,,\r\n",
    );
    assert_eq!(
        history.ask("history").env("TZ", "JST-9").ok().stdout,
        format!(
            "RUN       STARTED           PIPELINE  STATUS     EVIDENCE  DURATION  BRANCH\n\
             {}  2027-04-02 07:30  ci        succeeded  claimed     1m 05s  main\n",
            run.run_id.short()
        )
    );
}

#[test]
fn only_a_table_is_cut_short_and_it_says_so() {
    let run = |index: i64| Run { pipeline: format!("p{index:04}"), ..quick_run(time(NOW) - Millis(index), index) };
    let history = History::of(&(0..1100).map(run).collect::<Vec<_>>());
    for (query, shown, remark) in
        [("history", 20, "the latest 20 runs"), ("durations", 40, "the first 40 of 1100 rows")]
    {
        let table = history.ask(query).ok();
        assert_eq!(table.stdout.lines().count(), 1 + shown);
        assert_has(&table.stderr, remark);
        assert_eq!(history.ask(&format!("{query} -n 0")).ok().stdout.lines().count(), 1101);
        assert_eq!(history.rows(query).len(), 1100);
    }
    assert_eq!(column(&history.rows("durations -n 2"), "pipeline"), ["p1099", "p1098"]);

    for query in ["history --format json", "durations --format json"] {
        let mut child = history.ask(query).command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        let closed = child.wait_with_output().unwrap();
        assert!(closed.status.success() && closed.stderr.is_empty(), "{closed:?}");
    }
}

#[test]
fn tables_fit_the_screen() {
    let title =
        "1.1 Écrire the 日本語 handler for a task with a title that goes on and on and on, well past any screen";
    let runs = [1, 2].map(|days| {
        let mut run = begin("tasks", &[title], time(NOW) - Millis(days * Millis::DAY.0));
        (run.label, run.branch, run.user) = (Some("l".repeat(60)), Some("b".repeat(50)), Some("u".repeat(30)));
        attempt(&mut run, 0, 5, error(Some("CODE"), &"word ".repeat(8)));
        attempt(&mut run, 0, 5, Notes::default());
        run
    });
    let history = History::of(&runs);
    for width in [72, 80, 120] {
        for query in ["history", "durations", "failures", "compare"] {
            let table = history.ask(query).env("COLUMNS", width.to_string()).ok().stdout;
            assert!(table.lines().all(|line| line.width() <= width), "{query} in {width} columns:\n{table}");
        }
    }
    assert_has(&history.ask("durations").ok().stdout, title);
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let history = History::of(&[quick_run(time(NOW), 5)]);
    let forced = || history.ask("history").env("CLICOLOR_FORCE", "1");
    assert!(forced().ok().stdout.contains('\u{1b}'));
    assert!(!forced().env("NO_COLOR", "1").ok().stdout.contains('\u{1b}'));
    assert!(!history.ask("history").ok().stdout.contains('\u{1b}'));
}

#[test]
fn users_text_stays_text() {
    let text = "=cmd|'/c calc'!A1 \u{1b}[2J\u{9b}\r\"x\",\n";
    let mut run = Run { label: Some(text.to_owned()), ..begin(text, &[text], time(NOW)) };
    attempt(&mut run, 0, 5, error(Some(text), text));
    attempt(&mut run, 0, 5, Notes::reason(text));
    let history = History::of(&[run]);
    for query in ["history", "durations", "failures", "compare", "show", "show --full", "status latest"] {
        let table = history.ask(query).ok().stdout;
        assert!(table.contains("=cmd") && !table.contains(|c: char| c.is_control() && c != '\n'), "{table:?}");
    }
    for query in ["history", "durations", "failures"] {
        assert_eq!(history.rows(query)[0]["pipeline"], text);
        let csv = history.ask(&format!("{query} --format csv")).ok().stdout;
        let record = csv::Reader::from_reader(csv.as_bytes()).records().next().unwrap().unwrap();
        assert!(record.iter().any(|field| field == format!("'{text}")) && record.iter().all(|field| field != text));
    }
}
