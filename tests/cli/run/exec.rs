#[cfg(unix)]
use std::{
    io::{BufRead, BufReader},
    os::unix::process::ExitStatusExt,
    process::Stdio,
};

use super::*;
use crate::support::assert_has;

#[test]
fn exec_passes_on_input_output_and_the_exit_status() {
    let project = Sandbox::plain();
    project.person("start");
    let finished = project
        .pipeline(&["exec", "validation", "--", "sh", "-c", "cat; echo oops >&2; exit 7"])
        .input("hello")
        .exits(7);
    assert_eq!(finished.stdout, "hello");
    assert_has(&finished.stderr, "oops");
    project.person("exec validation -- true");
    assert_eq!(
        project.lines("SELECT attempt, status, evidence, error_code, duration_ms >= 0 FROM steps"),
        ["1 failed executed EXIT_7 1", "2 completed executed null 1"]
    );
}

#[test]
fn exec_with_no_run_records_its_own_and_leaves_the_file_and_stop_alone() {
    let project = Sandbox::plain();
    assert_has(
        &project.pipeline(&words("exec build -- no-such-program")).session("A").exits(127).stderr,
        "could not be run",
    );
    project.stop("A").silent();
    project.agent("A", "exec build -- true");
    project.agent("A", "exec build -- true");
    assert_eq!(
        project.lines("SELECT pipeline, attempt, status FROM steps ORDER BY started_at"),
        ["exec 1 failed", "exec 2 completed", "exec 1 completed"]
    );
    assert!(!project.path(STATE_FILE).exists());
    project.stop("A").silent();
}

#[test]
fn parallel_execs_of_one_step_are_each_recorded() {
    let project = Sandbox::plain();
    std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(|| project.person("exec test -- sleep 0.2")))));
    assert_eq!(
        project.lines("SELECT count(*), min(duration_ms) >= 200 FROM steps WHERE status = 'completed'"),
        ["8 1"]
    );
}

#[cfg(unix)]
#[test]
fn a_signal_reaches_the_command_and_the_failure_is_recorded() {
    let project = Sandbox::plain();
    let mut child = project
        .pipeline(&["exec", "serve", "--", "sh", "-c", "echo up; exec sleep 60"])
        .command
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    project.program("sh", &["-c", &format!("kill -TERM {}", child.id())]).ok();
    assert_eq!(child.wait().unwrap().signal(), Some(15));
    assert_eq!(project.lines("SELECT status, error_code FROM steps"), ["failed SIGNAL_15"]);
}

#[test]
fn a_command_that_outlasts_its_run_is_recorded_and_does_not_reopen_it() {
    let project = Sandbox::plain();
    project.person("start");
    project.person("exec validation -- pipeline start");
    project.person("exec validation -- pipeline cancel");
    assert_eq!(project.statuses(), ["abandoned", "cancelled"]);
    assert_eq!(project.lines("SELECT status, evidence FROM steps"), ["completed executed"; 2]);
}

#[test]
fn a_mistyped_step_still_runs_and_draws_a_hint() {
    let project = Sandbox::plain();
    project.person("start");
    assert_has(&project.person("exec generatoin -- true").stderr, "Did you mean \"generation\"?");
}

#[cfg(unix)]
#[test]
fn a_second_signal_does_not_keep_the_ending_from_being_recorded() {
    let project = Sandbox::plain();
    let script = "echo up; exec sleep 60";
    let mut call = project.pipeline(&["exec", "serve", "--", "sh", "-c", script]);
    let mut child = call.command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    // With the write lock held here, the signals go on arriving after the command has ended.
    let lock = std::fs::File::open(project.database().with_added_extension("lock")).unwrap();
    lock.lock().unwrap();
    let writer = rusqlite::Connection::open(project.database()).unwrap();
    writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    project.program("sh", &["-c", &format!("for n in 1 2 3 4; do kill -TERM {}; sleep 0.05; done", child.id())]).ok();
    drop((writer, lock));
    assert_eq!(child.wait().unwrap().signal(), Some(15));
    assert_eq!(project.lines("SELECT status, error_code FROM steps"), ["failed SIGNAL_15"]);
}

#[cfg(unix)]
#[test]
fn a_signal_that_nohup_ignores_stays_ignored() {
    let project = Sandbox::plain();
    let script = "trap '' HUP; exec pipeline exec serve -- sh -c 'kill -HUP $PPID $$; sleep 0.1'";
    project.program("sh", &["-c", script]).ok();
}
