//! What a Stop that is allowed logs, and tells the person.

use super::Stop;
use crate::engine::{Result, claims, evidence, lifecycle, report, snapshots, success};
use crate::model::live::{LiveRun, Mode};
use crate::model::run::{RunKind, RunStatus};

impl Stop<'_> {
    /// Logs why each loop or gate that has work left lets the agent go.
    pub(super) fn release(&mut self, waits_for: Option<&str>) {
        let paused = self.runs.iter().map(|&index| &self.state[index]).find(|live| live.holds_session());
        let paused = paused.map(|live| live.run.run_id.short());
        for &index in &self.runs {
            let live = &mut self.state[index];
            let was_gated = (live.state.project_hash.is_some()
                || live.state.gates.values().any(|gate| gate.hash.is_some()))
                && (live.is_paused() || success::is_done(live) || !claims::due(live, None).is_empty());
            let held_back = self.held_back.iter().find(|(held, _)| *held == index);
            let reason = match (&paused, waits_for) {
                _ if !live.is_open(self.cx.now()) || !(was_gated || live.state.mode.is_looping()) => continue,
                _ if live.is_paused() => live.run.condition(),
                (Some(other), _) => format!("run {other} of this session is paused"),
                (_, Some(what)) => format!("the agent is waiting for {what}"),
                _ if let Some((_, reason)) = held_back => reason.clone(),
                _ if live.run.steps.iter().any(|step| step.rejection().is_some()) => live.run.condition(),
                _ if live.has_idle_step() => "no file has changed yet".to_owned(),
                _ => continue,
            };
            lifecycle::release(live, &reason, self.cx.stamp);
        }
    }

    /// The successes that are this session's to announce. Each is given out once.
    pub(super) fn take_successes(&mut self) -> Result<Vec<usize>> {
        let cx = self.cx;
        let mut successes = std::mem::take(&mut self.confirmed);
        successes.retain(|&index| self.state[index].awaits_report());
        // A run that ended in a terminal is history by now: it is neither checked again nor reopened.
        for index in
            self.state.select(|live| live.owner.is_none() && live.place.tree == cx.tree() && live.awaits_report())
        {
            let live = &mut self.state[index];
            let checked_on = live.state.checks.succeeded_on.clone();
            if checked_on.is_none() || snapshots::is_unchanged_since(checked_on, live, cx)? {
                successes.push(index);
            } else {
                live.state.reported = true;
                self.remarks.push(report::outdated(live));
            }
        }
        for &index in &successes {
            let live = &mut self.state[index];
            live.state.reported = true;
            if live.state.counts.blocks > 0 {
                lifecycle::release(live, "the work is done", cx.stamp);
            }
        }
        Ok(successes)
    }

    pub(super) fn report(
        &self,
        mut successes: Vec<usize>,
        hand_written: Option<usize>,
        is_in_doubt: bool,
    ) -> Vec<String> {
        let cx = self.cx;
        let state = &*self.state;
        let is_reported =
            |live: &LiveRun| matches!(live.state.mode, Mode::Pipeline { .. } | Mode::Tasks(_) | Mode::Skill);
        let is_ours =
            |live: &LiveRun| live.is_owned_by(cx.session()) || (live.owner.is_none() && live.place.tree == cx.tree());
        let mut open = state.select(|live| live.is_open(cx.now()) && is_ours(live) && is_reported(live));
        // Replacing the file by hand must not pass for finishing a recorded run.
        if state.open_here(cx, |live| live.state.mode.is_pipeline()).is_empty() {
            open.extend(hand_written.filter(|&index| state[index].is_open(cx.now())));
        } else {
            successes.retain(|&index| state[index].state.mode != Mode::HandWritten);
        }

        // Nothing is ready for delivery while other work of the session is unfinished or in doubt.
        let is_settled = |live: &LiveRun| match live.run.status {
            RunStatus::Succeeded => live.state.reported,
            _ => !live.is_open(cx.now()) || live.is_idle_skill(),
        };
        let own = state
            .own(cx)
            .into_iter()
            .chain(self.runs.iter().copied().filter(|&index| state[index].external().is_none()));
        let is_whole = !is_in_doubt && own.map(|index| &state[index]).all(is_settled);
        let successes: Vec<_> = successes.iter().map(|&index| &state[index]).collect();
        let is_deliverable =
            |live: &&LiveRun| evidence::is_deliverable(live) && (live.run.kind != RunKind::Skill || open.is_empty());
        let is_ready = is_whole
            && successes.iter().any(is_deliverable)
            && !successes.iter().copied().any(evidence::is_contradicted);

        let mut lines = Vec::from_iter(is_ready.then(|| report::READY.to_owned()));
        match successes[..] {
            [only] if is_ready && open.is_empty() => lines.push(report::capitalised(&report::evidence(only, cx))),
            _ => lines.extend(successes.iter().map(|live| report::succeeded(live, cx))),
        }
        lines.extend(open.iter().map(|&index| report::unfinished(&state[index])));
        lines
    }
}
