//! Contention, kills, and a machine that misbehaves. In each, the hook lets the session go on and says why.

use std::fs;
use std::io::Read;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;

use super::*;
use crate::support::{BINARY, Call, assert_has};

/// A project whose next Stop would block, and so has to write.
fn looping() -> Sandbox {
    let project = Sandbox::plain();
    project.agent("A", "start --loop");
    project
}

fn sqlite(project: &Sandbox) -> rusqlite::Connection {
    rusqlite::Connection::open(project.database()).unwrap()
}

fn assert_sound(project: &Sandbox) {
    assert_eq!(sqlite(project).query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(), "ok");
}

fn stop_payload(project: &Sandbox) -> String {
    json!({"hook_event_name": "Stop", "session_id": "A", "cwd": project.root}).to_string()
}

fn in_parallel(writers: usize, work: impl Fn(&str) + Sync) {
    let work = &work;
    std::thread::scope(|scope| (0..writers).for_each(|writer| drop(scope.spawn(move || work(&format!("S{writer}"))))));
}

#[test]
fn thirty_two_processes_meet_a_new_database() {
    let project = Sandbox::new();
    in_parallel(32, |session| drop(project.agent(session, "start")));
    assert_eq!(project.statuses(), ["running"; 32]);
}

#[test]
fn thirty_two_writers_beside_a_long_export_lose_nothing() {
    let project = Sandbox::plain();
    project.person("start");
    for _ in 0..8 {
        project.person("step start validation");
        project.person(&format!("step fail validation --meta bulk={}", "x".repeat(60_000)));
    }
    // Nobody reads past the first byte, so the export stalls on its pipe for the whole test.
    let mut export = project.pipeline(&["export"]).command.stdout(Stdio::piped()).spawn().unwrap();
    export.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    in_parallel(32, |session| {
        project.agent(session, "start");
        for turn in 0..100 {
            project.agent(session, if turn % 2 == 0 { "step start generation" } else { "step complete generation" });
        }
    });
    assert_eq!(export.try_wait().unwrap(), None);
    assert!(export.wait_with_output().unwrap().status.success());
    assert_eq!(project.lines("SELECT count(*), count(duration_ms), max(attempt) FROM steps WHERE step = 'generation' AND status = 'completed'"), ["1600 1600 50"]);
    assert_eq!(project.lines("SELECT count(*) FROM events WHERE step = 'generation'"), ["3200"]);
    assert_eq!(project.exported()["steps"]["generation"]["status"], "completed", "the file never goes backwards");
}

/// Runs a command and kills it somewhere within `span`. Returns whether it exited 0 first.
fn killed(project: &Sandbox, line: &str, span: Duration, random: &mut fastrand::Rng) -> bool {
    let mut child = project.pipeline(&words(line)).command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    std::thread::sleep(span.mul_f64(random.f64() * 1.3));
    child.kill().unwrap();
    child.wait().unwrap().success()
}

fn timed(project: &Sandbox, line: &str) -> Duration {
    let began = Instant::now();
    project.person(line);
    began.elapsed()
}

#[test]
fn a_kill_during_a_write_loses_nothing_that_was_acknowledged() {
    let (project, mut random) = (Sandbox::plain(), fastrand::Rng::with_seed(1));
    project.person("start");
    let span = timed(&project, "step start validation");
    let mut acknowledged = Vec::new();
    for turn in 0..200 {
        if killed(&project, &format!("step start validation --meta k{turn}=1"), span, &mut random) {
            acknowledged.push(format!("k{turn}"));
        }
        assert_eq!(project.exported()["status"], "running");
    }
    project.person("step complete validation");
    let kept = project.exported()["steps"]["validation"]["metadata"].clone();
    assert!(acknowledged.len() < 200 && acknowledged.iter().all(|key| kept[key] == 1));
    assert_sound(&project);
    let names = |directory: &str| fs::read_dir(project.path(directory)).unwrap().count();
    assert_eq!((names(".claude"), names(".claude/pipeline")), (2, 2), "no temporary file is left");
}

