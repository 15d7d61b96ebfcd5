//! Stop and SubagentStop: plan, run checks, decide, record.

use std::path::Path;

use super::decide::{self, Demand, Need};
use super::{Payload, Reply, ralph, report};
use crate::app::{Due, Finding, Ledger, Plan, Slot, Tracker};
use crate::claude::skills::Skill;
use crate::claude::transcript;
use crate::error::Result;
use crate::model::conclusion::{Claim, Conclusion};
use crate::model::control::{PauseCause, Role};
use crate::model::event::EventKind;
use crate::model::limits::AttemptLimit;
use crate::model::run::{Evidence, RunKind};
use crate::model::task::TaskList;
use crate::model::text::shorten;

enum Pass {
    /// These must run first, and then the Stop is looked at afresh.
    Checks(Vec<Due>),
    Reply(Reply),
}

/// One look at a Stop, within one transaction.
struct Stop<'a, 't> {
    ledger: &'a mut Ledger<'t>,
    /// The session's open runs that this Stop concerns: skills first, then steps, then tasks.
    runs: Vec<Slot>,
    subagent: Option<&'a str>,
    /// `None` until checks have run.
    findings: Option<&'a [Finding]>,
    demands: Vec<(Slot, Demand)>,
    /// For the person, whatever is decided.
    remarks: Vec<String>,
}

/// A task run's list as this Stop read it, with each task's position in the run.
type Followed = (Slot, Result<(TaskList, Vec<usize>)>);

fn with_checks(tracker: &mut Tracker, look: impl Fn(&mut Ledger, Option<&[Finding]>) -> Result<Pass>) -> Result<Reply> {
    let mut findings = None;
    loop {
        match tracker.update(|ledger| look(ledger, findings.as_deref()))? {
            Pass::Reply(reply) => return Ok(reply),
            Pass::Checks(due) => findings = Some(due.into_iter().map(|due| tracker.examine(due)).collect::<Vec<_>>()),
        }
    }
}

pub fn main_agent(tracker: &mut Tracker, payload: &Payload) -> Result<Reply> {
    let spec = ralph::Loop::read(tracker, payload)?;
    with_checks(tracker, |ledger, findings| {
        let hand_written = ledger.observe_file()?;
        let spec = spec.as_ref().map(|spec| spec.attend(ledger, payload)).transpose()?.flatten();
        let mut stop = Stop::new(ledger, None, findings, spec.as_ref().and_then(|spec| spec.slot))?;
        let lists = stop.follow_lists()?;

        let held = stop.is_paused() || payload.waits_on_subagent();
        if !held {
            if let Some(due) = stop.plan()? {
                return Ok(Pass::Checks(due));
            }
            stop.record_findings()?;
            stop.continue_loops(&lists)?;
        }
        let log = match &spec {
            Some(spec) => spec.decide(stop.ledger, held, &mut stop.demands, &mut stop.remarks)?,
            None => Vec::new(),
        };
        let mut reply = match stop.block(spec.as_ref().map_or(0, ralph::Attended::progress))? {
            Some(reply) => reply,
            None => {
                stop.release(payload.waits_on_subagent());
                stop.report(hand_written)?
            }
        };
        reply.log = log;
        Ok(Pass::Reply(reply))
    })
}

