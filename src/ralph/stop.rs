//! What the plugin's files make of a Stop.

use super::files::{Loop, Row};
use super::runs::{self, SpecRun};
use super::state::{self, Situation, TOKEN};
use crate::engine::stop::{Attendance, LoopDriver, Stop};
use crate::engine::{self, Context, Result, State, lifecycle, tasks};
use crate::model::live::PauseCause;
use crate::model::text::count;

impl LoopDriver for Loop {
    fn attend(&self, state: &mut State, cx: &Context) -> Result<Attendance> {
        let row = self.row();
        let is_guarded = self.is_guarded && matches!(row, Row::State(Situation::TasksRemain, _));
        let run = match runs::find(state, &self.spec, cx) {
            SpecRun::Ours(index) if !is_guarded || state[index].state.counts.blocks > 0 => Some(index),
            SpecRun::Theirs(index) => {
                let live = &mut state[index];
                if matches!(row, Row::NoState) && live.external().is_some_and(|external| external.seen_state) {
                    runs::follow(live, self, cx)?;
                    // Whatever waits for checks is left to the owner's Stop.
                    if live.ticks().next().is_none() {
                        runs::close(live, self, false, cx)?;
                    }
                }
                return Ok(Attendance::NotOurs);
            }
            SpecRun::None if !is_guarded && self.holds_the_agent() => {
                let is_planning = self.spec.parsed_state().is_none_or(state::State::is_planning);
                Some(runs::begin(state, Some(&self.spec), self.list().filter(|_| !is_planning), cx)?)
            }
            SpecRun::None if !is_guarded => None,
            _ => return Ok(Attendance::NotOurs),
        };
        if let Some(index) = run {
            runs::follow(&mut state[index], self, cx)?;
        }
        Ok(Attendance::Ours(run))
    }

    fn decide(&self, stop: &mut Stop, run: Option<usize>) -> Result<Vec<String>> {
        let log = self.log_line().into_iter().collect();
        let Some(index) = run else { return Ok(log) };
        let is_over = self.finish(stop, index)?;
        if !matches!(self.row(), Row::State(Situation::TasksRemain | Situation::PastLastTask, _)) {
            // Failed checks keep their tasks from counting, but only a running loop holds the agent for them.
            let dropped = stop.demands.extract_if(.., |(other, _)| *other == index);
            stop.remarks.extend(dropped.map(|(_, demand)| demand.summary));
        }
        if is_over {
            return Ok(log);
        }
        if stop.state[index].is_paused() {
            stop.remarks.extend((!stop.is_held).then(|| engine::paused(&stop.state[index])));
            return Ok(Vec::new());
        }
        if !stop.is_resting && stop.demands.is_empty() {
            self.go_on(stop, index)?;
        }
        Ok(log)
    }

    fn counter(&self) -> u64 {
        self.spec.parsed_state().map_or(0, |state| state.task_index)
    }
}

impl Loop {
    fn holds_the_agent(&self) -> bool {
        match self.row() {
            Row::NoState | Row::Token | Row::State(Situation::NotExecuting | Situation::AwaitingApproval, _) => false,
            Row::State(Situation::PastLastTask, _) => self.shortfall().is_some(),
            Row::Corrupt(_) | Row::State(..) => true,
        }
    }

    /// Closes the run if the files say that it is over, and returns whether it has closed.
    fn finish(&self, stop: &mut Stop, index: usize) -> Result<bool> {
        let live = &mut stop.state[index];
        let is_past_last = self.spec.parsed_state().is_some_and(|state| state.task_index >= state.total_tasks);
        let failures = if !self.has_state() && (!stop.is_held || live.ticks().next().is_none()) {
            runs::close(live, self, !stop.is_held, stop.cx)?
        } else if is_past_last && self.demand().is_none() && self.list.is_ok() && runs::is_done(live, self) {
            runs::finish(live, !stop.is_held, stop.cx)?
        } else {
            Vec::new()
        };
        let is_over = !live.is_open(stop.cx.now());
        stop.note_failures(index, failures);
        Ok(is_over)
    }

    /// Adds the spec's demand, or records why it has none.
    fn go_on(&self, stop: &mut Stop, index: usize) -> Result<()> {
        let cx = stop.cx;
        let live = &mut stop.state[index];
        let row = self.row();
        let demand = self.demand();
        if !matches!(row, Row::Token) && demand.as_ref().is_none_or(|demand| demand.warning != live.state.warned) {
            live.state.warned = None;
        }
        match (demand, row) {
            (Some(demand), _) if demand.warning.is_some() && live.state.warned.is_some() => {
                lifecycle::release(live, &demand.summary, cx.stamp);
                stop.remarks.push(demand.summary);
            }
            (Some(demand), row) => {
                if let Row::State(Situation::TasksRemain, state) = row {
                    let positions = runs::follow(live, self, cx)?;
                    tasks::offer(live, positions.get(state.task_index as usize).copied(), cx)?;
                }
                stop.demands.push((index, demand));
            }
            (None, Row::State(Situation::OutOfAttempts, state)) => {
                let reason = format!(
                    "task {} has had {} (maxTaskIterations); reset taskIteration in its state file before resuming",
                    state.task_index + 1,
                    count(state.max_task_iterations as usize, "attempt")
                );
                lifecycle::pause(live, PauseCause::Halted, reason, cx.stamp);
                stop.remarks.push(engine::paused(live));
            }
            (None, Row::Token) => lifecycle::release(live, &format!("the agent printed {TOKEN}"), cx.stamp),
            (None, Row::State(Situation::AwaitingApproval, _)) => {
                lifecycle::release(live, "the spec awaits approval", cx.stamp)
            }
            (None, _) => lifecycle::release(live, "the spec is not being executed", cx.stamp),
        }
        Ok(())
    }
}
