//! Runs reach every clone, once, and as they last were.

use std::thread;

use super::{Team, lines};
use crate::support::assert_has;

#[test]
fn three_clones_push_at_once_and_each_pulls_everything() {
    let team = Team::new();
    let members = ["a", "b", "c"].map(|name| {
        let member = team.join(name);
        member.record(name);
        member
    });
    thread::scope(|scope| {
        for member in &members {
            scope.spawn(|| assert_has(&member.run("push"), "origin: 1 run sent to refs/pipeline/"));
        }
    });
    assert_eq!(team.refs().len(), 3);
    let tips = team.server().git(&["for-each-ref"]);
    for member in &members {
        assert_eq!(member.run("pull"), "origin: 2 runs added, 0 updated");
        assert_eq!(member.steps(), ["a", "b", "c"]);

        let history = member.run("export history");
        assert_eq!(member.run("push"), "origin: nothing new to send");
        assert_eq!(member.run("pull"), "origin: 0 runs added, 0 updated");
        assert_eq!(member.run("export history"), history);
    }
    assert_eq!(team.server().git(&["for-each-ref"]), tips);
}

#[test]
fn a_shallow_fresh_clone_verifies_a_commit_until_a_later_failure_arrives() {
    let team = Team::new();
    let a = team.join("a");
    a.write("app.js", "third\n");
    a.run("check --record");
    a.commit("app.js", "third\n");
    a.git(&["push", "-q"]);
    a.run("push");

    let fresh = team.join_with("fresh", &["--depth=1"]);
    fresh.call("verify").exits(1);
    fresh.run("pull");
    fresh.run("verify");

    a.run("start p");
    a.run("push");
    fresh.run("pull");
    team.set_outage(true);
    a.call("step complete test").exits(1);
    a.run("push");
    fresh.run("pull");
    assert_has(&fresh.call("verify").exits(1).stdout, "failed");
}

#[test]
fn a_fresh_clone_learns_who_approved_and_which_task_list_was_left_out() {
    let team = Team::new();
    let a = team.join("a");
    let release = "pipelines: {release: {steps: [{name: sign-off, approval: true}]}}";
    a.commit(".claude/pipeline/config.yaml", &format!("checks: [{{type: tests_pass, command: 'true'}}]\n{release}\n"));
    a.run("start release");
    a.call("approve sign-off").env("PIPELINE_USER", "lead@example.com").ok();
    a.git(&["tag", "approved"]);
    a.write("tasks.md", "- [x] Work\n");
    a.write("app.js", "third\n");
    a.run("start --tasks tasks.md");
    a.commit("tasks.md", "- [x] Work, and a remark\n");
    a.git(&["push", "-q", "origin", "main", "approved"]);
    a.run("push");

    let fresh = team.join("fresh");
    fresh.run("pull");
    assert_has(&fresh.run("verify approved --pipeline release"), "lead@example.com");
    assert_has(&fresh.run("verify --format json"), "tasks.md");
}

#[test]
fn only_what_is_new_travels_and_a_dry_run_shows_exactly_that() {
    let team = Team::new();
    let (a, b) = (team.join("a"), team.join("b"));
    assert_eq!(b.run("pull"), "origin: nobody has pushed any runs yet");
    a.record("old");
    assert_eq!(lines(&a.run("push --dry-run")).len(), 1);
    assert!(team.refs().is_empty());
    a.run("push");
    assert_eq!(b.run("pull --dry-run"), "origin: 1 run would be added, 0 updated");
    assert!(!b.root.join(".git/pipeline/history.db").exists());
    b.run("pull");

    a.record("new");
    let preview = lines(&a.run("push --dry-run"));
    a.run("push");
    assert_eq!(team.last_batch(), preview);
    assert_eq!(preview.iter().map(|run| &run["steps"][0]["name"]).collect::<Vec<_>>(), ["new"]);
    assert_eq!(b.run("pull --dry-run"), "origin: 1 run would be added, 0 updated");
    assert_eq!(b.steps(), ["old"]);
    b.run("pull");
    assert_eq!(b.steps(), ["new", "old"]);
}

#[test]
fn a_run_that_changes_after_it_was_pushed_goes_again() {
    let team = Team::new();
    let (a, b) = (team.join("a"), team.join("b"));
    let share = || {
        a.run("push");
        b.run("pull")
    };
    let outcomes = "SELECT outcome FROM checks";
    a.run("start p");
    share();
    assert_eq!(b.column("SELECT status FROM runs"), ["running"]);

    team.set_outage(true);
    for failures in 1..=2 {
        a.call("step complete test").exits(1);
        assert_eq!(share(), "origin: 0 runs added, 1 updated");
        assert_eq!(b.column(outcomes), vec!["failed"; failures]);
    }
    team.set_outage(false);
    a.run("step complete test");
    share();
    assert_eq!(b.column("SELECT status FROM runs"), ["succeeded"]);
    assert_eq!(b.column(outcomes), a.column(outcomes));

    let late = team.join("late");
    assert_eq!(late.run("pull"), "origin: 1 run added, 0 updated");
    assert_eq!(late.run("export history"), b.run("export history"));
}