/// Concerns only the skills that this subagent loaded, or was forked for.
pub fn subagent(tracker: &mut Tracker, agent: &str, payload: &Payload) -> Result<Reply> {
    with_checks(tracker, |ledger, findings| {
        let forked_for = |skill: &Skill| {
            let directory = payload
                .agent_transcript_path
                .as_deref()
                .and_then(|path| transcript::forked_skill_directory(Path::new(path)));
            let real = |path: &Path| std::fs::canonicalize(path).ok();
            directory
                .and_then(|directory| real(Path::new(&directory)))
                .is_some_and(|directory| skill.path.parent().and_then(real) == Some(directory))
        };
        ledger.assign_fork(forked_for, agent)?;
        let mut stop = Stop::new(ledger, Some(agent), findings, None)?;
        if stop.is_paused() {
            return Ok(Pass::Reply(Reply::default()));
        }
        if let Some(due) = stop.plan()? {
            return Ok(Pass::Checks(due));
        }
        stop.record_findings()?;
        if let Some(reply) = stop.block(0)? {
            return Ok(Pass::Reply(reply));
        }
        stop.runs.retain(|&slot| stop.ledger[slot].is_paused());
        stop.release(false);
        Ok(Pass::Reply(
            stop.runs.iter().fold(Reply::default(), |reply, &slot| reply.telling(&report::paused(&stop.ledger[slot]))),
        ))
    })
}

impl<'a, 't> Stop<'a, 't> {
    /// Of smart-ralph's runs only `spec`, the one that its pointer selects, takes part.
    fn new(
        ledger: &'a mut Ledger<'t>,
        subagent: Option<&'a str>,
        findings: Option<&'a [Finding]>,
        spec: Option<Slot>,
    ) -> Result<Self> {
        let mut runs = ledger.just_finished_lists()?;
        runs.extend(ledger.own()?);
        runs.retain(|&slot| ledger[slot].ralph().is_none());
        runs.sort_by_key(|&slot| {
            [RunKind::Skill, RunKind::Steps, RunKind::Tasks].iter().position(|kind| *kind == ledger[slot].run.kind)
        });
        runs.extend(spec);
        Ok(Self { ledger, runs, subagent, findings, demands: Vec::new(), remarks: Vec::new() })
    }

    fn is_paused(&self) -> bool {
        self.runs.iter().any(|&slot| self.ledger[slot].is_paused())
    }

    fn follow_lists(&mut self) -> Result<Vec<Followed>> {
        let mut lists = Vec::new();
        for &slot in &self.runs {
            if matches!(self.ledger[slot].control.role, Role::Tasks { .. }) {
                let followed = match self.ledger.task_list(slot) {
                    Ok(list) => Ok((self.ledger.follow(slot, &list)?, list)),
                    Err(error) => Err(error),
                };
                lists.push((slot, followed.map(|(positions, list)| (list, positions))));
            }
        }
        Ok(lists)
    }

    /// The checks that are due, unless they have run already.
    fn plan(&mut self) -> Result<Option<Vec<Due>>> {
        if self.findings.is_some() {
            return Ok(None);
        }
        let mut due = Vec::new();
        for &slot in &self.runs {
            for claim in decide::claims(&self.ledger[slot], self.subagent) {
                let passed_idle = self.ledger[slot]
                    .control
                    .watches
                    .get(&claim.positions[0])
                    .is_some_and(|watch| watch.idle_pass.is_some());
                match self.ledger.plan(slot, claim) {
                    Ok(Plan::Check(checks)) if checks.files_changed() || !passed_idle => due.push(*checks),
                    Ok(_) => {}
                    Err(error) => {
                        let stamp = self.ledger.stamp();
                        self.ledger[slot].pause(
                            PauseCause::Halted,
                            format!("its checks cannot be run: {}", error.message),
                            stamp,
                        );
                    }
                }
            }
        }
        Ok(Some(due).filter(|due| !due.is_empty() && !self.is_paused()))
    }

