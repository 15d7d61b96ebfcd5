//! The project's checks, as the gate of every turn and of every run's success.

use serde_json::json;

use super::{Answer, COMPLETE, STEPS};
use crate::support::{Sandbox, assert_has};

/// Fails while `app.js` holds BUG, and counts its runs outside the project.
pub const CHECKS: &str = "checks:\n  - {type: tests_pass, name: tests, command: 'echo >> ~/runs; ! grep BUG app.js'}\n";

pub fn project(settings: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.configure(&format!("{CHECKS}{settings}"));
    sandbox.write("app.js", "fine\n");
    sandbox.git(&["add", "-A"]);
    sandbox.git(&["commit", "-qm", "app"]);
    sandbox
}

impl Sandbox {
    pub(super) fn prompt(&self, session: &str) -> Answer {
        self.event("UserPromptSubmit", session, json!({"prompt": "Go"}))
    }

    pub(super) fn checks_run(&self) -> usize {
        std::fs::read(self.home.join("runs")).map_or(0, |lines| lines.len())
    }

    /// One turn in which the agent writes a file and never mends anything. Returns how often it was sent back.
    fn stubborn_turn(&self, file: &str, content: &str) -> usize {
        self.prompt("s");
        self.write(file, content);
        (0..20).take_while(|_| self.stop("s").blocks()).count()
    }
}

#[test]
fn a_turn_that_breaks_the_tests_is_sent_back_until_they_pass() {
    let sandbox = project("");
    sandbox.prompt("s").silent();
    sandbox.write("app.js", "BUG\n");
    let block = sandbox.stop("s");
    assert_has(block.reason(), "attempt 1 of 5");
    assert_has(block.reason(), "pipeline pause --reason");
    sandbox.write("app.js", "mended\n");

    assert_eq!(sandbox.stop("s").allowed(), "✓ Checks passed: tests");
    let attempts = sandbox.lines("SELECT kind, attempt, status, evidence FROM steps");
    assert_eq!(attempts, ["turn 1 failed checked", "turn 2 completed checked"]);
    assert_eq!(sandbox.checks_run(), 2);
    sandbox.person("status --check");
}

#[test]
fn a_question_runs_no_check_whatever_a_person_or_another_hook_wrote() {
    let sandbox = project("");
    sandbox.write("app.js", "BUG of a person's\n");
    sandbox.prompt("s");
    sandbox.write("hook.log", "stopped\n");
    sandbox.stop("s").silent();
    assert_eq!((sandbox.checks_run(), sandbox.statuses().len()), (0, 0));
}

#[test]
fn a_commit_hides_no_change_and_is_none_itself() {
    let sandbox = project("");
    sandbox.write("notes.txt", "from before");
    sandbox.prompt("s");
    sandbox.git(&["add", "-A"]);
    sandbox.git(&["commit", "-qm", "notes"]);
    sandbox.stop("s").silent();

    sandbox.prompt("s");
    sandbox.write("app.js", "BUG\n");
    sandbox.git(&["commit", "-qam", "bug"]);
    assert!(sandbox.stop("s").blocks());
}

#[test]
fn what_a_turn_left_unchecked_is_caught_in_the_next() {
    for (endings, next) in [(&["Interrupt"][..], "s"), (&["StopFailure"], "s"), (&["Interrupt", "SessionEnd"], "new")] {
        let sandbox = project("");
        sandbox.prompt("s");
        sandbox.write("app.js", "BUG\n");
        for ending in endings {
            sandbox.event(ending, "s", json!({}));
        }
        sandbox.prompt(next);
        assert!(sandbox.stop(next).blocks(), "{endings:?}");
    }
}

#[test]
fn after_the_last_attempt_the_turn_fails_and_an_old_failure_costs_one_block() {
    let sandbox = project("");
    assert_eq!(sandbox.stubborn_turn("app.js", "BUG\n"), 4);
    assert_eq!(sandbox.statuses(), ["failed"]);
    sandbox.pipeline(&["status", "--check"]).exits(1);

    assert_eq!(sandbox.stubborn_turn("other.js", "unrelated\n"), 1);
    assert_has(&sandbox.lines("SELECT reason FROM runs ORDER BY started_at")[1], "failing before the turn began");

    sandbox.write("app.js", "mended by a person\n");
    assert_eq!(sandbox.stubborn_turn("app.js", "BUG again\n"), 4);
}

#[test]
fn the_person_is_told_when_a_turn_fails() {
    let sandbox = project("loop: {maxAttempts: 1}\n");
    sandbox.prompt("s");
    sandbox.write("app.js", "BUG\n");
    assert_has(sandbox.stop("s").allowed(), "✗ The project's checks have not passed");
}

