//! A run that was open when the history had no snapshots.

use super::*;
use crate::support::assert_has;

const RELEASE: &str = "57075ba4";
/// Soon after the fixture was recorded.
const THEN: &str = "2027-01-02T13:00:00Z";

/// The fixture's run `release`, whose step `test` has passed its checks, with its other step still to do.
fn with_old_run() -> Sandbox {
    let project = repository(
        "pipelines:\n  release:\n    steps:\n      - {name: docs}\n      - name: test\n        \
         checks: [{type: tests_pass, name: unit, command: 'echo 1 failing; test -e fixed'}]\n",
    );
    project.write(".git/pipeline/history.db", include_bytes!("../../fixtures/v3.db"));
    let old = rusqlite::Connection::open(project.database()).unwrap();
    old.execute_batch(
        "UPDATE run SET status = 0, ended_at = NULL WHERE id = 2;
         UPDATE step SET status = 0, optional = 0 WHERE run = 2 AND name = 'docs';
         DELETE FROM attempt WHERE run = 2 AND step = 'docs';
         UPDATE live SET active = 1, control = json_set(control, '$.reported', json('false')) WHERE run = 2;",
    )
    .unwrap();
    old.execute("UPDATE live SET tree = ?1, control = json_set(control, '$.root', ?1)", [project.root.to_str()])
        .unwrap();
    project
}

#[test]
fn it_carries_on_and_no_earlier_pass_is_taken_for_current() {
    let project = with_old_run();
    let results = format!("SELECT outcome, snapshot NOTNULL FROM checks WHERE run_id LIKE '{RELEASE}%'");
    assert_eq!(project.lines(&results), ["failed 0", "passed 0"]);

    project.pipeline(&["step", "complete", "docs"]).session("release").at(THEN).exits(1).says("1 failing");
    project.write("fixed", "");
    assert_has(Answer::of(project.hook("Stop", "release", json!({})).at(THEN).ok()).allowed(), READY);
    assert_eq!(project.lines(&results), ["failed 0", "passed 0", "failed 1", "passed 1"]);
}
