use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{SYSTEM_PATH, Sandbox, assert_has};

const SHARED: &str = ".claude/settings.json";
const LOCAL: &str = ".claude/settings.local.json";
const CONFIG: &str = ".claude/pipeline/config.yaml";
const RUN_TASKS: &str = ".claude/skills/run-tasks/SKILL.md";

const THEIRS: &str = r#"{
    "zeta": 1.50,
    "hooks": {
        "Stop": [
            { "hooks": [{ "type": "command", "command": "./ci-pipeline hook.sh \u00e9" }] }
        ],

        "Notification": []
    },
    "permissions": { "allow": ["Bash(ls)"], "deny": [] },
    "alpha": "é"
}"#;

/// Every file and directory below `directory`, apart from git's objects.
pub fn contents(directory: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() && !path.ends_with("objects") {
            found.extend(contents(&path));
        }
        found.insert(path.clone(), fs::read(path).unwrap_or_default());
    }
    found
}

fn settings(sandbox: &Sandbox, file: &str) -> Value {
    serde_json::from_str(&sandbox.read(file)).unwrap()
}

fn hook_count(sandbox: &Sandbox, file: &str) -> usize {
    fs::read_to_string(sandbox.path(file)).unwrap_or_default().matches("pipeline hook\"").count()
}

