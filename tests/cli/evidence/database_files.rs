//! Nothing but SQLite opens the database's files: closing one would drop the process's locks on it.

use super::*;

const RUNS_EACH: usize = 15;

/// Four sessions start and complete runs at once. `call` makes a command that uses the history.
fn assert_nothing_is_lost(project: &Sandbox, call: impl Fn(&[&str]) -> Call + Sync) {
    std::thread::scope(|scope| {
        for session in ["A", "B", "C", "D"] {
            let call = &call;
            scope.spawn(move || {
                for _ in 0..RUNS_EACH {
                    call(&["start", "p"]).session(session).ok();
                    call(&["step", "complete", "list"]).session(session).ok();
                }
            });
        }
    });
    let answer = |query| call(&["sql", "--format", "csv", query]).ok().stdout.lines().last().unwrap().to_owned();
    assert_eq!(answer("SELECT count(*) FROM runs WHERE status = 'succeeded'"), (4 * RUNS_EACH).to_string());
    // The database changed all the time, so a snapshot that held any file of it would differ from the next.
    assert_eq!(answer("SELECT count(DISTINCT snapshot) FROM checks"), "1");
    assert_eq!(listed(project), [""; 0]);
    assert!(!call(&["doctor"]).run().stdout.contains("damaged"));
}

#[test]
fn a_history_inside_the_tree_under_a_roundabout_path_loses_nothing() {
    let project = listing_repository();
    project.write("sub/a.js", "");
    assert_nothing_is_lost(&project, |arguments| {
        project.pipeline(arguments).within(project.path("sub")).env("PIPELINE_DB", "../h.db")
    });
    assert!(project.path("h.db").exists());
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn a_history_behind_a_linked_claude_directory_loses_nothing() {
    let project = Sandbox::plain();
    shell(&project, "mkdir tools; ln -s tools .claude");
    project.configure(&listing_settings());
    assert_nothing_is_lost(&project, |arguments| project.pipeline(arguments));
    assert!(project.path("tools/pipeline/history.db").exists());
}