#[test]
fn a_pause_excuses_one_turn_whether_it_comes_before_or_after_the_block() {
    for is_blocked_first in [true, false] {
        let sandbox = project("");
        sandbox.prompt("s");
        sandbox.write("app.js", "BUG on purpose\n");
        assert!(!is_blocked_first || sandbox.stop("s").blocks());
        sandbox.agent("s", "pause --reason test-first");
        assert_has(sandbox.stop("s").allowed(), "test-first");

        sandbox.prompt("s");
        sandbox.stop("s").silent();
        assert!(sandbox.stubborn_turn("app.js", "BUG still\n") > 0);
        assert_eq!(sandbox.statuses(), ["cancelled", "failed"]);
    }
}

#[test]
fn a_run_that_was_paused_earlier_does_not_switch_the_checks_off() {
    let sandbox = project("");
    sandbox.prompt("s");
    sandbox.agent("s", "start --loop");
    sandbox.person("pause");
    sandbox.write("app.js", "BUG\n");
    sandbox.stop("s").allowed();
    assert_eq!(sandbox.stubborn_turn("app.js", "BUG again\n"), 4);
}

#[test]
fn planning_and_background_work_put_the_check_off_and_a_wake_up_does_not() {
    let sandbox = project("");
    sandbox.prompt("s");
    sandbox.write("app.js", "BUG\n");
    sandbox.event("Stop", "s", json!({"permission_mode": "plan"})).silent();
    sandbox.event("Stop", "s", json!({"background_tasks": [{"type": "workflow", "status": "running"}]})).silent();
    assert_eq!(sandbox.checks_run(), 0);

    sandbox.event("UserPromptSubmit", "s", json!({"prompt": "<task-notification>"}));
    assert!(sandbox.event("Stop", "s", json!({"session_crons": [{"recurring": false}]})).blocks());
}

#[test]
fn a_run_succeeds_only_once_the_projects_checks_hold_and_they_run_once_for_it() {
    let sandbox = project("");
    sandbox.prompt("s");
    sandbox.agent("s", "start");
    sandbox.write("app.js", "BUG\n");
    STEPS[..3].iter().for_each(|step| drop(sandbox.agent("s", &format!("step complete {step}"))));
    sandbox.pipeline(&["step", "complete", STEPS[3]]).session("s").exits(1);
    assert!(sandbox.stop("s").blocks());

    sandbox.write("app.js", "mended\n");
    assert_has(sandbox.stop("s").allowed(), COMPLETE);
    assert_eq!((sandbox.statuses(), sandbox.checks_run()), (vec!["succeeded".to_owned()], 3));
}

#[test]
fn the_projects_checks_make_no_claimed_step_look_checked() {
    let sandbox = project("");
    sandbox.agent("s", "start");
    STEPS.iter().for_each(|step| drop(sandbox.agent("s", &format!("step complete {step}"))));
    assert_has(sandbox.stop("s").allowed(), "4 steps claimed; checks passed: tests");
}

#[test]
fn a_turn_in_the_middle_of_a_run_is_gated_and_a_lone_exec_is_not() {
    let sandbox = project("");
    sandbox.agent("s", "start");
    assert_eq!(sandbox.stubborn_turn("app.js", "BUG\n"), 4);
    sandbox.person("exec build -- true");
    assert_eq!(sandbox.statuses(), ["running", "failed", "succeeded"]);
}

#[test]
fn taking_the_checks_away_is_never_silent() {
    let sandbox = project("");
    sandbox.prompt("s");
    sandbox.write("app.js", "BUG\n");
    sandbox.configure("");
    assert_has(sandbox.stop("s").allowed(), "checks were removed");

    let sandbox = project("pipelines: {one: {steps: [only]}}\n");
    sandbox.agent("s", "start one");
    sandbox.configure("pipelines: {one: {steps: [only]}}\n");
    assert_has(&sandbox.pipeline(&["step", "complete", "only"]).session("s").exits(1).stderr, "checks changed");
}

#[test]
fn a_check_that_takes_files_gets_those_of_the_turn() {
    let sandbox = Sandbox::new();
    sandbox.configure("checks:\n  - {type: lint_pass, command: '! grep -H BUG $OUTPUT_PATH'}\n");
    sandbox.write("old.js", "BUG\n");
    assert_eq!(sandbox.stubborn_turn("new.js", "fine\n"), 0);

    // The run's own checks never saw a file that changed before it began.
    sandbox.prompt("s");
    sandbox.write("new.js", "BUG\n");
    sandbox.agent("s", "start");
    STEPS.iter().for_each(|step| drop(sandbox.agent("s", &format!("step complete {step}"))));
    assert_has(sandbox.stop("s").reason(), "new.js:BUG");
}

