//! Which files count as changed.

use std::fs;

use pipeline_history::checks::Snapshot;
use pipeline_history::workspace::Project;

use crate::support::Sandbox;

fn snapshot(sandbox: &Sandbox) -> Snapshot {
    let project = Project::locate(&sandbox.root, Some(&sandbox.home));
    let git = project.git.as_ref();
    let ours = [sandbox.path("tasks.md"), sandbox.path(".claude/pipeline")];
    Snapshot::take(&project.tree, git.map(|git| &*git.own), git.map(|git| &*git.common), Some(&sandbox.home), &ours)
        .unwrap()
}

fn changed(sandbox: &Sandbox, baseline: Option<&[u8]>) -> Vec<String> {
    let files = snapshot(sandbox).changes_since(baseline).files;
    files.iter().map(|file| file.strip_prefix(&sandbox.root).unwrap().display().to_string()).collect()
}

fn commit(sandbox: &Sandbox) {
    sandbox.git(&["add", "-A"]);
    sandbox.git(&["commit", "-qm", "work"]);
}

#[test]
fn the_fingerprint_follows_content_in_every_index_format() {
    let formats: [&[&str]; 4] =
        [&["--index-version", "2"], &["--index-version", "4"], &["--split-index"], &["--skip-worktree", "z"]];
    for (hash, format) in ["sha1", "sha256"].into_iter().flat_map(|hash| formats.map(|format| (hash, format))) {
        let sandbox = Sandbox::new();
        fs::remove_dir_all(sandbox.path(".git")).unwrap();
        sandbox.git(&["init", "-q", "--object-format", hash]);
        for name in ["src/a.rs", "src/ab.rs", "src.rs", &"long".repeat(50), "z"] {
            sandbox.write(name, name);
        }
        let first = snapshot(&sandbox).fingerprint();
        commit(&sandbox);
        sandbox.git(&[&["update-index"], format].concat());
        assert_eq!(snapshot(&sandbox).fingerprint(), first, "committed, {hash} {format:?}");
        assert_eq!(snapshot(&sandbox).changes_since(None), Default::default());

        sandbox.write("src/a.rs", "src/b.rs");
        assert_ne!(snapshot(&sandbox).fingerprint(), first);
        sandbox.git(&["add", "src/a.rs"]);
        assert_eq!(changed(&sandbox, None), ["src/a.rs"]);
        sandbox.write("src/a.rs", "src/a.rs");
        assert_eq!(snapshot(&sandbox).fingerprint(), first, "reverted, {hash} {format:?}");
    }
}

#[test]
fn work_counts_even_once_it_is_committed_and_earlier_work_does_not() {
    let sandbox = Sandbox::new();
    sandbox.write("old.txt", "not committed, but there before");
    let baseline = snapshot(&sandbox).baseline();
    sandbox.write("new.txt", "new");
    commit(&sandbox);
    assert_eq!(changed(&sandbox, Some(&baseline)), ["new.txt"]);
}

#[test]
fn a_deletion_is_a_change_with_no_file() {
    let sandbox = Sandbox::new();
    sandbox.write("deep/down/a.txt", "a");
    commit(&sandbox);
    let baseline = snapshot(&sandbox).baseline();
    fs::remove_dir_all(sandbox.path("deep/down")).unwrap();
    for baseline in [Some(&baseline[..]), None] {
        let changes = snapshot(&sandbox).changes_since(baseline);
        assert!(changes.any && changes.files.is_empty());
    }
}

