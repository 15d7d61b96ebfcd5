//! Ctrl-Z on one command holds up no other.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
use serde_json::json;

use super::sample::{assert_sound, export, random_runs, recorded};
use crate::support::Sandbox;

/// In a process group of its own, as a shell would start it.
fn spawn(sandbox: &Sandbox, arguments: &[&str]) -> Child {
    sandbox.pipeline(arguments).command.process_group(0).stdout(Stdio::null()).spawn().unwrap()
}

/// Waits until the kernel lists the process as holding the write lock or, if `waiting`, as in line for it.
fn await_lock(child: &mut Child, waiting: bool) {
    let pid = format!(" {} ", child.id());
    let is_it = |line: &str| line.contains("FLOCK") && line.contains(&pid) && line.contains("->") == waiting;
    while !std::fs::read_to_string("/proc/locks").unwrap().lines().any(is_it) {
        assert_eq!(child.try_wait().unwrap(), None, "it ended unseen");
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn suspend(child: &Child) {
    kill_process(Pid::from_child(child), Signal::TSTP).unwrap();
    let (_, status) = waitpid(Some(Pid::from_child(child)), WaitOptions::UNTRACED).unwrap().unwrap();
    assert!(status.stopped());
}

fn resume_and_finish(mut child: Child) {
    kill_process(Pid::from_child(&child), Signal::CONT).unwrap();
    assert!(child.wait().unwrap().success());
}

/// The hook has to write in order to block, so it could not if the lock were held.
fn stop_blocks(sandbox: &Sandbox) -> bool {
    sandbox.hook("Stop", "A", json!({})).ok().json()["decision"] == "block"
}

#[test]
fn a_suspended_waiter_holds_nobody_up() {
    let sandbox = Sandbox::plain();
    sandbox.pipeline(&["start", "--loop"]).session("A").ok();
    let lock = File::open(sandbox.database().with_added_extension("lock")).unwrap();
    lock.lock().unwrap();
    let mut waiter = spawn(&sandbox, &["start"]);
    await_lock(&mut waiter, true);
    suspend(&waiter);
    lock.unlock().unwrap();

    assert!(stop_blocks(&sandbox));
    resume_and_finish(waiter);
    assert_eq!(assert_sound(&sandbox.database()), 2);
}

#[test]
fn an_import_and_a_pruning_are_suspended_between_transactions() {
    let sandbox = Sandbox::plain();
    sandbox.write("runs.jsonl", export(&recorded(&random_runs(1, 3000)), &["history"]));
    sandbox.pipeline(&["start", "--loop"]).session("A").ok();
    for job in [&["import", "runs.jsonl"][..], &["db", "prune", "--before", "2026-04-01", "--yes"]] {
        let before = assert_sound(&sandbox.database());
        let mut child = spawn(&sandbox, job);
        await_lock(&mut child, false);
        suspend(&child);

        assert!(stop_blocks(&sandbox), "{job:?}");
        resume_and_finish(child);
        assert!(assert_sound(&sandbox.database()).abs_diff(before) > 2000);
    }
}
