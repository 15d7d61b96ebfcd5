//! A snapshot and a commit of the same files must be known for the same content, in every kind of repository.

use serde_json::json;

use super::*;
use crate::support::assert_has;

#[test]
fn a_task_list_is_not_compared_and_the_answer_says_so() {
    let project = repository(CHECKS);
    for list in ["specs/a b/tasks.md", "specs/c/deep/tasks.md", "todo.md"] {
        project.write(list, "- [ ] 1. Job\n");
        project.pipeline(&["start", "--tasks", list]).session("A").ok();
        project.write("app.js", list);
        project.tick_next(list);
        project.event("PostToolBatch", "A", json!({}));
        project.stop("A").allowed();
        commit(&project);
        assert_has(&project.person("verify").stdout, &format!("checks' output): {list}\n"));
    }
    project.person("verify HEAD~2");
    project.write("specs/a b/tasks.md", "no list in the last run, so it is part of the code");
    commit(&project);
    unverified(&project, &[]);
}

#[test]
fn a_pass_in_one_project_of_a_repository_says_nothing_of_another() {
    let project = repository("");
    for (directory, code) in [("web", "sound"), ("api", "broken")] {
        project.write(&format!("{directory}/.claude/pipeline/config.yaml"), CHECKS);
        project.write(&format!("{directory}/app.js"), code);
    }
    project.write(".gitignore", "pipeline-state.json\n");
    commit(&project);
    project.pipeline(&["check", "--record"]).within(project.path("web")).ok();
    project.pipeline(&["verify"]).within(project.path("web")).ok();
    project.pipeline(&["verify"]).within(project.path("api")).exits(1);
}

#[test]
fn a_submodule_counts_with_its_files() {
    let project = repository(CHECKS);
    shell(
        &project,
        "git init -q ~/lib; cd ~/lib; mkdir -p .claude/pipeline; echo one > lib.js; touch .claude/pipeline/config.yaml
         git add -A; git commit -qm one; cd - ; git -c protocol.file.allow=always submodule -q add ~/lib vendor/lib",
    );
    project.person("check --record");
    commit(&project);
    project.person("verify");

    project.write("vendor/lib/lib.js", "two\n");
    project.write("app.js", "needs two\n");
    project.person("check --record");
    commit(&project);
    unverified(&project, &[]);
    shell(&project, "git -C vendor/lib commit -qam two; git commit -qam bump");
    project.person("verify");

    shell(&project, "git submodule -q deinit -f vendor/lib");
    assert_has(&unverified(&project, &[]).stdout, "git submodule update");
    project.person("check --record");
    assert_has(&unverified(&project, &[]).stdout, "git submodule update");
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn line_ends_links_odd_names_and_long_ids_make_no_difference() {
    for format in ["sha1", "sha256"] {
        let project = Sandbox::new();
        shell(&project, &format!("rm -rf .git; git init -q --object-format={format}; git config core.autocrlf true"));
        project.configure(&format!("\u{feff}{}", CHECKS.replace('\n', "\r\n")));
        project.write("app.js", "sound\r\n");
        project.write("naïve \"dir\"/tab\there", "x");
        shell(&project, "ln -s app.js link; mkdir empty");
        project.person("check --record");
        commit(&project);
        project.person("verify");
    }
}

#[test]
fn any_files_have_the_same_id_in_a_snapshot_and_in_a_commit() {
    const PARTS: [&str; 7] = ["a", "a.b", "a-b", "b", ".claude", "pipeline", "worktrees"];
    let mut random = fastrand::Rng::with_seed(16);
    for _ in 0..8 {
        let project = repository(CHECKS);
        for _ in 0..12 {
            let directories: Vec<_> = (0..random.usize(0..4)).map(|_| PARTS[random.usize(0..PARTS.len())]).collect();
            let name = ["config.yaml", "settings.local.json", "a0", ".pipeline-x.tmp"][random.usize(0..4)];
            project.write(&format!("tree/{}/{name}", directories.join("/")), name);
        }
        project.person("check --record");
        commit(&project);
        project.person("verify");
    }
}

#[test]
fn a_pass_in_a_sparse_checkout_says_nothing_of_the_files_that_were_not_there() {
    let project = repository("checks: [{type: tests_pass, command: '! grep -r broken --include=*.js .'}]");
    project.write("lib/old.js", "broken\n");
    commit(&project);
    project.git(&["sparse-checkout", "set", ".claude"]);
    project.person("check --record");
    assert_has(&unverified(&project, &[]).stdout, "sparse checkout");
    let history = project.pipeline(&["push", "--dry-run", "."]).ok().stdout;
    assert_has(&history, r#""scope":{"sparse":true}"#);
}
