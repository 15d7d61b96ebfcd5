//! Sharing runs through a git remote. Each clone appends batches of runs to a ref of its own, and reads the others'.

pub mod pull;
pub mod push;

use std::collections::BTreeSet;

use crate::app::import;
use crate::error::Result;
use crate::model::run::Run;
use crate::model::snapshot::ObjectId;
use crate::workspace::remote::Objects;

/// A batch of several runs is cut at this size, and pulled runs are written once this much has been read.
const BATCH_SIZE: usize = 3 << 20;
/// A larger run has a batch to itself.
const LARGEST_BATCH: usize = import::LARGEST_RUN;

/// The runs in a batch that was pulled, masked and found sound; or its first fault.
pub fn parse_batch(bytes: &[u8]) -> Result<Vec<Run>> {
    import::exported_runs(bytes)
}

/// Those of the commits that git still has. No ref holds them, so `git gc` takes them in the end.
fn present<'a>(objects: &mut Objects, commits: impl IntoIterator<Item = &'a ObjectId>) -> Result<Vec<ObjectId>> {
    let mut found = BTreeSet::new();
    for commit in commits {
        if objects.has_commit(commit)? {
            found.insert(commit.clone());
        }
    }
    Ok(found.into_iter().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    const RUNS: &str = include_str!("../../../tests/fixtures/v5.jsonl");

    fn run_lines() -> impl Iterator<Item = &'static str> + Clone {
        RUNS.lines().filter(|line| !line.contains("responses_outside_runs"))
    }

    #[test]
    fn a_batch_holds_exported_runs_and_nothing_else() {
        let runs = parse_batch(run_lines().collect::<Vec<_>>().join("\n").as_bytes()).unwrap();
        assert_eq!(runs.len(), run_lines().count());
        assert!(runs.iter().all(|run| run.imported));
        for other in [r#"{"history_format":2,"responses_outside_runs":[]}"#, r#"{"currentRun":{"steps":[]}}"#] {
            assert_eq!(parse_batch(other.as_bytes()).unwrap_err().message, "line 1: this is not an exported run");
        }
    }

    #[test]
    fn a_damaged_batch_is_refused_with_its_line_or_is_still_sound() {
        let mut random = fastrand::Rng::with_seed(16);
        for line in run_lines().cycle().take(600) {
            let mut bytes = line.as_bytes().to_vec();
            let place = random.usize(..bytes.len());
            bytes[place] = *random.choice(b"09-\"{}[],: x\xff").unwrap();
            match parse_batch(&bytes) {
                Ok(runs) => assert!(runs.iter().all(|run| import::sanity::check(run).is_ok())),
                Err(error) => assert!(error.message.starts_with("line 1: "), "{error}"),
            }
        }
    }
}
