//! Ctrl-Z on one command holds up no other.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, WaitIdStatus, kill_process, waitid};
use serde_json::json;

use super::sample::{assert_sound, export, random_runs, recorded};
use crate::support::Sandbox;

/// Only a test that has gone wrong waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

#[track_caller]
fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    while began.elapsed() < PATIENCE {
        if let Some(found) = look() {
            return found;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    panic!("gave up waiting for {what}");
}

/// A command in a process group of its own, as a shell would start it. A test that fails does not leave it stopped.
struct Job(Child);

impl Job {
    fn start(sandbox: &Sandbox, arguments: &[&str]) -> Self {
        Self(
            sandbox
                .pipeline(arguments)
                .command
                .process_group(0)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }

    /// Waits until the kernel lists the process as holding the write lock or, if `waiting`, as in line for it.
    fn await_lock(&mut self, waiting: bool) {
        let pid = format!(" {} ", self.0.id());
        let is_it = |line: &str| line.contains("FLOCK") && line.contains(&pid) && line.contains("->") == waiting;
        wait_for("the lock", || {
            assert_eq!(self.0.try_wait().unwrap(), None, "it ended unseen");
            std::fs::read_to_string("/proc/locks").unwrap().lines().any(is_it).then_some(())
        });
    }

    /// Sends the signal, and waits until the process stops or ends. It is left for `Child` to reap.
    fn react_to(&self, signal: Signal) -> WaitIdStatus {
        let pid = Pid::from_child(&self.0);
        kill_process(pid, signal).unwrap();
        let options = WaitIdOptions::STOPPED | WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        wait_for("a stop or an exit", || waitid(WaitId::Pid(pid), options).unwrap())
    }

    fn suspend(&self) {
        assert!(self.react_to(Signal::TSTP).stopped(), "it ended");
    }

    fn resume_and_finish(self) {
        let status = self.react_to(Signal::CONT);
        assert!(!status.stopped(), "it stopped a second time");
        assert_eq!(status.exit_status(), Some(0));
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A `start` that was suspended while it waited for the lock, which is now free.
fn suspended_waiter(sandbox: &Sandbox) -> Job {
    let lock = File::open(sandbox.database().with_added_extension("lock")).unwrap();
    lock.lock().unwrap();
    let mut waiter = Job::start(sandbox, &["start"]);
    waiter.await_lock(true);
    waiter.suspend();
    lock.unlock().unwrap();
    waiter
}

/// The hook has to write in order to block, so it could not if the lock were held.
fn stop_blocks(sandbox: &Sandbox) -> bool {
    sandbox.hook("Stop", "A", json!({})).ok().json()["decision"] == "block"
}

#[test]
fn a_suspended_waiter_holds_nobody_up() {
    let sandbox = Sandbox::plain();
    sandbox.pipeline(&["start", "--loop"]).session("A").ok();
    let waiter = suspended_waiter(&sandbox);

    assert!(stop_blocks(&sandbox));
    waiter.resume_and_finish();
    assert_eq!(assert_sound(&sandbox.database()), 2);
}

/// On `fg`, the thread that takes the lock races the one that is still in the signal's handler.
#[test]
fn one_ctrl_z_stops_a_waiter_once() {
    let sandbox = Sandbox::plain();
    sandbox.pipeline(&["start"]).ok();
    for _ in 0..20 {
        suspended_waiter(&sandbox).resume_and_finish();
    }
    assert_eq!(assert_sound(&sandbox.database()), 21);
}

#[test]
fn an_import_and_a_pruning_are_suspended_between_transactions() {
    let sandbox = Sandbox::plain();
    sandbox.write("runs.jsonl", export(&recorded(&random_runs(1, 3000)), &["history"]));
    sandbox.pipeline(&["start", "--loop"]).session("A").ok();
    for job in [&["import", "runs.jsonl"][..], &["db", "prune", "--before", "2026-04-01", "--yes"]] {
        let before = assert_sound(&sandbox.database());
        let mut child = Job::start(&sandbox, job);
        child.await_lock(false);
        child.suspend();

        assert!(stop_blocks(&sandbox), "{job:?}");
        child.resume_and_finish();
        assert!(assert_sound(&sandbox.database()).abs_diff(before) > 2000);
    }
}
