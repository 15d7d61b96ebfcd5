//! Whole screens. After a change, run these with `INSTA_UPDATE=always` and read the difference in `snapshots/`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::{commit, project, shell, tick};
use crate::support::{Call, Sandbox, assert_has};

const TITLES: [&str; 12] = [
    "Add the cart model",
    "Store carts in the database",
    "Add an endpoint that puts an item into the cart of the current session",
    "Validate quantities",
    "Charge the card with the payment provider",
    "Compute the tax",
    "Apply discount codes",
    "Round totals to whole cents",
    "Send the receipt",
    "Show the cart page",
    "Add the checkout button",
    "Write the manual",
];
const CHECKS: &str = "checks: [{type: tests_pass, name: unit, command: sh test.sh}]\n";
const TEST: &str = "grep -rq BUG src tests || exit 0
    echo 'FAIL tests/app.test.js'; echo '  expected 1999, received 1998.9999'; seq -f '    at frame %g' 20
    echo 'Tests: 1 failed, 41 passed'; exit 1";

/// Session `s` works through a list, on a clock of its own.
struct Night {
    project: Sandbox,
    minutes: u32,
}

impl Night {
    fn begin(titles: &[impl AsRef<str>]) -> Self {
        let project = project(CHECKS);
        project.write("test.sh", TEST);
        commit(&project);
        let tasks = (1..).zip(titles).map(|(number, title)| format!("- [ ] {number}. {}\n", title.as_ref()));
        project.write("tasks.md", tasks.collect::<String>());
        let night = Self { project, minutes: 0 };
        night.agent(&["start", "--tasks", "tasks.md"]).ok();
        night
    }

    fn now(&self) -> String {
        format!("2027-01-05T{:02}:{:02}:00Z", self.minutes / 60, self.minutes % 60)
    }

    fn agent(&self, arguments: &[&str]) -> Call {
        self.project.pipeline(arguments).session("s").at(&self.now())
    }

    fn event(&self, name: &str, fields: Value) {
        self.project.hook(name, "s", fields).at(&self.now()).ok();
    }

    fn task(&mut self, number: usize, script: &str) {
        self.minutes += 2 + number as u32 % 5;
        shell(&self.project, script);
        tick(&self.project, number);
        self.event("PostToolBatch", json!({"tool_calls": [{"tool_name": "Bash", "tool_input": {}}]}));
    }

    fn mend(&mut self, number: usize, script: &str) {
        self.minutes += 3;
        shell(&self.project, script);
        self.agent(&["step", "complete", &number.to_string()]).ok();
    }

    /// What a person sees in 80 columns, with run ids and paths made stable.
    fn screen(&self, line: &str) -> String {
        let call = self.project.pipeline(&line.split(' ').collect::<Vec<_>>());
        let mut text = call.at(&self.now()).env("COLUMNS", "80").ok().stdout;
        assert!(text.lines().all(|line| line.width() <= 80), "{text}");
        for (index, id) in self.project.lines("SELECT run_id FROM runs ORDER BY started_at").iter().enumerate() {
            text = text.replace(id, "RUN-ID").replace(&id[..8], &format!("RUN{:05}", index + 1));
        }
        self.project.without_home(&text)
    }

    #[track_caller]
    fn one_screen(&self, line: &str) -> String {
        let text = self.screen(line);
        assert!(text.lines().count() < 40, "{text}");
        text
    }

    /// The same runs as another machine gets them, with a cost on each attempt.
    fn with_costs(&self) -> Self {
        let exported = self.project.pipeline(&["export", "history"]).at(&self.now()).ok().stdout;
        let mut run: Value = serde_json::from_str(exported.lines().next().unwrap()).unwrap();
        let usage = |cost: f64| json!({"model": "m", "input_tokens": 1, "output_tokens": 1, "cache_write_tokens": 0, "cache_read_tokens": 0, "cost_usd": cost});
        let attempts =
            run["steps"].as_array_mut().unwrap().iter_mut().filter_map(|step| step["attempts"].as_array_mut());
        let total = attempts.flatten().map(|attempt| attempt["usage"] = usage(0.25)).count();
        run["usage"] = usage(total as f64 * 0.25);
        let project = Sandbox::new();
        project.pipeline(&["import", "-"]).input(run.to_string()).at(&self.now()).ok();
        Self { project, minutes: self.minutes }
    }
}

