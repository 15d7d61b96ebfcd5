//! What differs between Linux, macOS and Windows. None of these tests needs git, so they also run under Wine.

use std::fs;

use super::*;
use crate::support::{Call, assert_has};

fn with_check(check: Value) -> Sandbox {
    let project = Sandbox::plain();
    project.configure(&json!({"checks": [check]}).to_string());
    project
}

fn with_command(command: &str) -> Sandbox {
    with_check(json!({"type": "custom_command", "command": command}))
}

fn check_files(project: &Sandbox, files: &[&str]) -> Call {
    files.iter().for_each(|file| project.write(file, ""));
    let options = files.iter().map(|file| format!("--file={file}"));
    let mut call = project.pipeline(&["check"]);
    call.command.args(options);
    call
}

#[test]
fn names_that_open_one_list_share_its_one_run() {
    for other in ["Docs/T\u{e2}ches.MD", "docs/ta\u{302}ches.md"] {
        let project = Sandbox::plain();
        project.write("docs/t\u{e2}ches.md", "- [ ] Job\n");
        let is_one_file = project.path(other).exists();
        project.write(other, "- [ ] Job\n");
        project.agent("A", "start --tasks docs/t\u{e2}ches.md");

        let second = project.pipeline(&["start", "--tasks", other]).session("B").exits(is_one_file.into());
        assert_eq!(second.stderr.contains("another session is working on this list"), is_one_file);
    }
}

#[test]
fn a_list_is_named_with_slashes_and_keeps_its_run_when_only_its_case_changes() {
    let project = Sandbox::plain();
    project.write("docs/tasks.md", "- [ ] Job\n");
    let ignores_case = project.path("docs/TASKS.md").exists();
    project.agent("A", "start --tasks docs/tasks.md");
    assert_eq!(project.lines("SELECT label FROM runs"), ["docs/tasks.md"]);

    fs::rename(project.path("docs/tasks.md"), project.path("docs/TASKS.md")).unwrap();
    project.pipeline(&words("start --tasks docs/TASKS.md")).session("B").exits(ignores_case.into());
}

#[test]
fn the_hook_finds_the_project_by_any_spelling_that_leads_to_it() {
    let project = Sandbox::plain();
    project.agent("A", "start --loop");
    let shouted = project.home.join("MY PROJECT");
    assert_eq!(project.event("Stop", "A", json!({"cwd": shouted})).blocks(), shouted.exists());
}

#[test]
fn a_cwd_in_the_wrong_case_is_an_error() {
    let project = with_check(json!({"type": "custom_command", "command": "true", "cwd": "Web"}));
    project.write("web/a.ts", "");
    let cause = if project.path("Web").exists() { "its directory is spelled" } else { "does not exist" };
    let finished = project.pipeline(&["check"]).exits(1);
    assert_has(&(finished.stdout + &finished.stderr), cause);
}

#[test]
fn the_script_and_its_files_reach_the_shell_as_they_are() {
    let project = with_command(r#"printf '%s\n' 'a\\b "c"' $OUTPUT_PATH > seen.txt"#);
    let files = ["app/[id]/{a,b}.ts", "it's here.ts", "~.ts"];
    check_files(&project, &files).ok();
    assert_eq!(project.read("seen.txt").lines().collect::<Vec<_>>(), [&[r#"a\\b "c""#], &files[..]].concat());
}

#[test]
fn more_files_than_fit_on_a_command_line_all_arrive() {
    let project = with_command(r"printf '%s\n' $OUTPUT_PATH >> seen.txt");
    let files: Vec<_> = (100..500).map(|number| format!("src/components/part-{number}.ts")).collect();
    check_files(&project, &files.iter().map(String::as_str).collect::<Vec<_>>()).ok();
    assert_eq!(project.read("seen.txt").lines().collect::<Vec<_>>(), files);
}

#[test]
fn a_check_that_never_ends_is_ended() {
    let project = with_check(json!({"type": "custom_command", "command": "while :; do :; done", "timeout": 1}));
    let finished = project.pipeline(&["check"]).exits(1);
    assert_has(&(finished.stdout + &finished.stderr), "timed out after 1 s");
}

#[test]
fn a_schema_refers_to_the_file_beside_it() {
    let project = with_check(json!({"type": "schema_valid", "schema": "schemas/main.json", "path": "data.json"}));
    project.write("schemas/main.json", r#"{"$ref": "part.json"}"#);
    project.write("schemas/part.json", r#"{"type": "array"}"#);
    for (data, status) in [("[]", 0), ("{}", 1)] {
        project.write("data.json", data);
        project.pipeline(&["check"]).exits(status);
    }
}

#[test]
fn a_history_from_before_git_moves_into_its_directory() {
    let project = Sandbox::plain();
    project.person("start");
    let earlier = project.database();
    fs::create_dir(project.path(".git")).unwrap();
    assert_eq!(project.statuses(), ["running"]);
    assert!(project.database().exists() && !earlier.exists());
}

#[test]
fn no_export_replaces_the_historys_log_by_a_name_in_another_case() {
    let project = Sandbox::plain();
    project.person("start");
    let refusal = project.pipeline(&words("export runs -o .claude/pipeline/HISTORY.DB-WAL")).exits(1);
    assert_has(&refusal.stderr, "is the history database");
}

#[cfg(windows)]
mod windows {
    use super::*;

    #[test]
    fn exec_finds_a_batch_file_and_passes_on_a_status_above_255() {
        let project = Sandbox::plain();
        project.write("tools/build.cmd", "@exit 256\r\n");
        project.pipeline(&words("exec build -- build")).env("PATH", project.path("tools")).exits(256);
        assert_eq!(project.lines("SELECT status, error_code FROM steps"), ["failed EXIT_256"]);
    }

    #[test]
    fn no_path_is_shown_in_its_verbatim_form() {
        let project = Sandbox::plain();
        let shown = project.person("db path").stdout;
        assert!(shown.trim().ends_with("history.db") && !shown.starts_with(r"\\?\"), "{shown}");
    }

    #[test]
    fn without_git_bash_a_check_is_an_error_that_says_what_to_install() {
        let project = with_command("true");
        let mut call = project.pipeline(&["check"]);
        call.command.env_clear().env("HOME", &project.home).env("ProgramFiles", &project.home);
        let finished = call.exits(1);
        assert_has(&(finished.stdout + &finished.stderr), "install Git for Windows");
    }
}
