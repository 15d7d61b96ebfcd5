//! Finding skills, and reading their frontmatter.

use pipeline_history::claude::ClientPaths;
use pipeline_history::claude::skills::{self, Skill};
use pipeline_history::workspace::Project;
use serde_json::json;

use super::SKILL;
use crate::support::{Call, Sandbox, assert_has};

const BLOCK: &str = "validation:\n  post:\n    - type: tests_pass\n      command: exit 1\n";

fn client(sandbox: &Sandbox) -> ClientPaths {
    ClientPaths { config: Some(sandbox.home.join(".claude")), ..ClientPaths::default() }
}

fn find(sandbox: &Sandbox, name: &str) -> Option<Skill> {
    let project = Project::locate(&sandbox.root, Some(&sandbox.home));
    skills::find(name, &project, &client(sandbox)).unwrap()
}

#[track_caller]
fn assert_finds(sandbox: &Sandbox, name: &str, canonical: &str, file: &str) {
    for name in [name, canonical] {
        let skill = find(sandbox, name).unwrap_or_else(|| panic!("{name} was not found"));
        assert_eq!(
            (skill.name.as_str(), skill.path),
            (canonical, pipeline_history::os::real_path(sandbox.path(file)).unwrap())
        );
        assert!(skill.aliases.iter().any(|alias| alias == name));
    }
}

fn named(name: &str) -> String {
    format!("---\nname: {name}\n---\n")
}

fn read(text: impl AsRef<[u8]>) -> Skill {
    let sandbox = Sandbox::plain();
    sandbox.write(SKILL, text);
    find(&sandbox, "demo").unwrap()
}

#[test]
fn a_skill_is_found_under_each_name_that_the_client_takes() {
    let sandbox = Sandbox::new();
    for (name, canonical, file, text) in [
        ("sw:button", "react", ".claude/skills/react/SKILL.md", "---\ndescription: a: b\nname: \"sw:button\"\n---\n"),
        ("old", "old", ".claude/commands/old.md", "no frontmatter"),
        ("git:push", "git:push", ".claude/commands/git/push.md", ""),
        ("boxed", "boxed", ".claude/commands/boxed/SKILL.md", ""),
        ("deep", "apps/web:deep", "apps/web/.claude/skills/deep/SKILL.md", ""),
    ] {
        sandbox.write(file, text);
        assert_finds(&sandbox, name, canonical, file);
    }
    for name in ["", "missing", "../skills/react", "..:commands:old", "a\0b", &"x".repeat(5000)] {
        assert!(find(&sandbox, name).is_none(), "{name}");
    }
}

#[test]
fn personal_beats_project_a_skill_beats_a_command_and_a_directory_beats_an_alias() {
    let sandbox = Sandbox::new();
    sandbox.write("../.claude/skills/another/SKILL.md", named("x"));
    for file in [".claude/commands/x.md", ".claude/skills/x/SKILL.md", "../.claude/skills/x/SKILL.md"] {
        sandbox.write(file, "");
        assert_finds(&sandbox, "x", "x", file);
    }
}

#[test]
fn a_worktree_without_the_skill_uses_the_main_checkouts() {
    let sandbox = Sandbox::new();
    sandbox.write(SKILL, format!("---\n{BLOCK}---\n"));
    sandbox.git(&["worktree", "add", "-q", "../tree"]);
    sandbox.pipeline(&["check", "demo"]).within(sandbox.home.join("tree")).exits(1).says("tests_pass");
}

