use std::collections::HashSet;

use super::sample::{assert_sound, export, random_runs, recorded};
use crate::support::{Sandbox, assert_has};

const PAGE: usize = 4096;

#[test]
fn most_of_a_damaged_file_is_saved_and_only_whole_runs() {
    let source = recorded(&random_runs(1, 400));
    let whole = export(&source, &["history"]);
    let lines: HashSet<_> = whole.lines().collect();
    let sound = std::fs::read(source.database()).unwrap();
    let pages = sound.len() / PAGE;
    let mut overwritten = sound.clone();
    overwritten[pages / 2 * PAGE..][..6 * PAGE].fill(0xAA);
    for damaged in [overwritten, sound[..pages * 9 / 10 * PAGE].to_vec()] {
        let sandbox = Sandbox::plain();
        sandbox.write("damaged.db", &damaged);
        assert_has(&sandbox.pipeline(&["--db", "damaged.db", "export", "history"]).exits(1).stderr, "--salvage");
        let salvaged = sandbox.pipeline(&["--db", "damaged.db", "export", "history", "--salvage"]).ok();
        assert!(salvaged.stdout.lines().all(|line| lines.contains(line)));
        sandbox.pipeline(&["import", "-"]).input(salvaged.stdout).ok();
        let saved = assert_sound(&sandbox.database());
        assert!((250..400).contains(&saved), "{saved}");
        assert_has(&salvaged.stderr, &format!("salvaged {saved} runs"));
        assert!(std::fs::read(sandbox.path("damaged.db")).unwrap() == damaged);
    }
}

#[test]
fn salvage_says_what_it_cannot_do() {
    let sandbox = Sandbox::plain();
    sandbox.write("junk.db", [7; PAGE]);
    assert_has(
        &sandbox.pipeline(&["--db", "junk.db", "export", "history", "--salvage"]).exits(1).stderr,
        "only a backup",
    );
    sandbox.pipeline(&["export", "steps", "--salvage"]).exits(2);
    sandbox.pipeline(&["export", "history", "--salvage", "--since", "1d"]).exits(2);
}
