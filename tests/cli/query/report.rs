//! `report`.

use fastrand::Rng;
use pipeline_history::engine::transition::Notes;
use pipeline_history::model::run::{Run, RunKind};
use pipeline_history::model::time::Millis;
use pipeline_history::model::verdict::Outcome;

use super::fixture::{History, NOW, attempt, begin, check, error, quick_run, random_run, time};
use crate::support::{Sandbox, assert_has};

#[test]
fn the_report_has_the_figures_of_the_queries() {
    let mut random = Rng::with_seed(1);
    let history = History::of(&(0..400).map(|_| random_run(&mut random)).collect::<Vec<_>>());
    let html = history.ask("report --pipeline ci").ok().stdout;
    let runs = |status: &str| history.rows(&format!("history --pipeline ci --status {status}")).len();
    assert_has(&html, "Covers: pipeline ci.");
    assert_has(&html, &format!("{} of {} that ended", runs("succeeded"), runs("succeeded,failed,abandoned,cancelled")));
    for (query, column) in [("durations", "count"), ("failures", "failures"), ("flaky", "file_states")] {
        let row = &history.rows(&format!("{query} --pipeline ci -n 1"))[0];
        assert_has(&html, &format!("{}</td><td class=\"number\">{}</td>", row["step"].as_str().unwrap(), row[column]));
    }
    assert_has(&html, &history.rows("history --pipeline ci -n 1")[0]["run_id"].as_str().unwrap()[..8]);
    assert_eq!(html.matches("<svg").count(), 2);
    for absent in ["<script", "http:", "https:", "src=", "url(", "@import", "NaN", "inf%"] {
        assert!(!html.contains(absent), "{absent}");
    }
}

#[test]
fn users_text_stays_text_in_html() {
    let text = "\"><script>alert('x')</script>";
    let some = || Some(text.to_owned());
    let mut run = Run { label: some(), branch: some(), ..begin(text, &[text], time(NOW)) };
    attempt(&mut run, 0, 5, error(Some(text), text));
    check(&mut run, 0, text, Outcome::Failed, Some(1));
    attempt(&mut run, 0, 5, Notes::default());
    check(&mut run, 0, text, Outcome::Passed, Some(1));
    let history = History::of(&[run]);
    let html = history.sandbox.pipeline(&["report", "--branch", text]).ok().stdout;
    assert!(!html.contains("<script") && html.matches("alert(").count() >= 12, "{html}");
}

#[test]
fn its_size_does_not_grow_with_tasks_steps_or_years() {
    let run = |index: i64| {
        let titles: Vec<_> = (0..if index < 2 { 1000 } else { 2 }).map(|task| format!("task {index}.{task}")).collect();
        let names: Vec<_> = titles.iter().map(String::as_str).collect();
        let mut run = begin("p", &names, time(NOW) - Millis(index * 40 * Millis::DAY.0));
        run.kind = if index % 2 == 0 { RunKind::Tasks } else { RunKind::Steps };
        (0..names.len()).for_each(|step| attempt(&mut run, step, 50, Notes::default()));
        run
    };
    let html = History::of(&(0..500).map(run).collect::<Vec<_>>()).ask("report").ok().stdout;
    assert_has(&html, "(any task)");
    assert!(html.len() < 150_000, "{}", html.len());
}

#[test]
fn an_empty_history_gives_a_page_that_says_so() {
    let sandbox = Sandbox::plain();
    assert_has(&sandbox.pipeline(&["report", "-o", "r.html"]).ok().stderr, "no runs have been recorded yet");
    assert_has(&sandbox.read("r.html"), "There are no runs to report on");
}

#[test]
fn a_report_that_fails_leaves_every_file_as_it_was() {
    let history = History::of(&[quick_run(time(NOW), 0)]);
    history.sandbox.write("r.html", "the last report");
    history.ask("report -o r.html --since never").exits(2);
    assert_has(&history.ask("report -o missing/r.html").exits(1).stderr, "no directory missing");
    assert_eq!(history.sandbox.read("r.html"), "the last report");

    let database = history.sandbox.database();
    let refused = history.sandbox.pipeline(&["report", "-o", database.to_str().unwrap()]).run();
    assert_ne!(refused.code, Some(0));
    assert_eq!(history.rows("history").len(), 1);
}