    fn record_findings(&mut self) -> Result<()> {
        for finding in self.findings.unwrap_or_default() {
            let Finding { due, verdict } = finding;
            let Some(&slot) = self.runs.iter().find(|&&slot| self.ledger[slot].run.run_id == due.run) else { continue };
            // Somebody else may have ended the attempt, or unticked the task, while the checks ran.
            let stands = |claim: &Claim| {
                due.claim.positions.iter().all(|position| claim.positions.binary_search(position).is_ok())
            };
            if !self.ledger.is_current(slot, finding)
                || !decide::claims(&self.ledger[slot], self.subagent).iter().any(stands)
            {
                continue;
            }
            let (position, now) = (due.claim.positions[0], self.ledger.now);
            let tracked = &mut self.ledger[slot];
            if let Some(watch) =
                tracked.control.watches.get_mut(&position).filter(|_| verdict.passed && !due.files_changed())
            {
                // The agent may only be asking a question, so the step stays open.
                watch.idle_pass = Some((now, verdict.evidence(Evidence::Claimed)));
                tracked.keep_results(position, &verdict.results);
                continue;
            }
            match self.ledger.conclude(slot, finding)? {
                Conclusion::Passed => {}
                Conclusion::Retry { failures, of } => self
                    .demands
                    .push((slot, decide::failed_checks(&self.ledger[slot], &due.claim, verdict, failures, of))),
                Conclusion::Paused => self.remarks.push(shorten(&verdict.explain(), 1500).into_owned()),
            }
        }
        Ok(())
    }

    /// Asks for the next piece of the first loop that has work left, unless failed checks come first.
    fn continue_loops(&mut self, lists: &[Followed]) -> Result<()> {
        let (stamp, ledger) = (self.ledger.stamp(), &mut *self.ledger);
        let looping = |slot: &&Slot| {
            ledger[**slot].control.looping && ledger[**slot].ralph().is_none() && ledger[**slot].is_open(stamp.at)
        };
        let idle = self.demands.is_empty() && !self.runs.iter().any(|&slot| ledger[slot].is_paused());
        let Some(&slot) = self.runs.iter().find(looping).filter(|_| idle) else { return Ok(()) };
        let need = match (lists.iter().find(|(other, _)| *other == slot), ledger[slot].control.role.clone()) {
            (Some((_, Ok((list, positions)))), Role::Tasks { file }) => {
                ledger[slot].control.warned = None;
                ledger[slot].offer_next(list, positions, stamp);
                ledger[slot].settle(stamp);
                decide::for_tasks(&ledger[slot], &file, list)
            }
            (Some((_, Err(error))), _) => decide::for_unreadable_list(&ledger[slot], error),
            _ => decide::for_steps(
                &ledger[slot],
                ledger.next_action(slot)?,
                AttemptLimit::of(&ledger.site(slot)?.settings.limits),
            ),
        };
        match need {
            Need::Work(demand) => self.demands.push((slot, demand)),
            Need::Person(reason) => ledger[slot].pause(PauseCause::Halted, reason, stamp),
        }
        Ok(())
    }

    /// The block that the demands amount to, if the limits allow it. This is the only place that blocks a Stop.
    /// `outside_progress` is any other number whose change counts as progress.
    fn block(&mut self, outside_progress: u64) -> Result<Option<Reply>> {
        if self.demands.is_empty() || self.is_paused() {
            return Ok(None);
        }
        let (stamp, ledger) = (self.ledger.stamp(), &mut *self.ledger);
        let session_blocks =
            stamp.session.map(|id| ledger.session(id).map(|session| session.blocks)).transpose()?.unwrap_or(0);
        let mut charges = Vec::new();
        for (slot, demand) in &self.demands {
            let tree = if demand.warning.is_none() { Some(ledger.fingerprint(*slot)?) } else { None };
            let mark = tree.map(|tree| ledger[*slot].progress_mark(&[tree, outside_progress]));
            match ledger[*slot].control.counts.after_block(mark, session_blocks, &ledger.site(*slot)?.settings.limits) {
                Ok(counts) => charges.push(counts),
                Err(limit) => {
                    ledger[*slot].pause(PauseCause::Halted, limit, stamp);
                    if ledger[*slot].ralph().is_some() {
                        self.remarks.push(report::paused(&ledger[*slot]));
                    }
                    return Ok(None);
                }
            }
        }
        let mut reply = Reply::block(&decide::block_reason(self.demands.iter().map(|(_, demand)| demand)));
        for ((slot, demand), counts) in self.demands.iter().zip(charges) {
            let tracked = &mut ledger[*slot];
            (tracked.control.counts, tracked.control.released) = (counts, None);
            tracked.control.warned = demand.warning.clone().or(tracked.control.warned.take());
            tracked.run.log(EventKind::Blocked, None, Some(demand.message.clone()), stamp);
            reply.tell(&demand.message);
        }
        if let Some(id) = stamp.session {
            ledger.session(id)?.blocks += 1;
        }
        if self.subagent.is_none() {
            for slot in self.successes()? {
                reply.tell(&report::succeeded(&self.ledger[slot]));
            }
        }
        Ok(Some(reply))
    }

