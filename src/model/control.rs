//! Whose run it is, and the working state that steers it while it is open.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::event::{EventKind, Stamp};
use super::id::Fingerprint;
use super::limits::BlockCounts;
use super::run::{EXPIRED, Evidence, Run, RunStatus, StepStatus};
use super::time::{Millis, Timestamp};
use super::transition::{Action, Notes};
use super::verdict::CheckResult;
use crate::error::{Error, Result};

/// A run together with what steers it.
#[derive(Debug, Clone, PartialEq)]
pub struct Tracked {
    pub run: Run,
    pub owner: Option<String>,
    pub control: Control,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Control {
    /// The project root, whose settings apply.
    pub root: String,
    pub role: Role,
    pub looping: bool,
    pub pause: Option<PauseCause>,
    pub counts: BlockCounts,
    /// By step position, as are the next two.
    pub watches: BTreeMap<usize, Watch>,
    /// Ticks that wait for their checks.
    pub ticks: BTreeMap<usize, Tick>,
    /// The steps that had checks when the run began.
    pub guarded: BTreeSet<usize>,
    /// Of `tasks.checks`, since the run first met any.
    pub task_checks: Option<Fingerprint>,
    /// The task lists that were left out of the run's baselines, and so must stay out after their loops have ended.
    pub lists: BTreeSet<String>,
    /// Failures from before the last `resume`, which no longer count against a limit.
    pub forgiven: BTreeMap<usize, u32>,
    /// The trouble that the agent has already been blocked for, once.
    pub warned: Option<String>,
    /// Why the last Stop was allowed, so that a repeat is not logged again.
    pub released: Option<String>,
    /// The step whose command ended the run.
    pub closed_by: Option<usize>,
    /// A failed run that takes no more work.
    pub retired: bool,
    /// Stop has announced the success.
    pub reported: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum Role {
    #[default]
    Pipeline,
    /// One step, recorded by an `exec` that found no run.
    LoneExec,
    /// Mirrors a current-run file that the project writes by hand.
    HandWritten,
    Skill,
    /// `file` is relative to the root, unless it lies outside.
    Tasks {
        file: String,
    },
    Ralph(Ralph),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Ralph {
    /// The spec's directory. Unknown at first when the run began with the command that creates it.
    pub spec: Option<String>,
    /// The state file has existed during this run.
    pub seen_state: bool,
    /// The steps stand for the state file's counter, as there was no task list.
    pub counted: bool,
    /// A person cancelled the run while its state file remained, so no Stop may begin another.
    pub dismissed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum PauseCause {
    /// The agent has a question. A person's next prompt ends it.
    Asked,
    /// A person pressed Esc. Asking for the loop again ends it.
    Interrupted,
    /// A person ran `pause`.
    Person,
    /// A limit was reached, or the gate cannot be trusted. Only `resume` ends it.
    Halted,
}

/// What is kept about a step that has checks or a skill.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Watch {
    /// Of the step's checks when it began.
    pub digest: Fingerprint,
    /// Who loaded its skill. With none, the step waits for its command instead of being checked at Stop.
    pub worker: Option<Worker>,
    /// When its checks passed although no file had changed, and on what evidence.
    pub idle_pass: Option<(Timestamp, Evidence)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Worker {
    Main,
    Subagent(String),
    /// A forked skill whose subagent is not known yet.
    Fork,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Tick {
    /// When it was seen, and how long the task had taken by then.
    New { at: Timestamp, duration: Option<Millis> },
    /// Its checks failed, and the box is still ticked.
    Overridden,
}

/// What is known about one Claude Code session.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Session {
    pub ended: bool,
    /// Blocks since a person's last prompt.
    pub blocks: u32,
    /// By skill: prerequisites that passed, kept until the skill has loaded.
    pub prerequisites: BTreeMap<String, Vec<CheckResult>>,
}

impl Tracked {
    pub fn is_open(&self, now: Timestamp) -> bool {
        match self.run.status {
            RunStatus::Paused => true,
            RunStatus::Running | RunStatus::Failed => !self.control.retired && !self.run.has_expired(now),
            RunStatus::Succeeded | RunStatus::Abandoned | RunStatus::Cancelled => false,
        }
    }

    pub fn is_paused(&self) -> bool {
        self.run.status == RunStatus::Paused
    }

    /// A success that Stop has yet to announce.
    pub fn awaits_report(&self) -> bool {
        self.run.status == RunStatus::Succeeded
            && !self.control.reported
            && !matches!(self.control.role, Role::LoneExec | Role::Ralph(_))
    }

    pub fn ralph(&self) -> Option<&Ralph> {
        if let Role::Ralph(ralph) = &self.control.role { Some(ralph) } else { None }
    }

    pub fn ralph_mut(&mut self) -> Option<&mut Ralph> {
        if let Role::Ralph(ralph) = &mut self.control.role { Some(ralph) } else { None }
    }

    /// Whether the hook has anything to do with this run.
    pub fn is_active(&self, now: Timestamp) -> bool {
        self.is_open(now) || self.awaits_report() || self.ralph().is_some_and(|ralph| ralph.dismissed)
    }

    /// Gives the run to the stamp's session, if there is one.
    pub fn adopt(&mut self, stamp: Stamp) {
        if let Some(session) = stamp.session.filter(|session| self.owner.as_deref() != Some(session)) {
            self.owner = Some(session.to_owned());
            self.run.session_id.get_or_insert_with(|| session.to_owned());
            self.run.log(EventKind::RunAdopted, None, None, stamp);
        }
    }

    /// Lets the run's status follow its steps.
    pub fn settle(&mut self, stamp: Stamp) {
        // smart-ralph's own files say when its runs end.
        if self.ralph().is_some() {
            return;
        }
        if self.is_paused()
            && self.control.pause != Some(PauseCause::Halted)
            && self.run.standing().0 == RunStatus::Succeeded
        {
            self.unpause(Some("the work is done"), stamp);
        }
        self.run.settle(stamp);
        self.control.reported &= self.run.status == RunStatus::Succeeded;
    }

    /// A pause never replaces one that is harder to end, so the agent cannot soften a limit into a question.
    pub fn pause(&mut self, cause: PauseCause, reason: String, stamp: Stamp) {
        if self.control.pause.is_none_or(|present| cause as u8 > present as u8) {
            self.control.pause = Some(cause);
            self.run.set_status(RunStatus::Paused, Some(reason), stamp);
        }
    }

    /// Ends a pause and renews nothing.
    pub fn unpause(&mut self, why: Option<&str>, stamp: Stamp) {
        if self.control.pause.take().is_some() {
            self.control.released = None;
            self.run.set_status(RunStatus::Running, why.map(str::to_owned), stamp);
        }
    }

    /// Starting a loop again is how a person carries on after Esc. Any other pause stands.
    pub fn restart(&mut self, stamp: Stamp) {
        self.adopt(stamp);
        if self.control.pause == Some(PauseCause::Interrupted) {
            self.unpause(Some("the loop was started again"), stamp);
        }
    }

    /// Ends any pause and renews every limit.
    pub fn resume(&mut self, reason: Option<&str>, stamp: Stamp) {
        if !self.is_paused() && self.run.status == RunStatus::Running && self.control.counts != BlockCounts::default() {
            self.run.log(EventKind::RunResumed, None, Some("limits renewed".to_owned()), stamp);
        }
        self.unpause(reason, stamp);
        self.control.counts = BlockCounts::default();
        self.control.warned = None;
        for position in 0..self.run.steps.len() {
            let step = &self.run.steps[position];
            if step.failures() > 0 {
                self.control.forgiven.insert(position, step.failures());
            }
            let checked_at_stop = self.control.watches.get(&position).is_some_and(|watch| watch.worker.is_some())
                || self.control.ticks.contains_key(&position);
            if step.status == StepStatus::Failed && checked_at_stop {
                self.begin_attempt(position, stamp);
            }
        }
        self.settle(stamp);
    }

    pub fn begin_attempt(&mut self, position: usize, stamp: Stamp) {
        self.run.force(position, Action::Start, Evidence::Claimed, Notes::default(), stamp);
    }

    pub fn cancel(&mut self, reason: Option<String>, stamp: Stamp) {
        self.control.pause = None;
        self.run.set_status(RunStatus::Cancelled, reason, stamp);
    }

    /// Closes the run in favour of a newer one. One paused by anything but Esc goes on waiting for its person.
    pub fn supersede(&mut self, by: &str, stamp: Stamp) {
        if self.control.pause == Some(PauseCause::Interrupted) {
            self.unpause(Some("the work was started again"), stamp);
        }
        match self.run.status {
            RunStatus::Running => {
                self.run.set_status(RunStatus::Abandoned, Some(format!("superseded by run {by}")), stamp)
            }
            RunStatus::Failed => self.control.retired = true,
            _ => {}
        }
    }

    /// Lets a closed run take work again.
    pub fn reopen(&mut self, stamp: Stamp) -> Result<()> {
        if self.run.status == RunStatus::Cancelled {
            return Err(Error::new(format!("run {} was cancelled, and cannot be reopened", self.run.run_id.short()))
                .hint("begin a new one with `pipeline start`"));
        }
        if self.run.status == RunStatus::Abandoned {
            if self.run.has_expired(stamp.at) {
                // Expiry is not written when it happens, so the log learns of it now. Nobody worked in between,
                // unless the run is observed: then we only did not look.
                if !self.run.observed {
                    self.run.sit_out(self.run.updated_at, stamp.at);
                }
                self.run.log(EventKind::RunAbandoned, None, Some(EXPIRED.to_owned()), stamp);
            }
            self.run.set_status(RunStatus::Running, None, stamp);
        }
        self.control.retired = false;
        self.run.expires_at = None;
        Ok(())
    }

    /// Logs that a Stop was allowed, unless the last one was allowed for the same reason.
    pub fn release(&mut self, reason: &str, stamp: Stamp) {
        if self.control.released.as_deref() != Some(reason) {
            self.control.released = Some(reason.to_owned());
            self.run.log(EventKind::Released, None, Some(reason.to_owned()), stamp);
        }
    }

    /// A skill whose checks have passed, and which is open only because it has changed no file.
    pub fn is_idle_skill(&self) -> bool {
        self.control.role == Role::Skill && self.has_idle_step()
    }

    pub fn has_idle_step(&self) -> bool {
        self.control.watches.values().any(|watch| watch.idle_pass.is_some())
    }

    /// Whether a Stop could be blocked for this run.
    pub fn holds_the_agent(&self) -> bool {
        self.control.looping || self.control.watches.values().any(|watch| watch.worker.is_some())
    }
}