#[test]
fn a_kill_during_the_first_migration_leaves_a_database_that_works() {
    let (span, mut random) = (timed(&Sandbox::plain(), "start"), fastrand::Rng::with_seed(2));
    for _ in 0..60 {
        let project = Sandbox::plain();
        let acknowledged = killed(&project, "start --label first", span, &mut random);
        assert!(!project.stop("A").allowed().contains("could not work"));
        project.agent("A", "start");
        assert!(project.statuses().len() > usize::from(acknowledged));
        assert_sound(&project);
    }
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
    project.program("cp", &[BINARY, copy.to_str().unwrap()]).ok();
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
    let stored = include_bytes!("../../fixtures/v3.db");
    project.write("old.db", stored);
    let call = without_privileges(&project);
    set_mode(project.path("old.db"), 0o444);
    assert_eq!(call("export history --db old.db").ok().stdout.lines().count(), 12);
    assert_has(&call("start --db old.db").exits(1).stderr, "old.db is read-only");
    assert!(fs::read(project.path("old.db")).unwrap() == stored);
}

#[test]
fn a_lock_holder_that_hangs_holds_nobody_for_ever() {
    let project = looping();
    let store = pipeline_history::store::Store::open(&project.database()).unwrap().unwrap();
    let lock = store.write().unwrap();
    assert_has(&project.person("status").stdout, "running");
    std::thread::scope(|scope| {
        scope.spawn(|| assert_has(project.stop("A").allowed(), "locked"));
        assert_has(&project.pipeline(&words("step start validation")).exits(1).stderr, "locked");
    });
    drop(lock);
    assert!(project.stop("A").blocks());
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
fn a_clock_that_steps_back_gives_no_duration_and_keeps_the_log_in_order() {
    let project = Sandbox::plain();
    for (time, line) in [
        ("12:00:00", "start --loop"),
        ("12:00:05", "step start validation"),
        ("11:00:00", "step complete validation"),
        ("11:00:01", "step start generation"),
        ("11:00:03", "step complete generation"),
    ] {
        project.pipeline(&words(line)).session("A").at(&at(time)).ok();
    }
    assert_eq!(project.lines("SELECT duration_ms FROM steps"), ["null", "2000"]);
    assert!(project.lines("SELECT at FROM events").is_sorted());
    assert!(Answer::of(project.hook("Stop", "A", json!({})).at(&at("11:00:04")).ok()).blocks());
}

#[test]
fn a_newer_foreign_or_truncated_database_is_never_written() {
    type Spoil = fn(&Sandbox);
    let cases: [(Spoil, &str); 4] = [
        (|project| sqlite(project).pragma_update(None, "user_version", 9999).unwrap(), "upgrade pipeline"),
        (
            |project| {
                fs::remove_file(project.database())
                    .map(|()| sqlite(project).execute_batch("CREATE TABLE theirs (x)").unwrap())
                    .unwrap()
            },
            "another program's",
        ),
        (|project| fs::File::options().write(true).open(project.database()).unwrap().set_len(9000).unwrap(), "damaged"),
        (|project| fs::write(project.database(), "not a database at all, just some text").unwrap(), "damaged"),
    ];
    for (spoil, cause) in cases {
        let project = looping();
        spoil(&project);
        let before = fs::read(project.database()).unwrap();
        assert_has(project.stop("A").allowed(), cause);
        for line in ["start", "history"] {
            assert_has(&project.pipeline(&[line]).exits(1).stderr, cause);
        }
        assert_has(&project.pipeline(&["doctor"]).exits(1).stdout, cause);
        assert!(fs::read(project.database()).unwrap() == before);
    }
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

#[test]
fn an_idle_database_is_whole_when_copied_alone() {
    let project = looping();
    project.stop("A");
    fs::copy(project.database(), project.path("copy.db")).unwrap();
    assert_has(&project.person("show --db copy.db").stdout, "blocked");
}
