//! The bounds on sending an agent back to work.

use crate::model::id::Fingerprint;
use crate::model::live::{BlockCounts, LiveRun};
use crate::model::run::StepStatus;
use crate::model::settings::Limits;
use crate::model::snapshot::ObjectId;
use crate::model::text::count;

/// The counts after one more block, or the limit that forbids it.
/// `mark` is where the work stands now; a block that is not about progress has none.
pub fn after_block(
    counts: BlockCounts,
    mark: Option<Fingerprint>,
    session_blocks: u32,
    limits: &Limits,
    tasks: u32,
) -> Result<BlockCounts, String> {
    let stalls = match mark {
        None => counts.stalls,
        Some(_) if mark == counts.mark => counts.stalls + 1,
        Some(_) => 0,
    };
    let iterations = limits.iterations(tasks);
    let times = |limit: u32| count(limit as usize, "continuation");
    if stalls >= limits.max_stalls {
        Err(format!("no progress after {} in a row (maxStalls)", times(limits.max_stalls)))
    } else if counts.blocks >= iterations {
        Err(format!("the run has had {} (maxIterations)", times(iterations)))
    } else if session_blocks >= iterations {
        Err(format!("the session has had {} since a person's last prompt (maxIterations)", times(iterations)))
    } else {
        Ok(BlockCounts { blocks: counts.blocks + 1, stalls, mark: mark.or(counts.mark) })
    }
}

/// How many times one step may fail, and the setting that says so.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct AttemptLimit {
    pub attempts: u32,
    pub setting: &'static str,
}

impl AttemptLimit {
    pub fn of(limits: &Limits) -> Self {
        Self { attempts: limits.max_attempts, setting: "maxAttempts" }
    }
}

/// The reason to pause, if the step has failed as often as it may.
pub fn out_of_attempts(live: &LiveRun, position: usize, limit: AttemptLimit) -> Option<String> {
    let failures = live.failures(position);
    let name = &live.run.steps[position].name;
    (failures >= limit.attempts)
        .then(|| format!("\"{name}\" has failed {} ({})", count(failures as usize, "time"), limit.setting))
}

/// Differs from an earlier mark once an attempt has ended, the files have changed, or another tool's counter has moved.
pub fn progress_mark(live: &LiveRun, snapshot: Option<&ObjectId>, counter: u64) -> Fingerprint {
    let attempts = live.run.steps.iter().flat_map(|step| &step.attempts);
    let ended = attempts.filter(|attempt| attempt.status != StepStatus::InProgress).count();
    Fingerprint::of(format!("{ended} {snapshot:?} {counter}").as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blocks_granted(mut mark: impl FnMut(u64) -> u64) -> (u64, String) {
        let mut counts = BlockCounts::default();
        for stop in 0.. {
            match after_block(counts, Some(Fingerprint(mark(stop))), 0, &Limits::default(), 0) {
                Ok(next) => counts = next,
                Err(reason) => return (stop, reason),
            }
        }
        unreachable!()
    }

    #[test]
    fn a_loop_with_no_progress_gets_max_stalls_blocks() {
        assert_eq!(blocks_granted(|_| 7), (3, "no progress after 3 continuations in a row (maxStalls)".to_owned()));
    }

    #[test]
    fn slow_progress_runs_to_max_iterations() {
        assert_eq!(
            blocks_granted(|stop| stop / 3),
            (100, "the run has had 100 continuations (maxIterations)".to_owned())
        );
    }
}
