//! The project's checks at a Stop.

use super::Stop;
use crate::engine::turn_runs::{self, Work};
use crate::engine::{Demand, Result, report, turns};
use crate::model::run::RunStatus;

/// What the project's checks make of a turn.
pub(super) enum TurnVerdict {
    /// Or it had nothing to check.
    Passed,
    /// With no demand, the agent may stop all the same.
    NotPassed(Vec<Demand>),
}

impl Stop<'_> {
    /// Runs the project's checks if the turn has changed files. Runs that were paused before it make no difference.
    pub(super) fn check_turn(&mut self) -> Result<TurnVerdict> {
        let cx = self.cx;
        let is_excused = turns::is_excused(self.state, cx);
        self.remarks.extend(turns::change_of_checks(self.state, cx)?);
        let mut verdict = TurnVerdict::Passed;
        for place in turns::places(self.state, cx) {
            let open = turn_runs::open_in(self.state, &place, cx);
            let work = if open.is_some() { Work::Unchecked } else { turn_runs::work_in(self.state, &place, cx)? };
            let index = match (work, open) {
                (Work::Nothing, _) => continue,
                (Work::Unknown(error), _) => Err(report::turn_without_snapshot(&error)),
                (_, Some(index)) if is_excused => Err(report::turn(&self.state[index], cx)),
                (_, None) if is_excused => Err(report::TURN_UNCHECKED.to_owned()),
                (_, Some(index)) => Ok(index),
                (_, None) => Ok(turn_runs::add(self.state, &place, cx)?),
            };
            match index.map(|index| self.judge_turn(index)) {
                Ok(judged) => match judged? {
                    TurnVerdict::Passed => continue,
                    TurnVerdict::NotPassed(demands) if demands.is_empty() => {}
                    blocked => return Ok(blocked),
                },
                Err(remark) => self.remarks.push(remark),
            }
            verdict = TurnVerdict::NotPassed(Vec::new());
        }
        Ok(verdict)
    }

    /// A turn's run is bounded and reported apart from the session's other runs.
    fn judge_turn(&mut self, index: usize) -> Result<TurnVerdict> {
        let mut stop = Stop::of(self.state, vec![index], self.cx);
        stop.judge_claims(None)?;
        stop.finish_runs()?;
        let mut demands = stop.block(0)?;
        let live = &mut stop.state[index];
        if demands.is_empty() {
            live.state.reported = true;
            self.remarks.push(report::turn(live, self.cx));
        } else if live.place.tree != self.cx.tree() {
            demands[0].instruction.insert_str(0, &format!("In the work tree {}: ", live.place.tree.display()));
        }
        let has_passed = live.run.status == RunStatus::Succeeded;
        self.remarks.append(&mut stop.remarks);
        Ok(if has_passed { TurnVerdict::Passed } else { TurnVerdict::NotPassed(demands) })
    }
}
