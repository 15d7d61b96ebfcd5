use std::sync::atomic::{AtomicBool, Ordering};

use super::sample::{NOW, assert_sound, export, files, random_runs, record, recorded, succeeded};
use crate::support::{Sandbox, assert_has};

#[test]
fn a_backup_is_one_file_that_holds_the_same_history() {
    let sandbox = recorded(&random_runs(1, 50));
    let finished = sandbox.pipeline(&["db", "backup", "copy.db"]).ok();
    assert_eq!(finished.stdout, "copy.db\n");
    assert_has(&finished.stderr, "copied 50 runs");
    assert_eq!(files(&sandbox), [".claude", "copy.db"]);
    assert_eq!(export(&sandbox, &["history", "--db", "copy.db"]), export(&sandbox, &["history"]));
    // Put back in place, it must not make readers block the hook.
    let copy = rusqlite::Connection::open(sandbox.path("copy.db")).unwrap();
    assert_eq!(copy.query_row("PRAGMA journal_mode", [], |row| row.get::<_, String>(0)).unwrap(), "wal");
}

#[test]
fn with_no_file_it_is_named_after_the_time() {
    let sandbox = recorded(&[succeeded(1, NOW)]);
    sandbox.pipeline(&["db", "backup"]).at(NOW).ok();
    sandbox.pipeline(&["db", "backup", "."]).at(NOW).ok();
    for directory in [".claude/pipeline", "."] {
        assert_eq!(assert_sound(&sandbox.path(directory).join("history-20260331T000000Z.db")), 1);
    }
}

#[test]
fn nothing_is_overwritten_unasked_and_the_history_never() {
    let sandbox = recorded(&[succeeded(1, NOW)]);
    sandbox.write("copy.db", "precious");
    assert_has(&sandbox.pipeline(&["db", "backup", "copy.db"]).exits(1).stderr, "--force");
    sandbox.write("copy.db-wal", "left by a crash");
    assert_has(&sandbox.pipeline(&["db", "backup", "copy.db", "--force"]).exits(1).stderr, "copy.db-wal");
    assert_eq!(sandbox.read("copy.db"), "precious");
    sandbox.write("copy.db-wal", "");
    sandbox.pipeline(&["db", "backup", "copy.db", "--force"]).ok();
    assert_eq!(assert_sound(&sandbox.path("copy.db")), 1);
    assert_has(
        &sandbox.pipeline(&["db", "backup", ".claude/pipeline/history.db", "--force"]).exits(1).stderr,
        "is the history",
    );
}

#[test]
fn a_missing_directory_is_named() {
    let sandbox = recorded(&[succeeded(1, NOW)]);
    for command in
        [["db", "backup", "nowhere/copy.db"], ["db", "backup", "nowhere/"], ["export", "-o", "nowhere/a.csv"]]
    {
        assert_has(&sandbox.pipeline(&command).exits(1).stderr, "there is no directory nowhere");
    }
}

#[test]
fn with_no_history_there_is_no_backup() {
    let sandbox = Sandbox::plain();
    assert_has(&sandbox.pipeline(&["db", "backup", "copy.db"]).exits(1).stderr, "no history to back up");
    assert!(files(&sandbox).is_empty());
}

#[test]
fn a_backup_made_while_another_writes_is_consistent() {
    let sandbox = recorded(&random_runs(2, 500));
    let done = AtomicBool::new(false);
    let backups = std::thread::scope(|scope| {
        scope.spawn(|| {
            for number in (0..).take_while(|_| !done.load(Ordering::Relaxed)) {
                record(&sandbox, &[succeeded(2 * number, NOW), succeeded(2 * number + 1, NOW)]);
            }
        });
        let backups = ["a.db", "b.db", "c.db"].map(|name| (name, sandbox.pipeline(&["db", "backup", name]).run()));
        done.store(true, Ordering::Relaxed);
        backups
    });
    for (name, finished) in backups {
        let runs = assert_sound(&sandbox.path(name));
        assert_has(&finished.stderr, &format!("copied {runs} runs"));
        assert!(runs >= 500 && runs.is_multiple_of(2));
    }
}
