//! Refs that no `pipeline` of this version wrote.

use serde_json::{Value, json};

use super::{Team, lines};
use crate::support::assert_has;

impl Team {
    /// Adds a commit with these files to a ref.
    fn forge(&self, name: &str, files: &[(&str, &str)]) {
        let name = format!("refs/pipeline/{name}");
        let mut stream = format!("commit {name}\ncommitter x <x@example.com> 1 +0000\ndata 0\n");
        if self.refs().contains(&name) {
            stream += &format!("from {name}^0\n");
        }
        for (file, content) in files {
            stream += &format!("M 100644 inline {file}\ndata {}\n{content}\n", content.len());
        }
        self.server().program("git", &["fast-import", "--quiet"]).input(stream).ok();
    }

    fn forge_runs(&self, name: &str, text: &str) {
        self.forge(name, &[("format", "1\n"), ("runs.jsonl", text)]);
    }
}

fn renamed(run: &Value, number: u8, step: &str) -> Value {
    let mut run = run.clone();
    run["run_id"] = json!(format!("00000000-0000-4000-8000-{number:012}"));
    run["steps"][0]["name"] = json!(step);
    run
}

#[test]
fn damaged_and_newer_refs_are_named_and_the_others_arrive() {
    let team = Team::new();
    let (a, b) = (team.join("a"), team.join("b"));
    a.record("good");
    a.run("push");
    let run = &team.last_batch()[0];
    let mut backwards = renamed(run, 1, "backwards");
    backwards["ended_at"] = json!("2000-01-01T00:00:00Z");

    team.forge("newer", &[("format", "2\n")]);
    team.forge("empty", &[("README", "")]);
    team.forge_runs("newer-run", r#"{"history_format":3}"#);
    team.forge_runs("unsound", &format!("{}\n{backwards}\n", renamed(run, 2, "beside")));
    team.forge_runs("usage", r#"{"history_format":2,"responses_outside_runs":[]}"#);
    team.forge_runs("deep", &format!("{{\"a\":{}", "[".repeat(200)));
    team.forge_runs("bomb", &" ".repeat((64 << 20) + 1));
    team.forge_runs("odd$name", "");
    for text in [renamed(run, 3, "before").to_string(), "\u{1b}[2J".to_owned(), renamed(run, 4, "after").to_string()] {
        team.forge_runs("midway", &text);
    }
    let server = team.server();
    server.git(&["update-ref", "refs/pipeline/blob", "main:app.js"]);
    team.forge_runs("lost", "lost");
    let lost = server.git(&["rev-parse", "refs/pipeline/lost:runs.jsonl"]);
    std::fs::remove_file(team.remote.join("objects").join(&lost[..2]).join(&lost[2..])).unwrap();

    for added in ["2 runs added", "0 runs added"] {
        let pulled = b.call("pull").exits(1);
        assert_has(&pulled.stdout, added);
        for (name, cause) in [
            ("newer", "a newer pipeline wrote it (format 2"),
            ("empty", "format: a blob is missing"),
            ("newer-run", "exported by a newer pipeline"),
            ("unsound", "line 2: run 00000000: it ends before it starts"),
            ("usage", "not an exported run"),
            ("deep", "127 levels"),
            ("bomb", "larger than the limit of 64 MiB"),
            ("odd$name", "no clone has such a name"),
            ("midway", "not a JSON object"),
            ("blob", "a blob stands in the place of a commit"),
            ("lost", "git could not fetch it"),
        ] {
            let start = format!("error: refs/pipeline/{name} was passed over");
            assert_has(pulled.stderr.lines().find(|line| line.starts_with(&start)).expect(&pulled.stderr), cause);
        }
        assert_eq!(b.steps(), ["before", "good"]);
    }
}

#[test]
fn a_ref_replaces_no_run_that_was_recorded_here_or_came_from_elsewhere() {
    let team = Team::new();
    let (a, b) = (team.join("a"), team.join("b"));
    team.set_outage(true);
    a.call("check --record").exits(1);
    a.run("push");
    b.run("pull");
    let mut forged = team.last_batch().remove(0);
    forged["updated_at"] = json!("2099-01-01T00:00:00Z");
    forged["checks"][0]["result"]["outcome"] = json!("passed");
    // It sorts first, so a fresh clone reads it first.
    team.forge_runs("-forged", &forged.to_string());
    for member in [&a, &b] {
        let before = member.run("export history");
        assert_has(&member.run("pull"), "0 runs added, 0 updated, 1 left alone");
        assert_eq!(member.run("export history"), before);
    }
    let fresh = team.join("fresh");
    fresh.run("pull");
    assert_eq!(fresh.column("SELECT outcome FROM checks"), ["failed", "passed"]);
}

#[test]
fn a_ref_cannot_take_or_raise_the_usage_of_anothers_run() {
    let team = Team::new();
    let (a, b) = (team.join("a"), team.join("b"));
    a.record("work");
    let run = &lines(&a.run("push --dry-run"))[0];
    for (number, name, tokens) in [(1, "first", 5), (2, "second", 900)] {
        let mut run = renamed(run, number, name);
        let response = json!({"id": "00000000000000ff", "at": run["started_at"], "used": {"output_tokens": tokens}});
        run["responses"] =
            json!([{"source": {"session_id": "A", "kind": "main", "model": "m"}, "responses": [response]}]);
        team.forge_runs(name, &run.to_string());
    }
    b.run("pull");
    assert_eq!(b.column("SELECT substr(run_id, -1) || ':' || output_tokens FROM responses"), ["1:5"]);
}

#[test]
fn a_pulled_run_is_history_only() {
    let team = Team::new();
    let (a, b) = (team.join("a"), team.join("b"));
    team.set_outage(true);
    a.call("start p").session("A").ok();
    a.call("step complete test").session("A").exits(1);
    let mut run = lines(&a.run("push --dry-run")).remove(0);
    run["checks"][0]["result"]["command"] = json!("touch \"$HOME/ran\"");
    run["label"] = json!("\u{1b}[2J$(touch \"$HOME/ran\") token=abc123");
    team.forge_runs("other", &run.to_string());
    b.run("pull");

    let id = run["run_id"].as_str().unwrap();
    assert_eq!(team.sandbox.hook("Stop", "A", json!({"cwd": b.root})).ok().stdout, "");
    b.call(&format!("step complete test --run {id}")).exits(1);
    let shown = b.run(&format!("show {id}")) + &b.run("history");
    assert!(!shown.contains('\u{1b}') && !shown.contains("abc123"), "{shown}");
    assert!(!team.sandbox.home.join("ran").exists());
    assert_eq!(b.run("push"), "origin: nothing new to send");
}

#[test]
fn nothing_is_pushed_to_where_nobody_could_read_it() {
    let team = Team::new();
    let a = team.join("a");
    a.record("first");
    a.run("push");
    let name = team.refs().remove(0);
    team.forge_runs("junk", "junk");
    team.server().git(&["update-ref", &name, "refs/pipeline/junk"]);
    a.record("second");
    assert_has(&a.call("push").exits(1).stderr, &format!("git push origin --delete {name}"));
}
