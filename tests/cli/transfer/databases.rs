//! Importing another history's database.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Sandbox, assert_has};

fn files_in(directory: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

fn history(sandbox: &Sandbox) -> String {
    sandbox.pipeline(&["export", "history"]).ok().stdout
}

#[test]
fn databases_of_every_format_go_in_as_their_exports_would_and_stay_untouched() {
    let (sandbox, from_exports) = (Sandbox::plain(), Sandbox::plain());
    let names = ["old/v3.db", "old/v5.db", "old/v6.db"];
    for name in names {
        let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(&name[4..]);
        sandbox.write(name, fs::read(&fixture).unwrap());
        from_exports.write(name, fs::read(&fixture).unwrap());
        let export = from_exports.pipeline(&["--db", name, "export", "history"]).ok().stdout;
        from_exports.pipeline(&["import", "-"]).input(export).ok();
    }
    let before = files_in(&sandbox.path("old"));
    let import = || sandbox.pipeline(&[&["import"], &names[..]].concat()).ok().stdout;
    assert_has(&import(), "old/v3.db: 12 runs added");
    assert_eq!(history(&sandbox), history(&from_exports));
    assert_eq!(import().matches(": 0 runs added").count(), 3);
    assert!(files_in(&sandbox.path("old")) == before);
}

#[test]
fn runs_that_are_still_in_the_log_come_too() {
    let other = Sandbox::plain();
    other.pipeline(&["exec", "first", "--", "true"]).ok();
    // While this is open, no command takes the log into the file.
    let reader = rusqlite::Connection::open(other.database()).unwrap();
    reader.query_row("SELECT count(*) FROM runs", [], |_| Ok(())).unwrap();
    other.pipeline(&["exec", "second", "--", "true"]).ok();
    let copy = "mkdir copy && cp .claude/pipeline/history.db .claude/pipeline/history.db-wal copy";
    other.program("sh", &["-c", copy]).ok();
    let copied = files_in(&other.path("copy"));

    for database in [other.database(), other.path("copy/history.db")] {
        let sandbox = Sandbox::plain();
        assert_has(&sandbox.pipeline(&["import", database.to_str().unwrap()]).ok().stdout, "2 runs added");
    }
    assert!(files_in(&other.path("copy")) == copied);
    other.program("cmp", &[".claude/pipeline/history.db", "copy/history.db"]).ok();
}

#[test]
fn a_database_that_cannot_be_read_is_named_and_the_others_go_in() {
    let sandbox = Sandbox::plain();
    sandbox.pipeline(&["--db", "good.db", "exec", "step", "--", "true"]).ok();
    let good = fs::read(sandbox.path("good.db")).unwrap();
    sandbox.write("cut.db", &good[..good.len() / 2]);
    for (name, change) in [
        ("newer.db", "PRAGMA user_version = 99"),
        ("foreign.db", "PRAGMA application_id = 7"),
        ("unsound.db", "UPDATE run SET ended_at = 0"),
    ] {
        sandbox.write(name, &good);
        rusqlite::Connection::open(sandbox.path(name)).unwrap().execute_batch(change).unwrap();
    }
    let finished = sandbox.pipeline(&["import", "cut.db", "newer.db", "foreign.db", "unsound.db", "good.db"]).exits(1);
    for cause in
        ["cut.db: the history database is damaged", "a newer pipeline", "another program's", "ends before it starts"]
    {
        assert_has(&finished.stderr, cause);
    }
    assert_eq!(finished.stdout, "good.db: 1 run added, 0 updated, 0 unchanged\n");
}
