//! Which files count as changed. Git decides, on a fresh copy of its index.

use super::*;

const NONE: [&str; 0] = [];

#[test]
fn work_counts_even_once_it_is_committed_and_earlier_work_does_not() {
    let project = listing_repository();
    project.write("old.txt", "not committed, but there before");
    assert_eq!(changed_by(&project, "echo new > new.txt; git add -A; git commit -qm work"), ["new.txt"]);
}

#[test]
#[cfg_attr(windows, ignore = "needs an executable bit")]
fn a_touch_is_no_change_and_an_executable_bit_is_one() {
    let project = listing_repository();
    assert_eq!(changed_by(&project, "touch -t 200101010000 app.js"), NONE);
    assert_eq!(changed_by(&project, "chmod +x app.js"), ["app.js"]);
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn deleted_files_and_symbolic_links_are_not_handed_over() {
    let project = listing_repository();
    assert_eq!(changed_by(&project, "mv app.js main.js; ln -s main.js link.js; ln -s nowhere dangling"), ["main.js"]);
}

#[test]
fn a_file_can_become_a_directory_and_a_directory_a_file() {
    let project = listing_repository();
    project.write("lib/a.js", "");
    commit(&project);
    let swap = "rm -r app.js lib; mkdir app.js; touch app.js/index.js lib";
    assert_eq!(changed_by(&project, swap), ["app.js/index.js", "lib"]);
}

#[test]
fn only_our_own_files_are_left_out() {
    let project = listing_repository();
    project.write(".pipeline-ci.yml", "1");
    commit(&project);
    let work = "mkdir -p specs/a web .claude/worktrees/gone
        for name in .pipeline-ci.yml .pipeline-notes other.tmp .pipeline-a1B2c3.tmp web/.pipeline-d4E5f6.tmp \
            .claude/pipeline/notes .claude/settings.local.json .claude/worktrees/gone/a \
            specs/.current-spec specs/a/.ralph-state.json specs/a/.progress.md
        do echo 2 > $name; done";
    assert_eq!(
        changed_by(&project, work),
        [".claude/pipeline/notes", ".pipeline-ci.yml", ".pipeline-notes", "other.tmp"]
    );
    let snapshot = project.lines("SELECT snapshot FROM checks").remove(0);
    let held = in_store(&project, &["ls-tree", "-r", "--name-only", &snapshot]).ok().stdout;
    assert_eq!(held, ".claude/pipeline/notes\n.gitignore\n.pipeline-ci.yml\n.pipeline-notes\napp.js\nother.tmp\n");
}

#[test]
fn whatever_git_ignores_is_ignored_but_a_tracked_file_never_is() {
    for setup in [
        "echo '*.out' >> .gitignore",
        "echo '*.out' > .git/info/exclude",
        "mkdir -p ~/.config/git; echo '*.out' > ~/.config/git/ignore",
        "echo '*.out' > ~/mine; git config -f ~/more core.excludesFile '~/mine'; git config include.path '~/more'",
        "echo '*.OUT' >> .gitignore; git config core.ignoreCase true",
    ] {
        let project = listing_repository();
        project.write("kept.out", "1");
        commit(&project);
        shell(&project, setup);
        assert_eq!(changed_by(&project, "echo 2 | tee kept.out new.out"), ["kept.out"], "{setup}");
    }
}

#[test]
fn gits_settings_are_read_from_xdg_config_home() {
    let project = listing_repository();
    project.write("../elsewhere/git/ignore", "*.out\n");
    let run = |arguments| project.pipeline(arguments).env("XDG_CONFIG_HOME", project.home.join("elsewhere")).ok();
    run(&["start", "p"][..]);
    shell(&project, "touch a.out a.js");
    run(&["step", "complete", "list"]);
    assert_eq!(listed(&project), ["a.js"]);
}

#[test]
fn a_file_that_is_ignored_later_stops_counting_and_one_added_by_force_starts() {
    let project = listing_repository();
    project.write("a.out", "1");
    let work = "echo '*.out' > .git/info/exclude; echo 2 | tee a.out b.out; git add -f b.out";
    assert_eq!(changed_by(&project, work), ["b.out"]);
}

#[test]
fn edits_that_git_was_told_to_overlook_count() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let project = listing_repository();
        project.git(&["update-index", flag, "app.js"]);
        assert_eq!(changed_by(&project, "echo edited > app.js"), ["app.js"], "{flag}");
        assert_eq!(project.git(&["status", "--porcelain"]), "", "the flag stays");
        shell(&project, "rm app.js");
        status_check(&project).exits(1).says("changed since its checks passed: app.js");
    }
}

#[test]
fn an_edit_of_the_same_size_in_the_indexs_own_clock_tick_counts() {
    let project = listing_repository();
    project.git(&["config", "core.trustctime", "false"]);
    shell(&project, "touch -t 200101010000 app.js; git add app.js; touch -r app.js .git/index");
    assert_eq!(changed_by(&project, "echo other > app.js; touch -r .git/index app.js"), ["app.js"]);
}

