//! The faults that take Unix to bring about: resource limits, permissions, links and a deleted directory.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;

use super::*;
use crate::support::{Call, binary};

fn stop_payload(project: &Sandbox) -> String {
    json!({"hook_event_name": "Stop", "session_id": "A", "cwd": project.root}).to_string()
}

#[test]
fn a_disk_that_takes_no_more_is_reported_and_loses_nothing() {
    let project = looping();
    // No file may grow past 32 KiB: enough for SQLite's shared memory, and not for this transaction's log.
    let cramped =
        |line: &str| project.program("sh", &["-c", &format!("trap '' XFSZ; ulimit -f 64; exec pipeline {line}")]);
    let bulk = format!("step start validation --meta bulk={}", "x".repeat(60_000));
    assert_has(&cramped(&bulk).exits(1).stderr, "free");
    let full =
        project.program("sh", &["-c", "trap '' XFSZ; ulimit -f 0; exec pipeline hook"]).input(stop_payload(&project));
    assert_has(Answer::of(full.ok()).allowed(), "free");
    assert_sound(&project);
    assert_eq!(project.lines("SELECT event FROM events"), ["run_started"]);
    assert!(project.stop("A").blocks());
}

/// Root ignores permissions, so under root the project is given to somebody else, who runs a copy of the binary.
fn without_privileges(project: &Sandbox) -> impl Fn(&str) -> Call {
    const NOBODY: u32 = 65534;
    let is_root = project.root.metadata().unwrap().uid() == 0;
    let copy = project.home.join("pipeline");
    project.program("cp", &[binary(), copy.to_str().unwrap()]).ok();
    if is_root {
        project.program("chown", &["-R", &NOBODY.to_string(), project.home.to_str().unwrap()]).ok();
    }
    move |line| {
        let mut call = project.program(copy.to_str().unwrap(), &words(line));
        if is_root {
            call.command.uid(NOBODY).gid(NOBODY);
        }
        call
    }
}

fn set_mode(path: impl AsRef<Path>, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

#[test]
fn a_read_only_directory_can_still_be_read_and_never_blocks() {
    let project = looping();
    let call = without_privileges(&project);
    project.program("chmod", &["-R", "a-w", project.home.to_str().unwrap()]).ok();
    assert_has(Answer::of(call("hook").input(stop_payload(&project)).ok()).allowed(), "permissions");
    assert_has(&call("step start validation").exits(1).stderr, "permissions");
    assert_has(&call("history").ok().stdout, "running");
    project.program("chmod", &["-R", "u+w", project.home.to_str().unwrap()]).ok();
}

#[test]
fn a_database_that_was_queried_while_read_only_takes_writes_again() {
    let project = looping();
    let call = without_privileges(&project);
    set_mode(project.database(), 0o444);
    for query in ["history", "durations", "export history", "status"] {
        call(query).ok();
    }
    assert_has(&call("start").exits(1).stderr, "history.db is read-only");
    set_mode(project.database(), 0o644);
    call("start").ok();
}

#[test]
fn a_read_only_file_that_another_program_left_beside_the_database_is_named() {
    for name in ["history.db-shm", "history.db-wal"] {
        let project = looping();
        let leftover = project.database().with_file_name(name);
        // SQLite itself mends the permissions of an empty one.
        fs::write(&leftover, [0; 3]).unwrap();
        let call = without_privileges(&project);
        set_mode(&leftover, 0o444);
        assert_has(&call("start").exits(1).stderr, &format!("{name} is read-only"));
        set_mode(&leftover, 0o644);
        call("start").ok();
    }
}

#[test]
fn a_read_only_history_of_an_older_format_is_read_and_left_as_it_is() {
    let project = Sandbox::plain();
    let stored = include_bytes!("../../../fixtures/v3.db");
    project.write("old.db", stored);
    let call = without_privileges(&project);
    set_mode(project.path("old.db"), 0o444);
    assert_eq!(call("export history --db old.db").ok().stdout.lines().count(), 12);
    assert_has(&call("start --db old.db").exits(1).stderr, "old.db is read-only");
    assert!(fs::read(project.path("old.db")).unwrap() == stored);
}

#[test]
fn a_deleted_working_directory_is_no_obstacle() {
    let project = looping();
    assert!(project.event("Stop", "A", json!({"cwd": project.path("gone/too")})).blocks());
    let from_deleted = |line: &str| {
        project.program("sh", &["-c", &format!("mkdir gone && cd gone && rmdir ../gone && exec pipeline {line}")])
    };
    assert!(Answer::of(from_deleted("hook").input(stop_payload(&project)).ok()).blocks());
    assert_has(&from_deleted("status").exits(1).stderr, "if it was deleted");
}

#[test]
fn where_wal_is_refused_the_rollback_journal_serves() {
    for existing in [false, true] {
        let project = if existing { looping() } else { Sandbox::plain() };
        // SQLite's shared memory cannot be made, which is how network and WSL mounts refuse WAL.
        fs::create_dir_all(project.path(".claude/pipeline")).unwrap();
        std::os::unix::fs::symlink("nowhere", project.path(".claude/pipeline/history.db-shm")).unwrap();
        project.agent("A", "start --loop");
        in_parallel(4, |session| drop(project.agent(session, "start")));
        assert!(project.stop("A").blocks());
        assert_eq!(project.statuses().len(), 5 + usize::from(existing));
        assert_eq!(
            sqlite(&project).query_row("PRAGMA journal_mode", [], |row| row.get::<_, String>(0)).unwrap(),
            "delete"
        );
    }
}
