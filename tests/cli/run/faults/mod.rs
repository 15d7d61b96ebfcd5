//! Contention, kills, and a machine that misbehaves. In each, the hook lets the session go on and says why.

#[cfg(unix)]
mod unix;

use std::fs;
use std::io::Read;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;

use super::*;
use crate::support::assert_has;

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
fn an_idle_database_is_whole_when_copied_alone() {
    let project = looping();
    project.stop("A");
    fs::copy(project.database(), project.path("copy.db")).unwrap();
    assert_has(&project.person("show --full --db copy.db").stdout, "blocked");
}