#[test]
fn the_turn_is_checked_wherever_the_agent_has_gone() {
    let sandbox = project("");
    sandbox.prompt("s");
    sandbox.git(&["worktree", "add", "-q", ".claude/worktrees/side"]);
    sandbox.write(".claude/worktrees/side/app.js", "BUG\n");
    assert!(sandbox.event("Stop", "s", json!({"cwd": sandbox.path(".claude/worktrees/side")})).blocks());

    let sandbox = project("");
    sandbox.git(&["init", "-q", "api"]);
    sandbox.prompt("s");
    sandbox.write("app.js", "BUG\n");
    assert!(sandbox.event("Stop", "s", json!({"cwd": sandbox.path("api")})).blocks());
}

#[test]
fn checks_that_are_set_in_mid_session_see_what_is_not_committed() {
    let sandbox = Sandbox::new();
    sandbox.prompt("s");
    sandbox.configure(CHECKS);
    sandbox.write("app.js", "BUG\n");
    assert!(sandbox.stop("s").blocks());
}

#[test]
fn check_runs_the_projects_checks_and_records_them_on_request() {
    let sandbox = project("");
    assert_has(&sandbox.person("check").stdout, "passed");
    sandbox.person("check --record");
    sandbox.write("app.js", "BUG\n");
    sandbox.pipeline(&["check"]).exits(1);
    sandbox.pipeline(&["check", "--record"]).exits(1);

    assert_eq!(sandbox.statuses(), ["succeeded", "failed"]);
    let recorded = sandbox.lines("SELECT pipeline, outcome, dirty + 0 FROM checks ORDER BY started_at");
    assert_eq!(recorded, ["check passed 0", "check failed 1"]);
    assert_has(&Sandbox::new().pipeline(&["check"]).exits(1).stderr, "init --check");
}

#[test]
fn each_work_tree_that_the_turn_changed_is_checked_and_no_other() {
    for (broken, last) in [("../side", "."), (".", "../side")] {
        let sandbox = project("");
        sandbox.git(&["worktree", "add", "-q", "../side"]);
        let within =
            |directory: &str| json!({"cwd": pipeline_history::os::real_path(sandbox.path(directory)).unwrap()});
        sandbox.write("notes.txt", "not in the worktree");
        sandbox.prompt("s");
        sandbox.event("PostToolBatch", "s", within("../side"));
        sandbox.event("Stop", "s", within("../side")).silent();

        sandbox.prompt("s");
        sandbox.write(&format!("{broken}/app.js"), "BUG\n");
        sandbox.event("PostToolBatch", "s", within("../side"));
        assert_has(sandbox.event("Stop", "s", within(last)).reason(), "In the work tree");
        assert_eq!(sandbox.checks_run(), 1);
    }
}

#[test]
fn work_without_a_prompt_that_ends_in_esc_is_caught_too() {
    let sandbox = project("");
    sandbox.prompt("s");
    sandbox.stop("s").silent();
    sandbox.write("app.js", "BUG after another hook's block\n");
    sandbox.event("Interrupt", "s", json!({}));
    sandbox.prompt("s");
    assert!(sandbox.stop("s").blocks());
}

#[test]
fn unchecked_changes_outlast_a_weekend() {
    let sandbox = project("");
    let on = |day: u32, event: &str, session: &str| {
        Answer::of(sandbox.hook(event, session, json!({})).at(&format!("2027-01-{day:02}T10:00:00Z")).ok())
    };
    on(8, "UserPromptSubmit", "s");
    sandbox.write("app.js", "BUG\n");
    on(8, "SessionEnd", "s");
    on(11, "UserPromptSubmit", "new");
    assert!(on(11, "Stop", "new").blocks());
}

#[test]
fn a_paused_run_says_that_its_turn_went_unchecked() {
    let sandbox = project("");
    sandbox.prompt("s");
    sandbox.agent("s", "start");
    sandbox.write("app.js", "BUG\n");
    sandbox.agent("s", "pause --reason database");
    assert_has(sandbox.stop("s").allowed(), "have not passed on this turn's changes");
}

#[test]
fn pause_means_the_turn_unless_the_agent_is_at_work_on_a_run() {
    let sandbox = project("");
    sandbox.person("start --loop");
    sandbox.prompt("s");
    sandbox.write("app.js", "BUG\n");
    sandbox.agent("s", "pause --reason meant");
    sandbox.stop("s").allowed();
    assert_eq!(sandbox.statuses(), ["running", "paused"]);
}

#[test]
fn a_new_check_or_a_new_hook_outdates_a_pass() {
    let sandbox = project("");
    assert_eq!(sandbox.stubborn_turn("app.js", "changed\n"), 0);
    sandbox.write(".claude/last-stop.json", "{}");
    sandbox.person("status --check");
    sandbox.write(".claude/hooks/new.sh", "exit 1");
    assert_has(&sandbox.pipeline(&["status", "--check"]).exits(1).stdout, "new.sh");
    sandbox.configure("checks: [{type: tests_pass, command: 'false'}]\n");
    assert_has(&sandbox.pipeline(&["status", "--check"]).exits(1).stdout, "checks have changed");
}
