//! What reaches a remote, which may be public.

use std::path::Path;

use serde_json::json;

use super::{Member, Team};
use crate::support::assert_has;

const TOKEN: &str = "ghp_a1B2a1B2a1B2a1B2a1B2a1B2a1B2a1B2a1B2";

fn fixture(name: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name).display().to_string()
}

/// Every object on the remote, whether or not a ref leads to it.
fn all_objects(team: &Team) -> String {
    team.server().git(&["cat-file", "--batch-all-objects", "--batch"])
}

/// Two responses in session A: one before its run, and one during it.
fn write_transcript(member: &Member) {
    let response = |id: &str, time: &str, tokens: u32| {
        let usage = json!({"input_tokens": tokens, "output_tokens": 1});
        json!({"type": "assistant", "timestamp": time, "cwd": member.root, "sessionId": "A", "requestId": id,
            "message": {"id": id, "role": "assistant", "model": "claude-opus-5-6", "usage": usage}})
    };
    let slug = member.root.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let directory = member.team.sandbox.home.join(".claude/projects").join(slug);
    std::fs::create_dir_all(&directory).unwrap();
    let (outside, inside) =
        (response("1", "2026-03-01T09:00:00Z", 777_001), response("2", "2026-03-01T10:00:30Z", 555_001));
    std::fs::write(directory.join("A.jsonl"), format!("{outside}\n{inside}\n")).unwrap();
}

#[test]
fn nothing_private_is_in_the_pushed_objects() {
    let team = Team::new();
    let a = team.join("private clone");
    let (home, root) = (team.sandbox.home.display(), a.root.display());
    let command = format!("cat '{root}/notes.txt'; echo OUT''PUT in \"$PWD\" {home}/x {TOKEN}; false");
    a.write("notes.txt", "");
    a.write("uncommitted.txt", "CONTENT");
    let check = json!({"type": "custom_command", "command": command, "message": format!("MESSAGE {home}/y")});
    a.write(
        ".claude/pipeline/config.yaml",
        &json!({"pipelines": {"p": {"steps": [{"name": "test", "checks": [check]}]}}}).to_string(),
    );
    let agent = |arguments: &[&str], time: &str| a.program("pipeline", arguments).session("A").at(time);
    agent(
        &["start", "p", "--label", &format!("fix {root}/app.js"), "--meta", &format!("METADATA={home}/z")],
        "2026-03-01T10:00:00Z",
    )
    .ok();
    agent(&["step", "complete", "test"], "2026-03-01T10:01:00Z").exits(1);
    agent(&["pause", "--reason", &format!("see {home}/.config/x and ~/y")], "2026-03-01T10:02:00Z").ok();
    a.program("pipeline", &["import", &fixture("v5.jsonl")]).ok();
    let home_name = team.sandbox.home.file_name().unwrap().to_str().unwrap();
    let never = [home_name, "private clone", "~/", TOKEN, "CONTENT", "777001", "responses_outside_runs"];
    let only_asked = ["OUTPUT", "MESSAGE", "METADATA"];

    assert_has(&a.run("push"), "1 run sent");
    // Usage that is read later sends its run again.
    write_transcript(&a);
    a.run("usage");
    assert_has(&a.run("export history"), "777001");
    assert_has(&a.run("push"), "1 run sent");
    let sent = all_objects(&team);
    for private in never.iter().chain(&only_asked) {
        assert!(!sent.contains(private), "{private} is in {sent}");
    }
    for public in ["fix app.js", "cat 'notes.txt'", "see [path] and [path]", "555001", "check_hash", "snapshot"] {
        assert_has(&sent, public);
    }

    team.server().git(&["update-ref", "-d", &team.refs()[0]]);
    a.run("push --with-output");
    let sent = all_objects(&team);
    only_asked.iter().for_each(|asked| assert_has(&sent, asked));
    for private in never {
        assert!(!sent.contains(private), "{private} is in {sent}");
    }
}

#[test]
fn runs_from_before_this_format_never_go_even_if_they_change() {
    let team = Team::new();
    let a = team.join("a");
    std::fs::create_dir(a.root.join(".git/pipeline")).unwrap();
    std::fs::copy(fixture("v5.db"), a.root.join(".git/pipeline/history.db")).unwrap();
    assert_eq!(a.run("push"), "origin: nothing new to send");
    let paused = &a.column("SELECT run_id FROM runs WHERE status = 'paused'")[0];
    a.run(&format!("cancel --run {paused}"));
    assert_eq!(a.run("push"), "origin: nothing new to send");
    a.record("new");
    assert_has(&a.run("push"), "1 run sent");
}

#[test]
fn a_database_of_several_repositories_sends_each_only_its_own_runs() {
    let team = Team::new();
    let (a, other) = (team.join("a"), team.join("other"));
    other.git(&["remote", "set-url", "origin", "../shop-secrets.git"]);
    a.run("--db ../all.db exec ours -- true");
    other.run("--db ../all.db exec theirs -- true");
    a.run("--db ../all.db push");
    assert_eq!(team.last_batch().iter().map(|run| &run["project"]).collect::<Vec<_>>(), ["shop"]);
}

#[test]
fn init_lets_no_agent_push() {
    let team = Team::new();
    let a = team.join("a");
    a.run("init");
    let settings = a.program("sh", &["-c", "cat .claude/settings*.json"]).ok().stdout;
    assert_has(&settings, "pipeline status");
    for rule in ["pipeline push", "pipeline pull", "(pipeline *", "(pipeline:*"] {
        assert!(!settings.contains(rule), "{settings}");
    }
}
