//! A disk with no free byte: a small one in memory, mounted in a namespace of the test's own.

use super::sample::{NOW, assert_sound, export, random_runs, recorded};
use crate::support::{Sandbox, assert_has};

const PRELUDE: &str = "
    mkdir disk && mount -t tmpfs -o size=4m tmpfs disk
    export PIPELINE_DB=disk/history.db
    fill() { ! cat /dev/zero >> disk/filler 2> /dev/null; }
";

/// Runs a script that has `disk`, and `fill` to use all of it up. Returns false where the system gives no namespace.
fn on_a_small_disk(sandbox: &Sandbox, script: &str) -> bool {
    let unshare = |script: &str| sandbox.program("unshare", &["--map-root-user", "--mount", "sh", "-ec", script]);
    if unshare("true").run().code != Some(0) {
        eprintln!("skipped: this system gives no mount namespace to a user");
        return false;
    }
    unshare(&format!("{PRELUDE}{script}")).at(NOW).ok();
    true
}

#[test]
fn a_history_of_an_older_format_can_be_rescued_from_a_full_disk() {
    let sandbox = Sandbox::plain();
    sandbox.write("v3.db", include_bytes!("../../fixtures/v3.db"));
    let script = "
        cp v3.db disk/history.db
        fill
        pipeline start 2> refused.txt && exit 1
        pipeline db backup rescued.db
        rm disk/filler
        pipeline start";
    if on_a_small_disk(&sandbox, script) {
        assert_has(&sandbox.read("refused.txt"), "space");
        assert_eq!(assert_sound(&sandbox.path("rescued.db")), 12);
    }
}

#[test]
fn a_full_disk_can_be_read_backed_up_and_pruned() {
    let sandbox = recorded(&random_runs(1, 1000));
    sandbox.write("runs.jsonl", export(&sandbox, &["history"]));
    let script = "
        pipeline import runs.jsonl
        fill
        pipeline start 2> refused.txt && exit 1
        pipeline history -n 0 --format csv > history.csv
        pipeline durations > durations.txt
        pipeline export history | cmp - runs.jsonl
        pipeline db backup rescued.db
        fill
        pipeline db prune --before 2026-03-20 --yes
        pipeline start
        pipeline db backup pruned.db";
    if !on_a_small_disk(&sandbox, script) {
        return;
    }
    assert_has(&sandbox.read("refused.txt"), "the disk is full");
    let ask = |query: &[&str]| sandbox.pipeline(query).at(NOW).ok().stdout;
    assert!(sandbox.read("history.csv") == ask(&["history", "-n", "0", "--format", "csv"]));
    assert_eq!(sandbox.read("durations.txt"), ask(&["durations"]));
    assert_eq!(assert_sound(&sandbox.path("rescued.db")), 1000);
    ask(&["db", "prune", "--before", "2026-03-20", "--yes"]);
    assert_eq!(assert_sound(&sandbox.path("pruned.db")), assert_sound(&sandbox.database()) + 1);
}
