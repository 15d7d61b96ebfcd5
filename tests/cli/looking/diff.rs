//! `diff`.

use std::fs;

use serde_json::json;

use super::{CHECKS, commit, project, shell, with_list, work};
use crate::support::{Sandbox, assert_has};

/// Every file with its content and whether it can be run, and every link with its target.
fn files(project: &Sandbox) -> String {
    let script = "find . -name .git -prune -o -name .claude -prune -o -name tasks.md -o ! -type d -print | sort |
        while read -r f; do echo \"$f $(readlink \"$f\" || cksum < \"$f\") $(test ! -x \"$f\" || echo x)\"; done";
    shell(project, script)
}

fn changed(project: &Sandbox, arguments: &str) -> String {
    shell(project, &format!("pipeline diff {arguments} | git apply --numstat | cut -f3 | sort -u")).replace('\n', " ")
}

const EVERY_KIND_OF_CHANGE: &str = r#"echo more >> src/app.js; printf '\0\1\2' >> logo.bin; printf '\0new' > new.bin
    mv long.txt moved.txt; chmod +x run.sh; rm old.txt; printf 'one\r\nTWO\r\n' > dos.txt; printf 'no end' > 'é "q" *.txt'
    : > empty; ln -s run.sh link; printf 'caf\351\n' > latin1.txt; rm became; mkdir became; echo in > became/dir"#;

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn a_tasks_patch_takes_exactly_its_work_back_whatever_git_is_configured_to_do() {
    let config = "[diff]\nnoprefix = true\nmnemonicPrefix = true\nexternal = false\ncontext = 0\nrelative = true\n\
        renames = false\nsuppressBlankEmpty = true\n[color]\nui = always\n[diff \"up\"]\ntextconv = false\n";
    for (project, autocrlf) in [(Sandbox::new(), false), (Sandbox::new(), true), (Sandbox::plain(), false)] {
        project.configure(CHECKS);
        project
            .write("../own.conf", format!("{config}[core]\nautocrlf = {}\n", if autocrlf { "input" } else { "false" }));
        shell(
            &project,
            r"git config --global include.path ~/own.conf; echo '*.js diff=up' > .gitattributes; mkdir src tests
              seq 9 > src/app.js; printf '\0' > logo.bin; seq 99 > long.txt; touch run.sh; echo old | tee old.txt became
              printf 'one\r\ntwo\r\n' > dos.txt",
        );
        if autocrlf {
            project.write("dos.txt", "one\ntwo\n");
        }
        if project.path(".git").exists() {
            commit(&project);
        }
        project.write_tasks(3);
        project.agent("s", "start --tasks tasks.md");
        work(&project, &[1], "echo first > first.txt");
        let before = files(&project);
        work(&project, &[2], EVERY_KIND_OF_CHANGE);
        work(&project, &[3], "echo third > third.txt");

        shell(
            &project,
            "GIT_DIFF_OPTS=-u0 GIT_LITERAL_PATHSPECS=1 pipeline diff --step 2 | git apply -R; rm third.txt",
        );
        assert_eq!(files(&project), before);
        assert_has(&project.person("diff --step 2").stdout, "rename from long.txt");
    }
}

#[test]
fn a_task_that_was_put_off_has_both_its_parts_and_none_of_the_work_between() {
    let project = with_list(2);
    project.write("src/half.js", "half\n");
    project.agent("s", "step defer 1 --reason later");
    work(&project, &[2], "echo 2 > src/other.js");
    work(&project, &[1], "echo rest >> src/half.js");
    assert_eq!(changed(&project, "--step 1"), "src/half.js");
    assert_eq!(changed(&project, "latest"), "src/half.js src/other.js");
    shell(&project, "pipeline diff --step 1 | git apply -R");
    assert_eq!(project.git(&["status", "--porcelain", "src"]), "?? src/other.js");

    let project = with_list(3);
    work(&project, &[1], "seq 40 > src/app.js");
    shell(&project, "echo first >> src/app.js");
    project.agent("s", "step defer 2 --reason later");
    work(&project, &[3], "{ echo other; cat src/app.js; } > new; mv new src/app.js");
    work(&project, &[2], "echo second >> src/app.js");
    shell(&project, "pipeline diff --step 2 | git apply -R; { echo other; seq 40; } | cmp - src/app.js");
}

#[test]
fn an_open_run_goes_up_to_the_present_and_a_stopped_one_says_what_it_lacks() {
    let project = with_list(3);
    work(&project, &[1], "echo 1 > src/one.js");
    project.write("src/two.js", "2\n");
    assert_eq!([changed(&project, ""), changed(&project, "--step 2")], ["src/one.js src/two.js", "src/two.js"]);
    assert_has(&project.person("diff").stderr, "as they are now");
    assert_has(&project.pipeline(&["diff", "--step", "3"]).exits(1).stderr, "no work was done");

    let once_expired = |arguments| project.pipeline(arguments).at("2099-01-01T00:00:00Z");
    let whole = once_expired(&["diff"]).ok();
    assert!(whole.stdout.contains("src/one.js") && !whole.stdout.contains("src/two.js"));
    assert_has(&whole.stderr, "later work on \"2. Job 2\" is not in it");
    assert_has(&once_expired(&["diff", "--step", "2"]).exits(1).stderr, "no snapshot was taken after attempt 1");
}

