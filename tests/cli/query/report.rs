//! `report`.

use fastrand::Rng;
use pipeline_history::engine::transition::Notes;
use pipeline_history::model::event::EventKind;
use pipeline_history::model::run::{Evidence, Run};
use pipeline_history::model::time::{Millis, Timestamp};
use pipeline_history::model::usage::UsageTotals;
use pipeline_history::model::verdict::Outcome;

use super::fixture::{History, NOW, attempt, begin, check, error, quick_run, random_run, stamp, time};
use crate::support::{Sandbox, assert_has};

/// The page as it is without its script.
fn page(history: &History, filters: &str) -> String {
    let html = history.ask(&format!("report {filters}")).ok().stdout;
    html.split_once("<script id=\"data\"").unwrap().0.to_owned()
}

/// The paths of the elements of this class.
fn paths<'h>(html: &'h str, class: &str) -> Vec<&'h str> {
    html.split(&format!("<path class=\"{class}\" d=\"")).skip(1).map(|rest| rest.split('"').next().unwrap()).collect()
}

pub fn usage(dollars: f64) -> UsageTotals {
    let [input_tokens, output_tokens, cache_write_tokens, cache_read_tokens] = [1; 4];
    let (model, cost_usd) = ("a-model".to_owned(), Some(dollars));
    UsageTotals { model, input_tokens, output_tokens, cache_write_tokens, cache_read_tokens, cost_usd }
}

fn days_ago(days: i64) -> Timestamp {
    time(NOW) - Millis(days * Millis::DAY.0)
}

#[test]
fn the_report_has_the_figures_of_the_queries() {
    let mut random = Rng::with_seed(1);
    let history = History::of(&(0..150).map(|_| random_run(&mut random)).collect::<Vec<_>>());
    let html = page(&history, "--pipeline ci");
    let runs = |status: &str| history.rows(&format!("history --pipeline ci --status {status}")).len();
    assert_has(&html, "Covers: pipeline ci.");
    assert_has(&html, &format!("{} of {} that ended", runs("succeeded"), runs("succeeded,failed,abandoned,cancelled")));
    let row = &history.rows("failures --pipeline ci -n 1")[0];
    let step = row["step"].as_str().unwrap();
    assert_has(&html, &format!("{step}</th><td data-label=\"Failures\">{}</td>", row["failures"]));
    let listed = history.rows("history --pipeline ci");
    assert_has(&html, listed[0]["run_id"].as_str().unwrap());
    assert_has(&html, &format!("25 of {} runs", listed.len()));
    for absent in ["http:", "https:", "src=", "url(", "@import", "NaN", "inf%"] {
        assert!(!html.contains(absent), "{absent}");
    }
}

pub fn run_made_of(text: &str) -> Run {
    let some = || Some(text.to_owned());
    let names =
        Run { label: some(), branch: some(), user: some(), project: some(), ..begin(text, &[text], days_ago(1)) };
    let mut run = Run { commit: some(), ..names };
    for (notes, outcome) in [(error(Some(text), text), Outcome::Failed), (Notes::default(), Outcome::Passed)] {
        attempt(&mut run, 0, 5, notes);
        let result = check(&mut run, 0, text, outcome, Some(1));
        (result.command, result.message, result.output) = (some(), some(), some());
    }
    let last = run.steps[0].attempts.last_mut().unwrap();
    (last.reason, last.decided_by, run.reason) = (some(), some(), some());
    run.log(EventKind::Released, Some(0), some(), stamp(run.updated_at));
    run
}

#[test]
fn users_text_stays_text_in_html() {
    let text = "\"></script><script>alert('x')</script><!--";
    let history = History::of(&[run_made_of(text), quick_run(days_ago(2), 5)]);
    let html = history.sandbox.pipeline(&["report", "--branch", text]).at(NOW).ok().stdout;
    assert_eq!([html.matches("<script").count(), html.matches("</script").count()], [2, 2]);
    assert!(!html.contains("<!--") && html.matches("alert(").count() >= 20, "{html}");
}

#[test]
fn a_gap_stays_a_gap_and_a_thin_period_stands_alone() {
    let mut runs: Vec<_> =
        [6, 5, 3, 2, 1].iter().flat_map(|&day| [day; 8]).map(|day| quick_run(days_ago(day), 900)).collect();
    let mut failed = begin("ci", &["test"], days_ago(0) - Millis::HOUR);
    attempt(&mut failed, 0, 5, error(None, "boom"));
    runs.push(failed);
    let html = page(&History::of(&runs), "");
    assert_eq!(paths(&html, "line first")[0], "M5 0L15 0M35 0L45 0L55 0");
    assert_eq!(paths(&html, "ring first"), ["M65 100h0"]);
    assert_has(&html, "2027-04-11 <small>no runs</small>");
    assert_has(&html, "2027-04-15 <small>few runs so far</small>");
}

