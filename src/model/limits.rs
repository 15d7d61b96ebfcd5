//! The bounds on sending an agent back to work.

use serde::{Deserialize, Serialize};

use super::control::Tracked;
use super::id::Fingerprint;
use super::run::StepStatus;
use super::settings::Limits;
use super::text::count;

/// How often a run has blocked since it began or was resumed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BlockCounts {
    pub blocks: u32,
    /// Blocks in a row after which nothing had moved by the next Stop.
    pub stalls: u32,
    /// Where the work stood at the last block.
    pub mark: Option<Fingerprint>,
}

impl BlockCounts {
    /// The counts after one more block, or the limit that forbids it.
    /// `mark` is where the work stands now; a block that is not about progress has none.
    pub fn after_block(self, mark: Option<Fingerprint>, session_blocks: u32, limits: &Limits) -> Result<Self, String> {
        let stalls = match mark {
            None => self.stalls,
            Some(_) if mark == self.mark => self.stalls + 1,
            Some(_) => 0,
        };
        let times = |limit: u32| count(limit as usize, "continuation");
        if stalls >= limits.max_stalls {
            Err(format!("no progress after {} in a row (maxStalls)", times(limits.max_stalls)))
        } else if self.blocks >= limits.max_iterations {
            Err(format!("the run has had {} (maxIterations)", times(limits.max_iterations)))
        } else if session_blocks >= limits.max_iterations {
            Err(format!(
                "the session has had {} since a person's last prompt (maxIterations)",
                times(limits.max_iterations)
            ))
        } else {
            Ok(Self { blocks: self.blocks + 1, stalls, mark: mark.or(self.mark) })
        }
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

impl Tracked {
    /// A step's failures since the run was last resumed.
    pub fn failures(&self, position: usize) -> u32 {
        self.run.steps[position].failures().saturating_sub(self.control.forgiven.get(&position).copied().unwrap_or(0))
    }

    /// The reason to pause, if the step has failed as often as it may.
    pub fn out_of_attempts(&self, position: usize, limit: AttemptLimit) -> Option<String> {
        let failures = self.failures(position);
        (failures >= limit.attempts).then(|| {
            format!(
                "\"{}\" has failed {} ({})",
                self.run.steps[position].name,
                count(failures as usize, "time"),
                limit.setting
            )
        })
    }

    /// Differs from an earlier mark once an attempt has ended or `elsewhere`, the work outside the run, has changed.
    pub fn progress_mark(&self, elsewhere: &[u64]) -> Fingerprint {
        let attempts = self.run.steps.iter().flat_map(|step| &step.attempts);
        let ended = attempts.filter(|attempt| attempt.status != StepStatus::InProgress).count() as u64;
        Fingerprint::of(&[ended].iter().chain(elsewhere).flat_map(|number| number.to_le_bytes()).collect::<Vec<_>>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blocks_granted(mut mark: impl FnMut(u64) -> u64) -> (u64, String) {
        let mut counts = BlockCounts::default();
        for stop in 0.. {
            match counts.after_block(Some(Fingerprint(mark(stop))), 0, &Limits::default()) {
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
