//! `history` over a team's runs.

use super::Team;
use crate::support::assert_has;

#[test]
fn history_shows_evidence_and_only_the_users_and_projects_that_vary() {
    let team = Team::new();
    let (a, b) = (team.join("a"), team.join("b"));
    a.write(".claude/pipeline/config.yaml", "pipelines: {p: {steps: [{name: one}, {name: two}]}}");
    for line in ["start p", "exec one -- true", "step complete two", "exec lone -- true"] {
        a.call(line).env("PIPELINE_USER", "first").ok();
    }
    let columns = |listed: &str| ["EVIDENCE", "USER", "PROJECT"].map(|heading| listed.contains(heading));
    let listed = a.run("history");
    assert_eq!(columns(&listed), [true, false, false]);
    assert_has(listed.lines().nth(1).unwrap(), "succeeded  executed ");
    assert_has(listed.lines().nth(2).unwrap(), "succeeded  1 executed, 1 claimed ");

    b.call("exec lone -- true").env("PIPELINE_USER", "second").ok();
    b.run("push");
    a.run("pull");
    assert_eq!(columns(&a.run("history")), [true, true, false]);
    assert_eq!(columns(&a.run("history --user second")), [true, false, false]);

    b.git(&["remote", "set-url", "origin", "../billing.git"]);
    b.call("exec lone -- true").env("PIPELINE_USER", "second").ok();
    a.run("import ../b/.git/pipeline/history.db");
    assert_eq!(columns(&a.run("history --user second")), [true, false, true]);
}

#[test]
fn commit_takes_what_git_resolves_and_finds_the_runs_that_ended_on_its_files() {
    let team = Team::new();
    let a = team.join("a");
    for (label, content) in [("dropped", "an attempt\n"), ("committed", "third\n")] {
        a.run(&format!("start p --label {label}"));
        a.write("app.js", content);
        a.run("step complete test");
    }
    a.commit("app.js", "third\n");
    a.git(&["tag", "v1"]);
    let found = |revision: &str| {
        let listed = a.call(&format!("history --format json --commit {revision}")).ok();
        let labels: Vec<_> = listed.json().as_array().unwrap().iter().map(|run| run["label"].to_string()).collect();
        (labels.join(" ").replace('"', ""), listed.stderr)
    };
    for revision in ["HEAD", "main", "v1", &a.git(&["rev-parse", "--short", "HEAD"])] {
        assert_eq!(found(revision), ("committed".to_owned(), String::new()));
    }
    let (labels, remark) = found("HEAD~");
    assert_eq!(labels, "committed dropped");
    assert_has(&remark, "2 runs started on this commit but succeeded on other files");
    assert_has(&remark, "`pipeline verify COMMIT`");
    assert_eq!(found("HEAD~2").0, "");
    assert_eq!(found("HEAD~2,v1").0, "committed");
    assert_eq!(a.run("export runs --commit v1").lines().count(), 2);
    assert_has(&a.call("history --commit nowhere").exits(2).stderr, "\"nowhere\" names no commit here");
}
