//! Usage in exports, imports, backups and prunings.

use std::fs;

use super::attempts::{assert_totals_agree, retried_run};
use super::{Session, configured, sql, time, usage};
use crate::support::{Sandbox, assert_has};
use crate::transfer::sample::files_holding;

const ALL: &str = "SELECT * FROM responses ORDER BY at";

fn export(project: &Sandbox) -> String {
    project.pipeline(&["export", "history"]).ok().stdout
}

fn import(project: &Sandbox, lines: &str) -> String {
    project.pipeline(&["import", "-"]).input(lines).ok().stdout
}

#[test]
fn usage_travels_whole_and_a_second_import_adds_nothing() {
    let project = configured();
    retried_run(&Session::new(&project, "A"));
    let exported = export(&project);
    let team = Sandbox::new();
    assert_has(&import(&team, &exported), "1 run added, 0 updated, 0 unchanged, and 2 new responses outside runs");
    for history in [&team, &project] {
        assert_eq!(import(history, &exported), "stdin: 0 runs added, 0 updated, 1 unchanged\n");
        assert_eq!(export(history), exported);
        assert_totals_agree(history);
    }
    assert_eq!(sql(&team, ALL), sql(&project, ALL));
}

#[test]
fn a_later_export_brings_late_responses_and_moves_those_that_found_a_run() {
    let project = configured();
    let team = Sandbox::new();
    let session = Session::new(&project, "A");
    let share = || {
        project.pipeline(&["usage"]).ok();
        import(&team, &export(&project));
        assert_eq!(sql(&team, ALL), sql(&project, ALL));
        assert_totals_agree(&team);
    };
    session.run(10, "start");
    session.run(10, "step start build");
    session.run(20, "step fail build --error broken");
    session.respond([21]);
    share();
    session.run(30, "step start build");
    share();
    session.respond([31]);
    share();
    assert_eq!(usage(&team, "pipeline", &[]), ["default 2 2.0"]);
}

#[test]
fn a_history_that_is_restored_beside_its_transcripts_counts_nothing_twice() {
    let project = configured();
    retried_run(&Session::new(&project, "A"));
    let exported = export(&project);
    for is_read_first in [true, false] {
        fs::remove_dir_all(project.database().parent().unwrap()).unwrap();
        if is_read_first {
            project.pipeline(&["usage"]).ok();
        }
        import(&project, &exported);
        assert_eq!(usage(&project, "pipeline", &[]), ["default 6 6.0", "- 2 2.0"]);
        assert_totals_agree(&project);
    }
}

#[test]
fn an_export_of_some_runs_has_no_usage_from_outside_them() {
    let project = configured();
    retried_run(&Session::new(&project, "A"));
    let team = Sandbox::new();
    import(&team, &project.pipeline(&["export", "history", "--pipeline", "default"]).ok().stdout);
    assert_eq!(usage(&team, "pipeline", &[]), ["default 6 6.0"]);
}

#[test]
fn usage_that_cannot_be_true_is_refused() {
    let project = configured();
    retried_run(&Session::new(&project, "A"));
    let exported = export(&project);
    for (from, to, complaint) in [
        ("\"index\":1", "\"index\":7", "a response's attempt does not exist"),
        ("\"cost_usd\":1.0}", "\"cost_usd\":-1.0}", "cost_usd is negative"),
        ("\"responses_outside_runs\":[", "\"responses_outside_runs\":[1,", "this is not usage as"),
    ] {
        let refused = Sandbox::new().pipeline(&["import", "-"]).input(exported.replace(from, to)).exits(1);
        assert_has(&refused.stderr, complaint);
    }
}

#[test]
fn a_backup_has_the_usage() {
    let project = configured();
    retried_run(&Session::new(&project, "A"));
    project.pipeline(&["db", "backup", "copy.db"]).ok();
    assert_eq!(project.pipeline(&["--db", "copy.db", "export", "history"]).ok().stdout, export(&project));
}

#[test]
fn pruned_usage_leaves_no_trace_and_does_not_come_back_from_its_transcript() {
    let project = configured();
    retried_run(&Session::new(&project, "old-session"));
    Session::new(&project, "new-session").respond([200]);
    project.pipeline(&["usage"]).ok();
    let prune =
        |second| project.pipeline(&["db", "prune", "--before", &time(second), "--yes"]).at(&time(400)).ok().stdout;
    assert_has(&prune(100), "deleted 1 run and 2 responses outside runs");
    assert_eq!(files_holding(&project, "old-session"), [""; 0]);
    assert_eq!(usage(&project, "session", &[]), ["new-session 1 1.0"]);
    assert_has(&prune(300), "deleted 0 runs and 1 response outside runs");
    assert_eq!(usage(&project, "session", &[]), [""; 0]);
}