#[test]
fn tasks_ticked_together_share_a_patch_and_say_so() {
    let project = with_list(3);
    work(&project, &[1, 2], "touch src/one.js src/two.js");
    work(&project, &[3], "true");
    assert_eq!(changed(&project, "--step 1"), "src/one.js src/two.js");
    assert_has(&project.person("diff --step 2").stderr, "together with \"1. Job 1\"");
    let idle = project.person("diff --step 3");
    assert_eq!(idle.stdout, "");
    assert_has(&idle.stderr, "changed no file");
}

#[test]
fn a_patch_that_is_not_whole_is_printed_only_on_request() {
    let project = with_list(1);
    fs::File::create(project.path("huge.bin")).unwrap().set_len(17 << 20).unwrap();
    work(&project, &[1], "echo new > src/new.js; echo changed > src/app.js");
    // The old content was only borrowed from the repository.
    let blob = project.git(&["rev-parse", "HEAD:src/app.js"]);
    fs::remove_file(project.path(&format!(".git/objects/{}/{}", &blob[..2], &blob[2..]))).unwrap();

    let refused = project.pipeline(&["diff"]).exits(1);
    assert_eq!(refused.stdout, "");
    assert_has(&refused.stderr, "2 files is gone, or was too large to keep: huge.bin, src/app.js");
    assert_eq!(changed(&project, "--partial"), "src/new.js");
    assert_has(&project.person("diff --stat").stderr, "warning: this is not whole");
}

#[test]
fn without_snapshots_it_says_why_and_the_counts_stay() {
    let project = with_list(1);
    work(&project, &[1], "touch src/new.js");
    let elsewhere = Sandbox::new();
    elsewhere.pipeline(&["import", "-"]).input(project.person("export history").stdout).ok();
    assert_has(&elsewhere.pipeline(&["diff"]).exits(1).stderr, "it was imported");
    elsewhere.person("exec build -- true");
    assert_has(&elsewhere.pipeline(&["diff"]).exits(1).stderr, "no snapshot was taken: only runs with");

    fs::remove_dir_all(project.database().with_added_extension("snapshots")).unwrap();
    for arguments in [&["diff"][..], &["diff", "--step", "1", "--partial"], &["diff", "--stat"]] {
        let gone = project.pipeline(arguments).exits(1);
        assert_eq!(gone.stdout, "");
        assert_has(&gone.stderr, "its snapshots are gone");
    }
    assert_eq!(project.person("status latest --json").json()["steps"][0]["changed_files"], 1);
    assert!(!project.person("show").stdout.contains("pipeline diff"));
}

#[test]
fn the_patch_outlasts_working_state_commits_and_both_kinds_of_clean_up() {
    let project = project(CHECKS);
    project.write("src/app.js", "edited before the run\n");
    project.write_tasks(1);
    let run = project.agent("s", "start --tasks tasks.md").stdout;
    work(&project, &[1], "echo after > src/app.js");
    let patch = project.person("diff").stdout;
    assert_has(&patch, "-edited before the run\n+after\n");

    commit(&project);
    project.git(&["gc", "-q", "--prune=now"]);
    fs::write(project.database().with_added_extension("snapshots").join("growth"), "999999999").unwrap();
    project.pipeline(&["start"]).at("2099-01-01T00:00:00Z").ok();
    let kept = rusqlite::Connection::open(project.database()).unwrap();
    assert_eq!(kept.query_row("SELECT count(*) FROM live_run", [], |row| row.get(0)), Ok(1));
    project.configure("broken: [");
    assert_eq!(project.person(&format!("diff {}", run.trim())).stdout, patch);
}

#[test]
fn what_checks_write_is_left_out_and_a_nested_repository_is_not() {
    let project = project("checks: [{type: custom_command, command: 'echo $$ > report.txt'}]\n");
    shell(&project, "git init -q lib; cd lib; echo old > a.js; git add .; git commit -qm lib; echo 0 > ../report.txt");
    project.write_tasks(1);
    project.agent("s", "start --tasks tasks.md");
    work(&project, &[1], "echo new > lib/a.js");
    assert_eq!(changed(&project, "--step 1"), "lib/a.js");
    assert_has(&project.person("diff").stdout, "-old\n+new\n");
}