    /// Logs why each loop or gate that has work left lets the agent go.
    fn release(&mut self, waiting: bool) {
        let stamp = self.ledger.stamp();
        let paused = self
            .runs
            .iter()
            .map(|&slot| &self.ledger[slot])
            .find(|tracked| tracked.is_paused())
            .map(|tracked| tracked.run.run_id.short());
        for &slot in &self.runs {
            let tracked = &mut self.ledger[slot];
            let reason = match &paused {
                _ if !tracked.holds_the_agent() || !tracked.is_open(stamp.at) => continue,
                _ if tracked.is_paused() => tracked.run.condition(),
                Some(other) => format!("run {other} of this session is paused"),
                None if waiting => "the agent is waiting for a background subagent".to_owned(),
                None if tracked.has_idle_step() => "no file has changed yet".to_owned(),
                None => continue,
            };
            tracked.release(&reason, stamp);
        }
    }

    /// The successes that are this session's to announce. Each is given out once.
    fn successes(&mut self) -> Result<Vec<Slot>> {
        let (caller, stamp) = (self.ledger.caller(), self.ledger.stamp());
        let mut slots = self.ledger.active(|owner, _| owner.is_none() || owner == caller)?;
        slots.retain(|&slot| self.ledger[slot].awaits_report());
        for &slot in &slots {
            let tracked = &mut self.ledger[slot];
            tracked.control.reported = true;
            if tracked.control.counts.blocks > 0 {
                tracked.release("the work is done", stamp);
            }
        }
        Ok(slots)
    }

    fn report(&mut self, hand_written: Result<Option<Slot>>) -> Result<Reply> {
        let mut succeeded = self.successes()?;
        let (caller, ledger) = (self.ledger.caller(), &mut *self.ledger);
        let mut open = ledger.open(|owner, control| {
            (owner.is_none() || owner == caller)
                && matches!(control.role, Role::Pipeline | Role::Tasks { .. } | Role::Skill)
        })?;
        // Replacing the file by hand must not pass for finishing a recorded run.
        if ledger.open(|_, control| control.role == Role::Pipeline)?.is_empty() {
            open.extend(hand_written.iter().flatten().filter(|&&slot| ledger[slot].is_open(ledger.now)));
        } else {
            succeeded.retain(|&slot| ledger[slot].control.role != Role::HandWritten);
        }

        let mut reply = Reply::default();
        // Nothing is ready for delivery while other work of the session is unfinished.
        let whole = ledger.own()?.into_iter().all(|slot| ledger[slot].is_idle_skill());
        if whole && succeeded.iter().any(|&slot| ledger[slot].run.kind != RunKind::Skill || open.is_empty()) {
            reply.tell(report::COMPLETE);
        }
        for &slot in
            succeeded.iter().filter(|&&slot| ledger[slot].run.kind != RunKind::Steps || !whole || !open.is_empty())
        {
            reply.tell(&report::succeeded(&ledger[slot]));
        }
        open.iter().for_each(|&slot| reply.tell(&report::unfinished(&ledger[slot])));
        self.remarks.iter().for_each(|remark| reply.tell(remark));
        if let Err(error) = hand_written {
            reply.tell(&format!("The current-run file cannot be reported: {error}"));
        }
        Ok(reply)
    }
}
