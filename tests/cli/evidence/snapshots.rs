//! A snapshot is the tree that a commit would hold, and taking one leaves the repository alone.

use std::collections::BTreeMap;
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;

use super::*;

/// The settings are not committed, since a snapshot leaves them out.
fn uncommitted_settings(project: &Sandbox) {
    project.write(".git/info/exclude", ".claude/\n");
    project.configure(&settings(&[("look", &custom("true", ""))]));
}

fn take(project: &Sandbox) -> String {
    let run = project.person("start p").stdout;
    project.person("step complete look");
    project.lines(&format!("SELECT snapshot FROM checks WHERE run_id LIKE '{}%'", run.trim())).remove(0)
}

/// Every file in git's directory but ours, with its content.
fn gits_files(project: &Sandbox) -> BTreeMap<PathBuf, Vec<u8>> {
    let all = walkdir::WalkDir::new(project.path(".git")).into_iter().map(|entry| entry.unwrap().into_path());
    let theirs = all.filter(|path| path.is_file() && !path.starts_with(project.path(".git/pipeline")));
    theirs.map(|path| (path.clone(), std::fs::read(path).unwrap())).collect()
}

#[test]
#[cfg_attr(windows, ignore = "needs symbolic links")]
fn in_every_index_format_it_is_the_tree_of_a_commit_and_changes_nothing_of_gits() {
    for (hash, format) in [
        ("sha1", "true"),
        ("sha256", "true"),
        ("sha1", "git update-index --index-version 4"),
        ("sha1", "git config core.splitIndex true; git update-index --split-index"),
        ("sha1", "git config core.untrackedCache true; git status"),
        ("sha1", "git sparse-checkout set --sparse-index src"),
        ("sha1", "echo '* text' > .gitattributes; printf 'a\\r\\n' > src/windows.txt"),
    ] {
        let project = Sandbox::new();
        shell(&project, &format!("rm -rf .git; git init -q --object-format {hash}"));
        uncommitted_settings(&project);
        for name in ["src/a.rs", "src/gone.rs", "src/staged.rs", "far/b.rs", "src.rs"] {
            project.write(name, name);
        }
        let before_any_commit = take(&project);
        commit(&project);
        assert_eq!(before_any_commit, project.git(&["rev-parse", "HEAD^{tree}"]));
        shell(&project, format);
        shell(
            &project,
            "echo 2 | tee src/a.rs src/staged.rs src/new.rs src/intended.rs; rm src/gone.rs; ln -s a.rs src/link
            git add src/staged.rs; git add -N src/intended.rs; echo 3 > src/staged.rs",
        );

        let before = gits_files(&project);
        let snapshot = take(&project);
        assert!(gits_files(&project) == before, "{hash}, {format}");
        commit(&project);
        assert_eq!(snapshot, project.git(&["rev-parse", "HEAD^{tree}"]), "{hash}, {format}");
        assert_eq!(take(&project), snapshot);
    }
}

#[test]
fn it_is_taken_while_git_holds_its_lock_and_runs_none_of_gits_hooks() {
    let project = listing_repository();
    project.write(".git/hooks/post-index-change", "#!/bin/sh\ntouch ~/hook-ran\n");
    shell(&project, "chmod +x .git/hooks/post-index-change; touch .git/index.lock");
    assert_eq!(changed_by(&project, "echo 2 > app.js"), ["app.js"]);
    assert!(!project.home.join("hook-ran").exists());
}

#[test]
#[cfg_attr(windows, ignore = "needs names that Windows forbids")]
fn a_colon_or_a_quote_in_the_projects_path_is_no_obstacle() {
    let mut project = listing_repository();
    let awkward = project.home.join("a:b \"c\"");
    std::fs::rename(&project.root, &awkward).unwrap();
    project.root = awkward;
    assert_eq!(changed_by(&project, "echo 2 > app.js"), ["app.js"]);
}

#[test]
fn it_stays_usable_after_git_has_collected_the_commit_that_it_was_taken_on() {
    let project = listing_repository();
    shell(&project, "mkdir src; echo doomed > src/a.js; echo kept > src/b.js; git add -A; git commit -qm doomed");
    let borrowed = project.git(&["rev-parse", "HEAD:src/a.js"]);
    let work = "echo 2 > src/a.js; git commit -qa --amend -m amended
        git reflog expire --expire=now --all; git gc -q --prune=now";
    assert_eq!(changed_by(&project, work), ["src/a.js"]);
    project.program("git", &["cat-file", "-e", &borrowed]).exits(1);
    status_check(&project).ok();
    project.git(&["fsck", "--strict"]);
}

#[test]
fn only_its_owner_can_read_it_and_no_export_holds_a_file() {
    let project = Sandbox::new();
    uncommitted_settings(&project);
    project.write("notes.txt", "private words");
    take(&project);
    #[cfg(unix)]
    assert_eq!(store(&project).metadata().unwrap().permissions().mode() & 0o077, 0);
    assert!(!project.person("export history").stdout.contains("private words"));
}