#[test]
fn in_a_subdirectory_the_patch_is_whole_and_warns_of_what_git_apply_does_there() {
    let project = with_list(1);
    work(&project, &[1], "echo 1 | tee src/app.js top.txt");
    let below = project.pipeline(&["diff"]).within(project.path("src")).ok();
    assert_eq!(below.stdout, project.person("diff").stdout);
    assert_has(&below.stderr, "would pass over 1 file outside this directory; use `git -C ../ apply`");
}

#[test]
fn a_later_turn_has_its_own_patch_and_hides_no_task() {
    let project = with_list(2);
    work(&project, &[1], "touch src/one.js");
    project.agent("s", "step defer 2 --reason later");
    project.stop("s");
    project.event("UserPromptSubmit", "s", json!({"prompt": "Go"}));
    project.write("src/later.js", "later\n");
    project.stop("s");
    assert_eq!([changed(&project, ""), changed(&project, "--step 1")], ["src/later.js", "src/one.js"]);
}

#[test]
fn work_in_a_new_worktree_counts_from_its_commit() {
    let project = project(CHECKS);
    project.write_tasks(1);
    commit(&project);
    project.write("src/left-behind.js", "dirty\n");
    project.agent("s", "start --tasks tasks.md");
    shell(
        &project,
        "git worktree add -q .claude/worktrees/w; cd .claude/worktrees/w; touch new.js; echo '- [x] 1. Job 1' > tasks.md",
    );
    let calls = json!([{"tool_name": "Bash", "tool_input": {}}]);
    project.event("PostToolBatch", "s", json!({"cwd": project.path(".claude/worktrees/w"), "tool_calls": calls}));
    assert_eq!(changed(&project, "--step 1"), "new.js");
    assert_eq!(project.person("status latest --json").json()["steps"][0]["changed_files"], 1);
}

#[cfg(target_os = "linux")]
#[test]
fn only_a_terminal_is_spared_a_files_control_characters() {
    let project = with_list(1);
    work(&project, &[1], r"printf '\033]0;title\007\n' > src/app.js");
    assert_has(&project.person("diff").stdout, "+\x1b]0;title\x07\n");
    let shown = project.program("script", &["-qec", "pipeline diff", "/dev/null"]).env("NO_COLOR", "1").ok().stdout;
    assert_has(&shown, "+\u{fffd}]0;title\u{fffd}");
}

#[test]
fn taking_back_a_task_never_brings_back_the_failure_of_one_that_ended_with_it() {
    let project = with_list(3);
    work(&project, &[1], "echo BUG > tests/1.js");
    work(&project, &[], "echo fine > tests/1.js");
    work(&project, &[2], "echo fine > src/2.js");
    assert_eq!(project.person("diff --step 1").stdout, project.person("diff --step 2").stdout);
    shell(&project, "pipeline diff --step 2 | git apply -R && pipeline check");
}

#[test]
fn what_a_person_does_before_resuming_is_no_tasks_work_and_a_later_turn_hides_no_task() {
    let project = with_list(2);
    project.agent("s", "step defer 1 --reason later");
    work(&project, &[2], "echo fine > src/2.js");
    project.stop("s").allowed();
    project.write("src/mine.js", "fine");
    project.person("resume");
    project.event("UserPromptSubmit", "s", json!({"prompt": "go on"}));
    work(&project, &[1], "echo fine > src/1.js");
    project.stop("s").allowed();

    project.event("UserPromptSubmit", "s", json!({"prompt": "one more thing"}));
    project.write("src/later.js", "fine");
    project.stop("s").allowed();
    assert_eq!(changed(&project, "--step 1"), "src/1.js");
    assert_has(&project.person("show --step 1").stdout, "Job 1");
    assert_has(&project.person("status").stdout, "(tasks.md, 2/2 tasks)");
}

#[test]
fn the_unfinished_task_of_a_cancelled_run_can_be_taken_back() {
    let project = with_list(2);
    work(&project, &[1], "echo fine > src/1.js");
    project.write("src/2.js", "half");
    project.person("cancel");
    project.write("src/later.js", "fine");
    assert_eq!([changed(&project, "--step 2"), changed(&project, "")], ["src/2.js", "src/1.js src/2.js"]);
    let history = project.person("export history").stdout;
    project.pipeline(&["--db", "../other.db", "import", "-"]).input(history).ok();
}

#[test]
fn tasks_that_had_failed_and_pass_on_one_change_of_a_test_are_all_marked() {
    let project = with_list(2);
    work(&project, &[1], "echo BUG > tests/1.js");
    project.write("tasks.md", project.read("tasks.md").replace("[x]", "[ ]"));
    project.agent("s", "step defer 1 --reason later");
    work(&project, &[2], "echo fine > src/2.js");
    work(&project, &[1], "echo fine > tests/1.js");
    assert_eq!(project.lines("SELECT tests_only FROM step_totals"), ["1", "1"]);
}