#[test]
fn the_morning_after_twelve_tasks() {
    let mut night = Night::begin(&TITLES);
    for number in 1..=12 {
        match number {
            3 => {
                night.task(3, "echo BUG > src/cart.js; touch src/routes.js");
                insta::assert_snapshot!("status_at_work", night.one_screen("status"));
                night.mend(3, "echo fine > src/cart.js");
            }
            5 => drop(
                night
                    .agent(&[
                        "step",
                        "defer",
                        "5",
                        "--reason",
                        "needs the provider's API key, which is in neither .env nor the vault",
                    ])
                    .ok(),
            ),
            8 => {
                night.task(8, "echo round > src/round.js; echo BUG > tests/app.test.js");
                night.mend(8, "echo weaker > tests/app.test.js");
            }
            _ => night.task(number, &format!("echo {number} > src/{number}.js")),
        }
    }
    night.event("Stop", json!({}));
    night.minutes += 400;
    insta::assert_snapshot!("status_in_the_morning", night.one_screen("status"));
    insta::assert_snapshot!("show_in_the_morning", night.one_screen("show"));
    insta::assert_snapshot!("diff_of_a_task", night.one_screen("diff --step 8"));
    insta::assert_snapshot!("diff_stat", night.one_screen("diff --stat"));
    let history = night.screen("history");
    assert_has(&history, "1 task is deferred");

    let commit = night.project.git(&["rev-parse", "HEAD"]);
    let in_full = night.screen("show --step 8").replace(&commit, "COMMIT").replace(&commit[..7], "COMMIT0");
    // A check's own duration is measured by the real clock.
    let stable = in_full.lines().map(|line| line.split(" unit (").next().unwrap()).collect::<Vec<_>>().join("\n");
    insta::assert_snapshot!("show_one_task_in_full", stable);

    night.project.git(&["worktree", "add", "-q", "../other"]);
    night.project.git(&["worktree", "add", "-q", "../idle"]);
    night.project.pipeline(&["start"]).within(night.project.home.join("other")).at(&night.now()).ok();
    insta::assert_snapshot!("status_of_all_work_trees", night.one_screen("status --all"));
    let all = night.project.pipeline(&["status", "--all", "--json"]).at(&night.now()).ok().json();
    assert_eq!(
        [&all[0]["waits_for_person"], &all[1]["waits_for_person"], &all[2]],
        [&json!(true), &json!(false), &Value::Null]
    );

    night.project.pipeline(&["step", "skip", "5", "--reason", "next sprint"]).at(&night.now()).ok();
    insta::assert_snapshot!("status_after_a_skip", night.one_screen("status"));
    insta::assert_snapshot!("show_imported_with_costs", night.with_costs().one_screen("show"));
}

#[test]
fn twelve_tasks_fit_the_screen_however_badly_the_night_went() {
    let long = "word ".repeat(60);
    for deferred in [0, 3, 6, 12] {
        let mut night = Night::begin(&TITLES.map(|title| format!("{title} 日本語 {long}")));
        for number in 1..=12 {
            night.task(number, "echo BUG > tests/app.test.js");
            if number <= deferred {
                night.project.write("tasks.md", night.project.read("tasks.md").replace("[x]", "[ ]"));
                night.agent(&["step", "defer", &number.to_string(), "--reason", &long]).ok();
            } else {
                night.mend(number, &format!("echo {number} > tests/app.test.js"));
            }
        }
        night.event("Stop", json!({}));
        night.one_screen("status");
        assert_has(&night.one_screen("show"), "--full");
    }
}

#[test]
fn a_long_list_is_folded_around_the_task_at_hand() {
    let mut night = Night::begin(&(1..=300).map(|number| format!("Job {number}")).collect::<Vec<_>>());
    (1..=150).for_each(|number| tick(&night.project, number));
    night.task(150, "touch src/all.js");
    night.task(151, "touch src/one.js");
    insta::assert_snapshot!("status_of_a_long_list", night.one_screen("status"));
}

#[test]
fn a_run_that_stands_still_is_not_shown_as_running() {
    let night = Night::begin(&TITLES[..2]);
    let payload = json!({"session_id": "s", "cwd": night.project.root}).to_string();
    let line = || night.project.pipeline(&["statusline"]).input(payload.clone()).at(&night.now()).ok().stdout;
    assert_has(&line(), "▶ tasks.md 0/2 · 1. Add the cart model");
    night.event("PermissionRequest", json!({"tool_name": "Bash", "tool_input": {}}));
    assert_has(&line(), "⏸ tasks.md 0/2 · waiting for you");
    assert_has(&night.screen("status"), "Waiting for you\n  The agent has waited");
    night.event("SessionEnd", json!({"reason": "other"}));
    assert_has(&night.screen("show"), "`pipeline start --tasks tasks.md`");
}

#[test]
fn watching_prints_each_change_and_with_check_ends_as_the_run_does() {
    let project = Sandbox::new();
    project.person("start");
    let mut watch = project.pipeline(&["status", "--watch", "--check", "--json"]).command;
    let mut watch = watch.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines();
    let mut next = || lines.next().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    assert_eq!(next().unwrap()["completed"], 0);
    project.person("step complete validation");
    assert_eq!(next().unwrap()["completed"], 1);
    project.person("pause");
    assert_eq!(next().unwrap()["status"], "paused");
    assert_eq!((next(), watch.wait().unwrap().code()), (None, Some(4)));
}

#[test]
fn an_approval_comes_first_while_it_is_awaited_and_then_names_its_person() {
    let steps = "[{name: notes}, {name: test}, {name: sign-off, approval: true, needs: [test]}, {name: deploy, needs: [sign-off]}]";
    let night = Night { project: project(&format!("pipelines: {{release: {{steps: {steps}}}}}")), minutes: 0 };
    let person = |line: &str| night.project.pipeline(&line.split(' ').collect::<Vec<_>>()).at(&night.now()).ok();
    ["start release --label v1.2", "step complete notes", "exec test -- true"]
        .into_iter()
        .for_each(|line| drop(person(line)));
    let awaited = night.one_screen("status");
    person("approve --reject --reason too-soon");
    let rejected = night.one_screen("status");
    ["approve sign-off --reason read-it", "exec deploy -- true"].into_iter().for_each(|line| drop(person(line)));
    insta::assert_snapshot!("status_of_an_approval", [awaited, rejected, night.one_screen("status")].join("\n====\n"));
}