#[test]
fn files_in_a_submodule_count() {
    let project = listing_repository();
    shell(
        &project,
        "git init -q ../library; touch ../library/a.c ../library/b.c
        git -C ../library add -A; git -C ../library commit -qm first
        git -c protocol.file.allow=always submodule add -q ../library vendor; git commit -qm vendor",
    );
    assert_eq!(changed_by(&project, "true"), NONE);
    assert_eq!(changed_by(&project, "echo 2 | tee vendor/a.c vendor/new.c"), ["vendor/a.c", "vendor/new.c"]);
    assert_eq!(project.lines("SELECT dirty FROM checks ORDER BY started_at"), ["0", "1"]);
    assert_eq!(changed_by(&project, "git submodule deinit -q -f vendor"), NONE);
}

#[test]
fn files_in_a_nested_repository_count_with_or_without_a_commit() {
    let project = listing_repository();
    assert_eq!(changed_by(&project, "git init -q empty"), NONE);
    let create = "git init -q api; echo '*.out' > api/.git/info/exclude; touch api/a.js api/a.out";
    assert_eq!(changed_by(&project, create), ["api/a.js"]);
    assert_eq!(changed_by(&project, "git -C api add -A; git -C api commit -qm first"), NONE);
    assert_eq!(changed_by(&project, "echo 2 > api/a.js"), ["api/a.js"]);
}

#[test]
fn a_nested_repository_with_another_kind_of_ids_counts_too() {
    let project = listing_repository();
    let create =
        "git init -q --object-format sha256 api; touch api/a.js; git -C api add -A; git -C api commit -qm first";
    assert_eq!(changed_by(&project, create), ["api/a.js"]);
    assert_eq!(changed_by(&project, "echo 2 > api/a.js"), ["api/a.js"]);
}

#[test]
fn a_worktree_inside_the_tree_is_left_out() {
    let project = listing_repository();
    assert_eq!(changed_by(&project, "git worktree add -q trees/one; echo 2 > trees/one/app.js"), NONE);
    assert_eq!(project.lines("SELECT dirty FROM checks"), ["0"]);
}

#[test]
fn a_file_in_conflict_counts() {
    let project = listing_repository();
    shell(
        &project,
        "git checkout -qb other; echo theirs > app.js; git commit -qam theirs
        git checkout -q main; echo ours > app.js; git commit -qam ours",
    );
    assert_eq!(changed_by(&project, "! git merge -q other"), ["app.js"]);
    assert_eq!(project.git(&["status", "--porcelain"]), "UU app.js");
}

#[test]
#[cfg_attr(windows, ignore = "needs named pipes")]
fn outside_git_everything_but_dependencies_counts_and_a_pipe_is_not_opened() {
    let project = Sandbox::plain();
    project.configure(&listing_settings());
    project.write(".gitignore", "*.out\n");
    let work = "mkdir -p node_modules/x; touch a.py a.out node_modules/x/index.js; mkfifo pipe";
    assert_eq!(changed_by(&project, work), ["a.py"]);
    assert!(!project.path(".git").exists());
}

#[test]
fn a_file_too_large_to_store_still_shows_its_changes() {
    let project = listing_repository();
    std::fs::File::create(project.path("data.bin")).unwrap().set_len(1 << 36).unwrap();
    assert_eq!(changed_by(&project, "true"), NONE);
    assert_eq!(changed_by(&project, "echo more >> data.bin"), ["data.bin"]);
    let snapshot = project.lines("SELECT snapshot FROM checks").remove(0);
    in_store(&project, &["cat-file", "-e", &format!("{snapshot}:data.bin")]).exits(1);
}

#[test]
fn random_trees_and_ignore_rules_agree_with_git() {
    let rules = ["a", "/a", "a/", "*.x", "!b.x", "a/b", "**/b/*.x", "b/*", "!b/a", "[ab].y", "a/**", "*", "!*/"];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..10 {
        let project = listing_repository();
        for round in 0..24 {
            let directory: String = (0..random.usize(..3)).map(|_| ["a/", "b/", "a-b/"][random.usize(..3)]).collect();
            let name = ["a.x", "b.x", "a.y", "b.y", ".gitignore"][random.usize(..5)];
            let text: Vec<_> = (0..3).map(|_| rules[random.usize(..rules.len())]).collect();
            project.write(&format!("{directory}{name}"), text.join("\n"));
            if round == 8 {
                shell(&project, "git add -Af; git commit -qm work");
                project.person("start p");
            }
        }
        project.person("step complete list");
        let gits = project.git(&["ls-files", "--modified", "--others", "--exclude-standard", ":!.claude"]);
        let mut expected: Vec<_> = gits.lines().collect();
        expected.sort_unstable_by_key(|name| Path::new(*name));
        assert_eq!(listed(&project), expected);
    }
}
