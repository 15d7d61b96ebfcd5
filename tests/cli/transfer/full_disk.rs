//! A disk with no free byte: a small one in memory, mounted in a namespace of the test's own.

use super::sample::{NOW, assert_sound, export, random_runs, recorded};
use crate::support::assert_has;

const SCRIPT: &str = "
    mkdir disk && mount -t tmpfs -o size=4m tmpfs disk
    export PIPELINE_DB=disk/history.db
    pipeline import runs.jsonl
    fill() { ! cat /dev/zero >> disk/filler 2> /dev/null; }

    fill
    pipeline start 2> refused.txt && exit 1
    pipeline history -n 0 --format csv > history.csv
    pipeline durations > durations.txt
    pipeline db backup rescued.db

    fill
    pipeline db prune --before 2026-03-20 --yes
    pipeline start
    pipeline db backup pruned.db";

#[test]
fn a_full_disk_can_be_read_backed_up_and_pruned() {
    let sandbox = recorded(&random_runs(1, 1000));
    let own_namespace =
        |command: &[&str]| sandbox.program("unshare", &[&["--map-root-user", "--mount"], command].concat());
    if own_namespace(&["true"]).run().code != Some(0) {
        return eprintln!("skipped: this system gives no mount namespace to a user");
    }
    sandbox.write("runs.jsonl", export(&sandbox, &["history"]));
    own_namespace(&["sh", "-ec", SCRIPT]).at(NOW).ok();

    assert_has(&sandbox.read("refused.txt"), "the disk is full");
    let ask = |query: &[&str]| sandbox.pipeline(query).at(NOW).ok().stdout;
    assert!(sandbox.read("history.csv").len() == ask(&["history", "-n", "0", "--format", "csv"]).len());
    assert_eq!(sandbox.read("durations.txt"), ask(&["durations"]));
    assert_eq!(assert_sound(&sandbox.path("rescued.db")), 1000);
    ask(&["db", "prune", "--before", "2026-03-20", "--yes"]);
    assert_eq!(assert_sound(&sandbox.path("pruned.db")), assert_sound(&sandbox.database()) + 1);
}
