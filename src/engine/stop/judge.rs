//! The checks that are due at a Stop.

use super::Stop;
use crate::engine::claims::{self, Claim, Failure};
use crate::engine::demand;
use crate::engine::order::{self, Obstacle};
use crate::engine::success::{self, Recheck};
use crate::engine::{Result, lifecycle, report};
use crate::model::live::PauseCause;
use crate::model::text::shorten;

impl Stop<'_> {
    /// A pause ends once its run's work is done, and then no longer excuses the session's other runs.
    pub(super) fn finish_paused_runs(&mut self) -> Result<()> {
        for &index in &self.runs {
            if self.state[index].is_paused() {
                success::finish_if(false, &mut self.state[index], self.cx)?;
            }
        }
        Ok(())
    }

    pub(super) fn judge_claims(&mut self, subagent: Option<&str>) -> Result<()> {
        for index in self.runs.clone() {
            for claim in claims::due(&self.state[index], subagent) {
                if !self.is_paused() {
                    self.judge_claim(index, &claim)?;
                }
            }
        }
        Ok(())
    }

    /// A step whose needs no longer hold is still checked, but a pass leaves it open.
    fn judge_claim(&mut self, index: usize, claim: &Claim) -> Result<()> {
        let live = &mut self.state[index];
        let position = claim.positions[0];
        let obstacle = order::obstacle(live, position, self.cx)?;
        let failure = claims::settle_due(live, claim, obstacle.is_none(), self.cx)?;
        match obstacle {
            Some(Obstacle::Failed(failures)) => self.note_failures(index, failures),
            Some(obstacle) if failure.is_none() => {
                let reason = obstacle.error(live, position).message;
                self.remarks.push(format!("{}.", report::capitalised(&reason)));
                self.held_back.push((index, reason));
            }
            _ => {}
        }
        self.note_failures(index, failure);
        Ok(())
    }

    /// Sends the agent back for each failure. If the run has paused instead, the person gets the checks' output.
    pub fn note_failures(&mut self, index: usize, failures: impl IntoIterator<Item = Failure>) {
        for failure in failures {
            match demand::for_failure(&self.state[index], &failure) {
                Some(demand) => self.demands.push((index, demand)),
                None => self.remarks.push(shorten(&failure.verdict.explain(), 1500).into_owned()),
            }
        }
    }

    /// Gives each run whose steps are all done its last check. That waits while the agent has other work to do first.
    pub(super) fn finish_runs(&mut self) -> Result<()> {
        for index in self.runs.clone() {
            let may_run_checks = !self.is_held && !self.is_paused() && self.demands.is_empty();
            let live = &mut self.state[index];
            match success::finish_if(may_run_checks, live, self.cx)? {
                Some(Recheck::Holds(_)) => self.confirmed.push(index),
                Some(Recheck::Failed(failures)) => self.note_failures(index, failures),
                Some(Recheck::Due) if may_run_checks => {
                    let reason = "files kept changing while its checks ran".to_owned();
                    lifecycle::pause(live, PauseCause::Halted, reason, self.cx.stamp);
                }
                _ => {}
            }
        }
        Ok(())
    }
}
