//! The snapshot store stays within its size with no command to remember.

use super::*;

fn bytes_in(directory: &Path) -> u64 {
    walkdir::WalkDir::new(directory).into_iter().map(|entry| entry.unwrap().metadata().unwrap().len()).sum()
}

#[test]
fn snapshots_go_with_their_runs_on_a_pruning() {
    let project = repository(&settings(&[("test", TEST)]));
    let mut contents = Vec::new();
    for day in ["2027-01-01", "2027-01-03"] {
        project.write("notes.txt", day);
        contents.push(project.git(&["hash-object", "notes.txt"]));
        for command in [&["start", "p"][..], &["step", "complete", "test"]] {
            project.pipeline(command).at(&format!("{day}T10:00:00Z")).ok();
        }
    }
    in_store(&project, &["cat-file", "-e", &contents[0]]).ok();
    project.pipeline(&["db", "prune", "--before", "2027-01-02", "--yes"]).at("2027-01-04T00:00:00Z").ok();
    in_store(&project, &["cat-file", "-e", &contents[0]]).exits(1);
    in_store(&project, &["cat-file", "-e", &contents[1]]).ok();
    status_check(&project).ok();
}

#[test]
#[ignore = "slow: writes 500 MiB"]
fn a_thousand_attempts_stay_bounded_and_an_open_run_keeps_its_first_snapshot() {
    let project = repository(&settings(&[("lint", LINT)]));
    project.git(&["config", "core.looseCompression", "0"]);
    project.write("earlier.js", "BUG\n");
    project.agent("A", "start p");
    let mut largest = 0;
    for attempt in 0..1000 {
        if attempt % 50 == 0 {
            project.agent("B", "start p");
        }
        project.write("data.bin", format!("{attempt:07}\n").repeat(64 << 10));
        project.agent("B", "step start lint");
        project.agent("B", "step fail lint --error again");
        if attempt % 10 == 0 {
            largest = largest.max(bytes_in(&store(&project)));
        }
    }
    assert_eq!(project.lines("SELECT count(DISTINCT snapshot) FROM steps"), ["1000"]);
    assert!((256 << 20..300 << 20).contains(&largest), "{largest} bytes");
    complete(&project, "lint").ok();
}