#[test]
fn installed_plugins_are_searched_where_the_client_loads_them() {
    let sandbox = Sandbox::new();
    let cache = |name: &str| sandbox.home.join("cache").join(name);
    let plugins = json!({
        "kit@remote": [{"scope": "user", "installPath": cache("kit")}],
        "live@folder": [{"scope": "user", "installPath": cache("live"), "entryDeclarations": {"relativeSource": "./live"}}],
        "off@remote": [{"scope": "user", "installPath": cache("off")}],
        "theirs@remote": [{"scope": "project", "projectPath": cache("kit"), "installPath": cache("theirs")}],
        "ours@remote": [{"scope": "local", "projectPath": sandbox.root, "installPath": cache("ours")}],
    });
    let marketplaces =
        json!({"folder": {"source": {"source": "directory"}, "installLocation": sandbox.path("market")}});
    sandbox.write("../.claude/plugins/installed_plugins.json", json!({"version": 2, "plugins": plugins}).to_string());
    sandbox.write("../.claude/plugins/known_marketplaces.json", marketplaces.to_string());
    sandbox.write("../.claude/settings.json", r#"{"enabledPlugins": {"off@remote": true}}"#);
    sandbox.write(".claude/settings.local.json", r#"{"enabledPlugins": {"off@remote": false}}"#);
    sandbox.write("../cache/kit/.claude-plugin/plugin.json", r#"{"name": "kit", "skills": "./extra/"}"#);
    for plugin in ["live", "off", "theirs"] {
        sandbox.write(&format!("../cache/{plugin}/skills/s/SKILL.md"), "");
    }
    for (name, canonical, file, own_name) in [
        ("kit:fancy", "kit:a", "../cache/kit/skills/a/SKILL.md", "fancy"),
        ("bare", "kit:b", "../cache/kit/extra/b/SKILL.md", "bare"),
        ("kit:c", "kit:c", "../cache/kit/commands/c.md", "c"),
        ("live:s", "live:s", "market/live/skills/s/SKILL.md", "s"),
        ("ours:top", "ours:ours", "../cache/ours/SKILL.md", "top"),
    ] {
        sandbox.write(file, named(own_name));
        assert_finds(&sandbox, name, canonical, file);
    }
    assert!(find(&sandbox, "off:s").is_none() && find(&sandbox, "theirs:s").is_none());

    let all = skills::all(&Project::locate(&sandbox.root, None), &client(&sandbox));
    assert_eq!(all.len(), 5);
    assert_eq!(all.iter().filter(|skill| skill.unguarded).map(|skill| &skill.name).collect::<Vec<_>>(), ["live:s"]);
}

#[test]
fn the_checks_are_read_whatever_else_is_in_the_file() {
    let clean = format!("---\nname: demo\n{BLOCK}---\nText.\n");
    let indented = BLOCK.replace('\n', "\n  ");
    let expected = read(&clean).validation.unwrap().unwrap().post;
    let texts = [
        format!("---\ndescription: Use when: asked\n{BLOCK}argument-hint: [a] [b]\n---\n"),
        format!("---\ndescription: \"never closed\n{BLOCK}---\n"),
        format!("---\ndescription: a: b\nmetadata:\n  note: c: d\n  {indented}\n---\n"),
        format!("---\nmetadata:\n  {indented}\n---\n"),
        "---\nrun: &run exit 1\nvalidation: {post: [{type: Tests_Pass, command: *run}]}\n---".to_owned(),
        format!("---\ndescription: {}\n{BLOCK}---\n{}", "long ".repeat(2000), "text\n".repeat(400_000)),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        format!("# Title\n\n{}", clean.replace('\n', " \n")),
    ];
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (number, bytes) in texts.map(String::into_bytes).into_iter().chain([utf16]).enumerate() {
        assert_eq!(
            read(bytes).validation.map(|block| block.map(|block| block.post)),
            Ok(Some(expected.clone())),
            "{number}"
        );
    }
}

#[test]
fn a_skill_that_declares_no_checks_is_left_alone() {
    for text in [
        String::new(),
        "---\nname: demo\n".to_owned(),
        "---\nvalidation: Run the tests by hand\n---\n".to_owned(),
        "---\nvalidation: first: run the tests\n---\n".to_owned(),
        "---\nvalidation: |\n  pre: look\n---\n".to_owned(),
        "---\nvalidation:\ndescription: a: b\n---\n".to_owned(),
        format!("---\nname: demo\n---\n{BLOCK}"),
        format!("# How to\n```yaml\n---\n{BLOCK}---\n```\n"),
        format!("# How to\n\n---\n\nWrite this:\n\n```yaml\n{BLOCK}```\n\n---\n"),
        format!("---\ndescription: |\n  {}\n---\n", BLOCK.replace('\n', "\n  ")),
    ] {
        assert_eq!(read(&text).validation, Ok(None), "{text}");
    }
}

#[test]
fn a_broken_block_is_an_error_with_its_file_and_line() {
    let in_frontmatter = |yaml: &str| format!("---\nname: demo\n{yaml}---\n");
    for (text, cause) in [
        (in_frontmatter(&BLOCK.replace("tests_pass", "tests")), "line 5: unknown check type \"tests\""),
        (in_frontmatter(&BLOCK.replace("command", "comand")), "line 6: unknown key \"comand\""),
        (in_frontmatter(&BLOCK.replace("exit 1", "echo a: b")), "line 6: this is not valid YAML"),
        (in_frontmatter(&BLOCK.replace("  post", "post")), "line 4: `post` stands outside"),
        (in_frontmatter(&BLOCK.replace("  ", "\t")), "not valid YAML"),
        (in_frontmatter(&BLOCK.replace("  ", "\u{a0}\u{a0}")), "plain spaces"),
        (in_frontmatter(&BLOCK.replace("validation", "Validation")), "did you mean \"validation\""),
        (in_frontmatter(&format!("hooks:\n  {}\n", BLOCK.replace('\n', "\n  "))), "line 4: `validation` is indented"),
        (in_frontmatter(&BLOCK.repeat(2)), "second `validation` block"),
        (in_frontmatter("validation:\n  - npm test\n"), "line 4: expected keys and values"),
        (format!("---\n{BLOCK}\nText.\n"), "line 1: this frontmatter does not end"),
        (in_frontmatter(&format!("description: {}\n{BLOCK}", "long ".repeat(60_000))), "limit of 256 KiB"),
    ] {
        let error = read(&text).validation.expect_err(cause).to_string();
        assert_has(&error, "SKILL.md: line ");
        assert_has(&error, cause);
    }
}

#[test]
fn forks_and_hooks_that_the_client_ignores_are_noticed() {
    let skill = read("---\ndescription: a: b\ncontext: fork\nhooks:\n  Stop: []\n  pre_tool_use: [./a.sh]\n---\n");
    assert!(skill.forked);
    assert_eq!(skill.ignored_hooks, ["pre_tool_use"]);
}

/// A skill whose prerequisite fails with this message.
fn refusing(message: &str) -> String {
    format!("---\nvalidation: {{pre: [{{type: custom_command, command: exit 1, message: {message}}}]}}\n---\n")
}

/// The hook, asked whether the agent may load a skill while it is in `cwd`.
fn request(sandbox: &Sandbox, name: &str, cwd: &str) -> Call {
    let transcript = sandbox.home.join("transcript.jsonl");
    let payload = json!({"tool_name": "Skill", "tool_input": {"skill": name}, "cwd": sandbox.path(cwd),
        "transcript_path": transcript});
    sandbox.hook("PreToolUse", "A", payload)
}

fn two_packages() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("apps/api/.claude/skills/deploy/SKILL.md", refusing("from-api"));
    sandbox.write("apps/web/.claude/skills/deploy/SKILL.md", refusing("from-web"));
    sandbox.write("apps/web/src/page.js", "");
    sandbox
}

#[test]
fn of_two_packages_skills_the_one_where_the_agent_works_is_taken() {
    let sandbox = two_packages();
    request(&sandbox, "deploy", "apps/web/src").ok().says("from-web");
    request(&sandbox, "deploy", "apps/web/src").env("CLAUDE_PROJECT_DIR", &sandbox.root).ok().says("from-web");
    request(&sandbox, "apps/api:deploy", "apps/web").ok().says("from-api");
    sandbox.pipeline(&["check", "deploy", "--pre"]).within(sandbox.path("apps/web")).exits(1).says("from-web");
}

#[test]
fn from_the_top_the_transcript_says_which_packages_skill_is_meant_and_nothing_is_guessed() {
    let sandbox = two_packages();
    request(&sandbox, "deploy", "").ok().says("apps/api:deploy, apps/web:deploy").says("deny");
    let found = json!({"attachment": {"type": "dynamic_skill", "skillDir": sandbox.path("apps/web/.claude/skills")}});
    sandbox.write("../transcript.jsonl", found.to_string());
    request(&sandbox, "deploy", "").ok().says("from-web");
}

#[test]
fn a_packages_skill_hides_the_projects_only_if_the_client_was_started_there() {
    let sandbox = two_packages();
    sandbox.write(".claude/skills/deploy/SKILL.md", refusing("from-top"));
    let started_in =
        |place: &str| request(&sandbox, "deploy", "apps/web").env("CLAUDE_PROJECT_DIR", sandbox.path(place));
    started_in("apps/web").ok().says("from-web");
    started_in("").ok().says("from-top");
}

#[test]
fn a_plugin_among_the_skills_is_found_unless_it_is_turned_off() {
    for skills in [".claude/skills", "../.claude/skills"] {
        let sandbox = Sandbox::new();
        sandbox.write(&format!("{skills}/box/.claude-plugin/plugin.json"), r#"{"name": "kit", "skills": ["./"]}"#);
        sandbox.write(&format!("{skills}/box/SKILL.md"), refusing("from-top"));
        sandbox.write(&format!("{skills}/box/skills/inner/SKILL.md"), refusing("from-inner"));
        request(&sandbox, "box", "").ok().says("from-top");
        request(&sandbox, "kit:inner", "").ok().says("from-inner");
        assert_eq!(skills::all(&Project::locate(&sandbox.root, None), &client(&sandbox)).len(), 2);
        sandbox.write(".claude/settings.json", r#"{"enabledPlugins": {"kit@skills-dir": false}}"#);
        assert!(find(&sandbox, "kit:inner").is_none());
    }
}

#[test]
fn plugins_are_found_in_a_cache_directory_of_the_users_choice() {
    let sandbox = Sandbox::new();
    let plugins = json!({"kit@remote": [{"scope": "user", "installPath": sandbox.home.join("moved/kit")}]});
    sandbox.write("../moved/installed_plugins.json", json!({"version": 2, "plugins": plugins}).to_string());
    sandbox.write("../moved/kit/skills/a/SKILL.md", refusing("from-cache"));
    request(&sandbox, "kit:a", "")
        .env("CLAUDE_CODE_PLUGIN_CACHE_DIR", sandbox.home.join("moved"))
        .ok()
        .says("from-cache");
}

#[test]
fn a_skill_from_a_plugin_directory_is_found_once_the_transcript_names_it() {
    let sandbox = Sandbox::new();
    sandbox.write("../elsewhere/.claude-plugin/plugin.json", r#"{"name": "kit"}"#);
    sandbox.write("../elsewhere/skills/a/SKILL.md", refusing("from-elsewhere"));
    let text = format!("Base directory for this skill: {}\n\nText.", sandbox.home.join("elsewhere/skills/a").display());
    let line = |from_client: bool| json!({"type": "user", "isMeta": from_client, "message": {"content": [{"type": "text", "text": text}]}});
    sandbox.write("../transcript.jsonl", line(false).to_string());
    assert_eq!(request(&sandbox, "kit:a", "").ok().stdout, "");
    sandbox.write("../transcript.jsonl", line(true).to_string());
    request(&sandbox, "kit:a", "").ok().says("from-elsewhere");
}