#[test]
fn our_files_and_ignored_ones_never_count_but_a_tracked_one_does() {
    let sandbox = Sandbox::new();
    sandbox.write("build/kept.txt", "1");
    commit(&sandbox);
    sandbox.write(".gitignore", "build/\n");
    sandbox.write(".git/info/exclude", "*.private\n");
    sandbox.write("../ignored-by-me", "*.swp\n");
    sandbox.git(&["config", "--global", "core.excludesFile", "~/ignored-by-me"]);
    let baseline = snapshot(&sandbox).baseline();
    sandbox.git(&["worktree", "add", "-q", "elsewhere/tree"]);
    let names = "build/kept.txt build/out.js a.private a.swp tasks.md .claude/pipeline/x .claude/settings.local.json \
        .claude/worktrees/a/b specs/.current-spec specs/a/.ralph-state.json specs/a/.progress.md .pipeline-1234";
    names.split(' ').for_each(|name| sandbox.write(name, "2"));
    assert_eq!(changed(&sandbox, Some(&baseline)), ["build/kept.txt"]);
}

#[test]
fn files_in_a_submodule_count() {
    let (sandbox, library) = (Sandbox::new(), Sandbox::new());
    library.write("lib.c", "1");
    library.write("other.c", "1");
    commit(&library);
    sandbox.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        "-q",
        library.root.to_str().unwrap(),
        "vendor",
    ]);
    commit(&sandbox);
    assert!(!snapshot(&sandbox).changes_since(None).any);
    sandbox.write("vendor/lib.c", "2");
    assert_eq!(changed(&sandbox, None), ["vendor/lib.c"]);
}

#[test]
fn outside_git_everything_but_dependencies_counts_and_a_pipe_is_not_opened() {
    let sandbox = Sandbox::plain();
    sandbox.write("a.py", "1");
    sandbox.write("node_modules/x/index.js", "1");
    sandbox.program("mkfifo", &["pipe"]).ok();
    assert_eq!(changed(&sandbox, None), ["a.py"]);
}

#[test]
fn a_file_too_large_to_read_still_shows_its_changes() {
    let sandbox = Sandbox::new();
    let file = fs::File::create(sandbox.path("data.bin")).unwrap();
    file.set_len(1 << 36).unwrap();
    let baseline = snapshot(&sandbox).baseline();
    assert!(changed(&sandbox, Some(&baseline)).is_empty());
    file.set_len((1 << 36) + 1).unwrap();
    assert_eq!(changed(&sandbox, Some(&baseline)), ["data.bin"]);
}

#[test]
fn a_large_tree_shows_just_what_changed() {
    let sandbox = Sandbox::new();
    (0..2100).for_each(|number| sandbox.write(&format!("{}/{}/{number}", number % 7, number % 5), ""));
    sandbox.git(&["add", "-A"]);
    let baseline = snapshot(&sandbox).baseline();
    sandbox.write("1/1/1", "changed");
    sandbox.write("6/4/new", "");
    assert_eq!(changed(&sandbox, Some(&baseline)), ["1/1/1", "6/4/new"]);
}

#[test]
fn random_trees_and_ignore_rules_agree_with_git() {
    let rules = [
        "a", "/a", "a/", "*.x", "!b.x", "a/b", "**/b/*.x", "b/*", "!b/a", "!a", "[ab].y", "# a", "a/**", "b.y ", "*",
        "!*/",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..25 {
        let sandbox = Sandbox::new();
        for round in 0..24 {
            let directory: String = (0..random.usize(..3)).map(|_| ["a/", "b/", "a-b/"][random.usize(..3)]).collect();
            let name = ["a.x", "b.x", "a.y", "b.y", ".gitignore"][random.usize(..5)];
            let text: Vec<_> = (0..3).map(|_| rules[random.usize(..rules.len())]).collect();
            sandbox.write(&format!("{directory}{name}"), text.join("\n"));
            if round == 8 {
                sandbox.git(&["add", "-Af"]);
                commit(&sandbox);
            }
        }
        let listed = sandbox.git(&["ls-files", "--modified", "--others", "--exclude-standard"]);
        let mut expected: Vec<_> = listed.lines().collect();
        expected.sort_unstable();
        assert_eq!(changed(&sandbox, None), expected);
    }
}