#[test]
fn pruned_runs_do_not_come_back() {
    let team = Team::new();
    let (a, b) = (team.join("a"), team.join("b"));
    a.call("exec old -- true").at("2020-01-01T00:00:00Z").ok();
    a.run("push");
    b.run("pull");
    for member in [&a, &b] {
        member.run("db prune --before 30d --yes");
    }
    a.record("new");
    assert_has(&a.run("push"), "1 run sent");
    // Under another name, the ref is read from its start.
    team.server().git(&["update-ref", "refs/pipeline/again", &team.refs()[0]]);
    for member in [&a, &b] {
        assert_has(&member.run("pull"), "1 left out (older than the last pruning)");
        assert_eq!(member.steps(), ["new"]);
    }
}

#[test]
fn worktrees_and_pushes_at_the_same_time_share_one_ref() {
    let team = Team::new();
    let a = team.join("a");
    a.git(&["worktree", "add", "-q", "../side"]);
    let side = team.member(&team.sandbox.home.join("side"));
    a.record("main");
    side.record("side");
    thread::scope(|scope| {
        for member in [&a, &side, &a] {
            scope.spawn(|| member.run("push"));
        }
    });
    assert_eq!(team.last_batch().len(), 2);
    assert_eq!(team.server().git(&["rev-list", "--count", &team.refs()[0]]), "1");
}

#[test]
fn a_copied_clone_gets_a_ref_of_its_own_and_a_moved_one_keeps_its_ref() {
    let team = Team::new();
    let a = team.join("a");
    a.record("before");
    a.run("push");
    a.program("cp", &["-R", ".", "../copy"]).ok();
    let copy = team.member(&team.sandbox.home.join("copy"));
    copy.record("copy");
    assert_has(&copy.run("push"), "1 run sent");

    let moved = team.member(&team.sandbox.home.join("moved"));
    std::fs::rename(&a.root, &moved.root).unwrap();
    moved.record("moved");
    assert_has(&moved.run("push"), "1 run sent");
    assert_eq!(team.refs().len(), 2);
    for member in [&copy, &moved] {
        member.run("pull");
        assert_eq!(member.steps(), ["before", "copy", "moved"]);
    }
}

/// A copy on another machine looks the same.
#[test]
fn a_restored_database_adds_to_its_ref_and_hides_no_failure() {
    let team = Team::new();
    let (a, b) = (team.join("a"), team.join("b"));
    a.run("start p");
    a.run("push");
    a.run("db backup ../backup.db");
    team.set_outage(true);
    a.call("step complete test").exits(1);
    team.set_outage(false);
    a.run("push");

    std::fs::copy(team.sandbox.home.join("backup.db"), a.root.join(".git/pipeline/history.db")).unwrap();
    a.git(&["gc", "-q", "--prune=now"]);
    a.run("step complete test");
    assert_has(&a.run("push"), "1 run sent");
    assert_eq!(team.refs().len(), 1);
    for member in [&a, &b] {
        member.run("pull");
        assert_eq!(member.column("SELECT outcome FROM checks"), ["failed", "passed"]);
    }
}

#[test]
fn a_pass_that_outlives_a_pruning_does_not_stand_for_a_failure_that_went() {
    let team = Team::new();
    let a = team.join("a");
    a.call("check --record").at("2027-01-05T09:00:00Z").ok();
    let mut run: serde_json::Value = serde_json::from_str(&a.run("export history")).unwrap();
    run["updated_at"] = "2027-01-05T12:00:00Z".into();
    let b = team.join("b");
    b.call("import -").input(run.to_string()).ok();
    team.set_outage(true);
    b.call("check --record").at("2027-01-05T10:00:00Z").exits(1);
    b.call("db prune --before 2027-01-05T11:00:00Z --yes").at("2027-01-06T00:00:00Z").ok();
    assert_eq!(b.column("SELECT outcome FROM checks"), ["passed"]);
    assert_has(&b.call("verify").at("2027-01-06T00:00:00Z").exits(1).stdout, "older than the last pruning");
}

#[test]
fn a_run_that_a_copy_finishes_arrives_and_no_import_takes_a_failure_away() {
    let team = Team::new();
    let (a, b) = (team.join("a"), team.join("b"));
    a.git(&["config", "push.gpgSign", "true"]);
    a.run("start p");
    a.run("push");
    a.program("cp", &["-R", ".", "../copy"]).ok();
    team.set_outage(true);
    a.call("step complete test").exits(1);
    team.set_outage(false);
    a.run("push");
    b.run("pull");

    let copy = team.member(&team.sandbox.home.join("copy"));
    copy.run("step complete test");
    b.run("import ../copy/.git/pipeline/history.db");
    assert_eq!(b.column("SELECT outcome FROM checks"), ["failed"]);
    copy.run("push");
    b.run("pull");
    assert_eq!(b.column("SELECT outcome FROM checks"), ["failed", "passed"]);
}
