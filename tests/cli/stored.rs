//! Histories that released versions wrote.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Instant;

use pipeline_history::store::SCHEMA_VERSION;
use serde_json::Value;

use crate::support::{Sandbox, assert_has};
use crate::transfer::sample::files_holding;

/// Whether `now` has all that `then` had. A later version may add fields.
fn keeps(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => then
            .iter()
            .filter(|(key, _)| *key != "history_format")
            .all(|(key, then)| now.get(key).is_some_and(|now| keeps(now, then))),
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| keeps(now, then))
        }
        _ => now == then,
    }
}

fn runs(lines: &str) -> Value {
    lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect()
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn project_of_format_3() -> Sandbox {
    let project = Sandbox::plain();
    project.write(".claude/pipeline/history.db", fs::read(fixture("v3.db")).unwrap());
    project
}

/// The history has every run of the fixture, and its backup is one that the old version could use.
#[track_caller]
fn assert_migrated_whole(project: &Sandbox) {
    let then = runs(&fs::read_to_string(fixture("v3.jsonl")).unwrap());
    assert!(keeps(&runs(&project.pipeline(&["export", "history"]).ok().stdout), &then));
    let backup = rusqlite::Connection::open(project.database().with_added_extension("v3.bak")).unwrap();
    let state = "SELECT user_version, (SELECT max(version) FROM refinery_schema_history), (SELECT count(*) FROM run),
                        integrity_check FROM pragma_user_version, pragma_integrity_check";
    assert_eq!(backup.query_row(state, [], |row| row.try_into()), Ok((3, 3, 12, "ok".to_owned())));
}

#[test]
fn a_kill_at_any_point_of_a_migration_loses_nothing() {
    const KILLS: u32 = 60;
    let began = Instant::now();
    project_of_format_3().pipeline(&["history"]).ok();
    let whole_command = began.elapsed();
    for kill in 0..KILLS {
        let project = project_of_format_3();
        let mut child = project.pipeline(&["history"]).command.stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole_command * kill / KILLS);
        child.kill().unwrap();
        child.wait().unwrap();
        assert_migrated_whole(&project);
    }
}

#[test]
fn a_kill_just_before_the_new_version_is_noted_spares_the_backup() {
    let project = project_of_format_3();
    project.pipeline(&["history"]).ok();
    rusqlite::Connection::open(project.database()).unwrap().pragma_update(None, "user_version", 3).unwrap();
    assert_migrated_whole(&project);
}

#[test]
fn names_that_only_the_old_cache_held_are_in_no_file_after_the_migration() {
    let project = project_of_format_3();
    let old = rusqlite::Connection::open(project.database()).unwrap();
    for (id, copies) in [(1, 1), (2, 5000), (3, 5000)] {
        old.execute("INSERT INTO digest VALUES (?, 0, ?)", (id, "pruned-name ".repeat(copies))).unwrap();
    }
    old.execute("DELETE FROM digest WHERE id = 3", []).unwrap();
    drop(old);
    assert_migrated_whole(&project);
    assert_eq!(files_holding(&project, "pruned-name"), [""; 0]);
}

#[test]
fn a_pruning_takes_the_backup_of_a_migration_too_even_after_a_move() {
    let project = project_of_format_3();
    project.pipeline(&["history"]).ok();
    project.git(&["init", "-q"]);
    assert_eq!(files_holding(&project, "naïve").len(), 2);
    let pruned = project.pipeline(&["db", "prune", "--before", "2028-01-01", "--yes"]).at("2028-01-02T00:00:00Z").ok();
    assert_has(&pruned.stdout, "history.db.v3.bak");
    assert_eq!(files_holding(&project, "naïve"), [""; 0]);
}

#[test]
fn every_released_history_opens_whole_and_can_be_worked_on() {
    assert!(fixture(&format!("v{SCHEMA_VERSION}.db")).exists(), "this format needs a fixture");
    for stored in (1..=SCHEMA_VERSION).map(|version| fixture(&format!("v{version}.db"))).filter(|path| path.exists()) {
        let project = Sandbox::plain();
        project.write(".claude/pipeline/history.db", fs::read(&stored).unwrap());
        let exported = fs::read_to_string(stored.with_extension("jsonl")).unwrap();
        let (then, now) = (runs(&exported), runs(&project.pipeline(&["export", "history"]).ok().stdout));
        assert!(keeps(&now, &then), "{}", stored.display());
        assert_has(&project.pipeline(&["import", "-"]).input(exported).ok().stdout, "0 runs added, 0 updated");

        let then: Vec<_> = then.as_array().unwrap().iter().filter(|line| line.get("run_id").is_some()).collect();
        for run in &then {
            project.pipeline(&["show", run["run_id"].as_str().unwrap()]).ok();
        }
        let kinds = project
            .pipeline(&["sql", "--format", "csv", "SELECT count(DISTINCT kind), count(*) FROM runs"])
            .ok()
            .stdout;
        assert_has(&kinds, &format!("3,{}", then.len()));
        for query in ["durations", "failures", "flaky", "report"] {
            project.pipeline(&[query]).ok();
        }

        // Its loop counts are still understood, so the paused loop goes on where it was.
        let paused = then.iter().find(|run| run["status"] == "paused").unwrap()["run_id"].as_str().unwrap();
        assert_eq!(project.pipeline(&["status", "--format", "json", "--run", paused]).ok().json()["blocks"], 3);
        project.write("tasks.md", "- [x] 2. Parse it\n- [ ] 3. Print\n- [ ] 4. Added\n");
        project.pipeline(&["resume", "--run", paused]).session("A").ok();
        assert_has(&project.hook("Stop", "A", Value::Null).ok().stdout, "3. Print");
    }
}

#[test]
fn every_command_in_the_first_releases_manual_still_works() {
    let pages = fs::read_dir(fixture("manual-0.1.0")).unwrap().map(|entry| entry.unwrap().path());
    let mut followed = 0;
    for page in pages {
        let project = Sandbox::new();
        project.pipeline(&["import", "-"]).input(fs::read(fixture("v3.jsonl")).unwrap()).ok();
        let finished = project.program("sh", &["-exc", &fs::read_to_string(&page).unwrap()]).run();
        assert_eq!(finished.code, Some(0), "{}:\n{}", page.display(), finished.stderr);
        followed += 1;
    }
    assert_eq!(followed, 11);
}