#[test]
fn a_new_project_gets_the_hook_its_timeouts_and_seven_rules() {
    let sandbox = Sandbox::new();
    sandbox.pipeline(&["init"]).ok();

    let written = settings(&sandbox, SHARED);
    let hooks = written["hooks"].as_object().unwrap();
    let found: BTreeMap<_, _> = (hooks.iter())
        .map(|(event, groups)| {
            (event.as_str(), (groups[0]["matcher"].as_str(), groups[0]["hooks"][0]["timeout"].as_u64().unwrap()))
        })
        .collect();
    let expected = BTreeMap::from([
        ("SessionStart", (None, 30)),
        ("PreToolUse", (Some("Skill"), 600)),
        ("UserPromptExpansion", (None, 600)),
        ("PermissionRequest", (None, 30)),
        ("PostToolUse", (None, 30)),
        ("PostToolUseFailure", (None, 30)),
        ("PostToolBatch", (None, 1800)),
        ("UserPromptSubmit", (None, 30)),
        ("Interrupt", (None, 30)),
        ("Stop", (None, 1800)),
        ("SubagentStop", (None, 1800)),
        ("StopFailure", (None, 30)),
        ("SessionEnd", (None, 30)),
    ]);
    assert_eq!(found, expected);
    let rules =
        ["start", "step", "pause", "check", "status", "history", "show"].map(|name| format!("Bash(pipeline {name} *)"));
    assert_eq!(written["permissions"], json!({"allow": rules}));
    assert_eq!(sandbox.read(SHARED), format!("{written:#}\n"));
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix")]
fn the_hook_and_the_status_line_are_silent_without_the_binary() {
    let sandbox = Sandbox::new();
    let warned = sandbox.pipeline(&["init"]).env("PATH", "/nowhere").ok();
    assert_has(&warned.stderr, "not on your PATH");

    let hook = &settings(&sandbox, SHARED)["hooks"]["Stop"][0]["hooks"][0];
    for entry in [hook, &settings(&sandbox, LOCAL)["statusLine"]] {
        let command = entry["command"].as_str().unwrap();
        let finished = sandbox.program("/bin/sh", &["-c", command]).env("PATH", "/nowhere").ok();
        assert_eq!((finished.stdout.as_str(), finished.stderr.as_str()), ("", ""));
    }
}

#[test]
fn twice_gives_the_same_bytes_and_remove_restores_every_byte() {
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let layouts = [
        None,
        Some(THEIRS.into()),
        Some(THEIRS.replace("    ", "\t").replace('\n', "\r\n").into()),
        Some(format!("\u{feff}{THEIRS}\n").into()),
        Some(utf16(THEIRS)),
        Some(serde_json::from_str::<Value>(THEIRS).unwrap().to_string().into()),
        Some(b"{\n  \"permissions\": {\n    \"allow\": [],\n    \"deny\": []\n  }\n}\n".into()),
        Some(THEIRS.replace("Notification", "SessionStart").into()),
    ];
    let ignores: [&[u8]; 3] = [b"target\n", b"caf\xe9\r\nno-final-line-end", b"a\r\n"];
    for (index, layout) in layouts.iter().enumerate() {
        for (file, scope) in [(SHARED, &[][..]), (LOCAL, &["--local"])] {
            let sandbox = Sandbox::new();
            if let Some(layout) = layout {
                sandbox.write(file, layout);
                sandbox.write(".gitignore", ignores[index % ignores.len()]);
            }
            let init = |extra: &str| sandbox.pipeline(&[&["init", extra], scope].concat()).ok();
            let before = contents(&sandbox.root);
            init("--skills");
            let installed = contents(&sandbox.root);
            assert_ne!(installed.get(&sandbox.path(file)), before.get(&sandbox.path(file)));
            assert_has(&init("--skills").stdout, "nothing to change");
            assert!(contents(&sandbox.root) == installed, "layout {index} in {file}");
            init("--remove");
            assert!(contents(&sandbox.root) == before, "layout {index} in {file}");
        }
    }
}

#[test]
fn other_peoples_hooks_keys_and_order_stay() {
    let sandbox = Sandbox::new();
    sandbox.write(SHARED, THEIRS);
    sandbox.pipeline(&["init"]).ok();

    let (before, after) = (serde_json::from_str::<Value>(THEIRS).unwrap(), settings(&sandbox, SHARED));
    assert!(after.as_object().unwrap().keys().eq(before.as_object().unwrap().keys()));
    assert_eq!(after["hooks"]["Stop"][0], before["hooks"]["Stop"][0]);
    assert_eq!(after["permissions"]["allow"][0], "Bash(ls)");
    assert_eq!(hook_count(&sandbox, SHARED), 13);
    assert_has(&sandbox.read(SHARED), "\n        \"SessionEnd\": [\n            {\n");
}

#[test]
fn a_file_that_cannot_be_edited_safely_is_refused_and_nothing_changes() {
    let deep = format!("{{\"a\": {}{}}}", "[".repeat(5000), "]".repeat(5000));
    let cases: [(&[u8], &str); 8] = [
        (b"{\n  // note\n}", "line 2"),
        (b"{\"a\": 1,}", "trailing comma"),
        (b"[]", "must be a JSON object"),
        (b"{\"hooks\": {\"Stop\": {}}}", "\"hooks.Stop\" must be a list"),
        (b"{\"permissions\": {\"allow\": null}}", "\"permissions.allow\" must be a list"),
        (b"{\"hooks\": {}, \"hooks\": {}}", "appears twice"),
        (b"{\"name\": \"caf\xe9\"}", "save it as UTF-8"),
        (deep.as_bytes(), "recursion limit"),
    ];
    for (content, cause) in cases {
        let sandbox = Sandbox::plain();
        sandbox.write(SHARED, content);
        let before = contents(&sandbox.root);
        let refused = sandbox.pipeline(&["init", "--skills"]).exits(1);
        assert_has(&refused.stderr, cause);
        assert_has(&refused.stderr, SHARED);
        assert_eq!(contents(&sandbox.root), before);
    }
}

#[test]
fn a_dry_run_says_what_it_would_do_and_does_nothing() {
    let sandbox = Sandbox::new();
    let before = contents(&sandbox.root);
    assert_has(&sandbox.pipeline(&["init", "--dry-run"]).ok().stdout, "would create .claude/settings.json");
    assert_eq!(contents(&sandbox.root), before);

    sandbox.pipeline(&["init"]).ok();
    let before = contents(&sandbox.root);
    assert_has(&sandbox.pipeline(&["init", "--remove", "--dry-run"]).ok().stdout, "would delete .claude/settings.json");
    assert_eq!(contents(&sandbox.root), before);
}

#[test]
fn the_hook_is_never_in_both_settings_files() {
    let sandbox = Sandbox::new();
    let counts = || (hook_count(&sandbox, SHARED), hook_count(&sandbox, LOCAL));
    sandbox.pipeline(&["init", "--local"]).ok();
    assert_eq!(counts(), (0, 13));
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");

    sandbox.pipeline(&["init"]).ok();
    assert_eq!(counts(), (13, 0));
    sandbox.pipeline(&["init", "--local"]).ok();
    assert_eq!(counts(), (13, 0));
    assert_has(&sandbox.git(&["status", "--porcelain", "-uall"]), CONFIG);

    sandbox.pipeline(&["init", "--remove", "--local"]).ok();
    assert_eq!(counts(), (13, 0));
    assert!(sandbox.path(CONFIG).exists());
}

#[test]
fn an_entry_written_by_hand_is_neither_doubled_nor_removed() {
    let sandbox = Sandbox::new();
    let own = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "~/bin/pipeline hook"}]}]}});
    sandbox.write(SHARED, own.to_string());
    sandbox.pipeline(&["init"]).ok();
    assert_eq!(settings(&sandbox, SHARED)["hooks"]["Stop"], own["hooks"]["Stop"]);

    assert_has(&sandbox.pipeline(&["init", "--remove"]).ok().stderr, "written by hand");
    assert_eq!(settings(&sandbox, SHARED), own);
}