#[test]
fn a_long_runs_bar_has_every_attempt_and_its_list_says_what_it_leaves_out() {
    let titles: Vec<_> = (0..300).map(|task| format!("task {task}")).collect();
    let mut run = begin("tasks", &titles.iter().map(String::as_str).collect::<Vec<_>>(), days_ago(1));
    (0..299).for_each(|task| attempt(&mut run, task, 1000, Notes::default()));
    attempt(&mut run, 299, 1000, error(None, "the last task broke"));
    let html = page(&History::of(&[run]), "");
    assert_eq!([paths(&html, "claimed")[0], paths(&html, "failed")[0]], ["M0 1H399", "M399 1H400"]);
    assert_has(&html, "60 of 300 attempts");
    assert_has(&html, "<b>error</b> the last task broke");
}

#[test]
fn it_says_exactly_what_is_known_of_flaky_checks() {
    let history = History::of(&[quick_run(days_ago(3), 5)]);
    assert_has(&page(&history, ""), "No checks ran");
    for (files, outcome, expected) in [
        (None, Outcome::Passed, "that cannot be told"),
        (Some(1), Outcome::Passed, "None did, in 1 result"),
        (Some(1), Outcome::Failed, "1 of 1 check did"),
    ] {
        let mut run = quick_run(days_ago(2), 5);
        check(&mut run, 0, "unit", outcome, files);
        history.add(&[run]);
        assert_has(&page(&history, ""), expected);
    }
}

#[test]
fn each_attempt_and_run_shows_its_evidence() {
    let mut run = begin("release", &["write", "build", "test", "sign-off", "launch"], days_ago(1));
    let kinds = [Evidence::Claimed, Evidence::Executed, Evidence::Checked, Evidence::Approved, Evidence::Rejected];
    for (step, evidence) in kinds.into_iter().enumerate() {
        attempt(&mut run, step, 5, if step == 4 { error(None, "not today") } else { Notes::default() });
        let made = &mut run.steps[step].attempts[0];
        made.evidence = Some(evidence);
        made.tests_only = evidence == Evidence::Checked;
        made.decided_by = evidence.is_ruling().then(|| "lead@example.com".to_owned());
    }
    let html = page(&History::of(&[run]), "");
    for kind in ["claimed", "executed", "checked", "approved"] {
        assert_has(&html, &format!("<span class=\"badge {kind}\">1 {kind}</span>"));
        assert_has(&html, &format!("<span class=\"badge {kind}\">{kind}</span>"));
    }
    assert_has(&html, "<span class=\"badge failed\">1 rejected</span>");
    assert_has(&html, ">rejected</span> <small>by lead@example.com<");
    for mark in [">1 passed by changing only tests<", ">1 changed only tests<", ">changed only tests<"] {
        assert_has(&html, mark);
    }
}

#[test]
fn a_report_on_one_week_is_compared_with_the_weeks_before_it() {
    let run = |index: i64| quick_run(days_ago(index % 30) - Millis::HOUR, if index % 30 < 7 { 1810 } else { 1000 });
    let html = page(&History::of(&(0..90).map(run).collect::<Vec<_>>()), "--since 7d");
    assert_has(&html, "data-figure=\"runs\">21<");
    assert_has(&html, "<dt>Median <b>+81%</b></dt><dd>1.0s → 1.8s</dd>");
    assert_has(&html, "test <span class=\"badge regressed\">");
}

#[test]
fn a_cut_list_of_steps_keeps_the_dearest_and_its_totals_count_them_all() {
    let names: Vec<_> = (1..=30).map(|step| format!("step {step}")).collect();
    let mut run = begin("ci", &names.iter().map(String::as_str).collect::<Vec<_>>(), days_ago(1));
    (0..30).for_each(|step| attempt(&mut run, step, 1000 * (step as i64 + 1), Notes::default()));
    run.steps[0].attempts[0].usage = Some(usage(1234.25));
    let html = page(&History::of(&[run]), "");
    assert_has(&html, "21 of 30 steps");
    assert_has(&html, "data-figure=\"cost\">$1,234<");
    assert_has(&html, "<th>All steps</th><td data-label=\"Total time\">7m 45s</td><td data-label=\"Count\">30</td>");
}

#[test]
fn its_size_is_bounded_however_long_and_varied_the_text() {
    let run = |index: i64| {
        // Each of these characters grows when it is escaped.
        let mut random = Rng::with_seed(index as u64);
        let mut text =
            |length| (0..length).filter_map(|_| random.choice(['<', '"', '&', '\\', 'é'])).collect::<String>();
        let names = [text(200), text(200)];
        let mut run = begin(&text(200), &[&names[0], &names[1]], days_ago(index * 40));
        (run.user, run.branch, run.project) = (Some(text(200)), Some(text(200)), Some(text(200)));
        for step in [0, 1] {
            attempt(&mut run, step, 50, error(Some(&text(200)), &text(4000)));
            check(&mut run, step, &text(200), Outcome::Failed, None).output = Some(text(4000));
        }
        run
    };
    let html = History::of(&(0..120).map(run).collect::<Vec<_>>()).ask("report").ok().stdout;
    assert!((3_000_000..5_000_000).contains(&html.len()), "{}", html.len());
    for remark in ["50 of 120; --user takes any", "10 of 240 errors", "3,000 of 4,000 characters", "earlier runs"] {
        assert_has(&html, remark);
    }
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