#[test]
fn a_hook_added_beside_ours_survives_both_a_repair_and_removal() {
    let sandbox = Sandbox::new();
    sandbox.pipeline(&["init"]).ok();
    let theirs = json!({"type": "command", "command": "make lint"});
    let mut edited = settings(&sandbox, SHARED);
    edited["hooks"]["Stop"][0]["hooks"][0]["timeout"] = json!(5);
    edited["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(theirs.clone());
    sandbox.write(SHARED, edited.to_string());

    sandbox.pipeline(&["init"]).ok();
    assert_eq!(settings(&sandbox, SHARED)["hooks"]["Stop"][1]["hooks"][0]["timeout"], 1800);
    sandbox.pipeline(&["init", "--remove"]).ok();
    assert_eq!(settings(&sandbox, SHARED), json!({"hooks": {"Stop": [{"hooks": [theirs]}]}}));
}

#[test]
fn nobodys_status_line_is_displaced() {
    let own = r#"{"statusLine": {"type": "command", "command": "date"}}"#;
    for file in [SHARED, LOCAL, "../.claude/settings.json"] {
        let sandbox = Sandbox::new();
        sandbox.write(file, own);
        sandbox.pipeline(&["init"]).ok();
        let mentions = |bytes: &Vec<u8>| String::from_utf8_lossy(bytes).contains("pipeline statusline");
        assert!(!contents(&sandbox.home).values().any(mentions), "{file}");
        sandbox.pipeline(&["init", "--remove"]).ok();
        assert_eq!(sandbox.read(file), own);
    }

    let sandbox = Sandbox::new();
    sandbox.pipeline(&["init"]).ok();
    assert_eq!(settings(&sandbox, SHARED).get("statusLine"), None, "it would beat a teammate's personal one");
}

#[test]
fn git_ignores_the_working_files_also_in_a_project_made_a_repository_later() {
    let sandbox = Sandbox::plain();
    sandbox.configure("stateFile: ./out/run[1].json\n");
    sandbox.pipeline(&["init"]).ok();
    for file in [
        "out/run[1].json",
        "out/.pipeline-a1B2c3.tmp",
        ".claude/pipeline/history.db",
        ".claude/pipeline/history.db-wal",
    ] {
        sandbox.write(file, "x");
    }
    sandbox.git(&["init", "-q"]);
    let untracked = sandbox.git(&["ls-files", "--others", "--exclude-standard"]);
    assert_eq!(
        untracked.lines().collect::<Vec<_>>(),
        [CONFIG, SHARED, ".claude/skills/approve/SKILL.md", RUN_TASKS, ".gitignore"]
    );

    sandbox.pipeline(&["init", "--remove"]).ok();
    assert_eq!(sandbox.read(".claude/pipeline/history.db"), "x");
    assert_eq!(
        sandbox.git(&["ls-files", "--others", "--exclude-standard"]).lines().collect::<Vec<_>>(),
        [CONFIG, ".gitignore"]
    );
}

#[test]
fn a_skill_that_exists_is_kept_and_the_lines_to_add_are_shown() {
    let sandbox = Sandbox::new();
    let skill = ".claude/skills/quality-verify/SKILL.md";
    sandbox.write(skill, "Our own way.\n");
    assert_has(&sandbox.pipeline(&["init", "--skills"]).ok().stderr, "pipeline step complete verification");
    assert!(sandbox.path(".claude/skills/generate-output/SKILL.md").exists());

    sandbox.pipeline(&["init", "--remove"]).ok();
    assert_eq!(sandbox.read(skill), "Our own way.\n");
    assert!(!sandbox.path(".claude/skills/generate-output").exists());
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn a_linked_settings_file_stays_a_link() {
    let sandbox = Sandbox::new();
    sandbox.write("team.json", "{}");
    sandbox.write(".claude/keep", "");
    sandbox.program("ln", &["-s", "../team.json", SHARED]).env("PATH", SYSTEM_PATH).ok();
    sandbox.pipeline(&["init"]).ok();
    assert_eq!(hook_count(&sandbox, "team.json"), 13);

    sandbox.pipeline(&["init", "--remove"]).ok();
    assert!(sandbox.path(SHARED).is_symlink());
    assert_eq!(sandbox.read("team.json"), "{}");
}

#[test]
fn the_home_directory_is_not_taken_for_a_project() {
    let sandbox = Sandbox::plain();
    assert_has(&sandbox.pipeline(&["init"]).within(&sandbox.home).exits(1).stderr, "personal settings");
    assert!(!sandbox.home.join(".claude").exists());
}

#[test]
fn git_does_not_ignore_the_projects_own_files_whose_names_start_like_ours() {
    let sandbox = Sandbox::new();
    sandbox.write(".gitignore", "# Added by `pipeline init` for ./.claude\n.pipeline-*\n# end of pipeline\n");
    sandbox.write(".pipeline-ci.yml", "x");
    sandbox.write(".pipeline-state.tmp", "x");
    sandbox.pipeline(&["init"]).ok();
    assert_eq!(sandbox.git(&["ls-files", "--others", "--exclude-standard", ".pipeline-*"]), ".pipeline-ci.yml");
}
