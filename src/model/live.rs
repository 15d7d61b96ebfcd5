//! A run together with its working state: whose it is, where it is, and what its checks have shown.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::id::Fingerprint;
use super::order::StepOrder;
use super::run::{Evidence, Run, RunStatus, StepStatus};
use super::snapshot::{FailedFile, ObjectId};
use super::time::{Millis, Timestamp};
use super::verdict::Outcome;

#[derive(Debug, Clone, PartialEq)]
pub struct LiveRun {
    pub run: Run,
    /// A session's id.
    pub owner: Option<String>,
    pub place: Place,
    pub location: Location,
    pub state: RunState,
    /// Changes to what is remembered of failures, by check. Like the run's new events, they have yet to be stored.
    pub failed_files: BTreeMap<Fingerprint, Vec<FailedFile>>,
}

/// A project root within a work tree. One tree can hold several.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Place {
    pub tree: PathBuf,
    /// From the top of the tree.
    pub root: PathBuf,
}

impl Place {
    pub fn directory(&self) -> PathBuf {
        self.tree.join(&self.root).components().collect()
    }
}

/// Where a run's work tree is, seen from the caller's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Location {
    SameRepository,
    /// Several repositories can share one history.
    OtherRepository,
    /// It has been removed, or the history is a copy and the tree belongs to the original.
    Gone,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunState {
    pub mode: Mode,
    pub pause: Option<PauseCause>,
    pub counts: BlockCounts,
    /// By step position.
    pub gates: BTreeMap<usize, GateState>,
    /// By step position. Empty if no step needs another or is an approval.
    pub order: Vec<StepOrder>,
    /// The approval step that the run was last paused for.
    pub awaited_approval: Option<usize>,
    /// When the run succeeded, these approvals were of earlier files.
    pub outdated_approvals: Vec<usize>,
    /// Of the project's checks, from when the run first met any.
    pub project_hash: Option<Fingerprint>,
    pub checks: CheckHistory,
    /// How many tasks the list had when the run began.
    pub tasks_at_start: u32,
    /// An edit has ticked a task, and the agent has not heard what comes next.
    pub has_unanswered_tick: bool,
    /// The files at the last block, unless they differed from those at the one before only in logs.
    pub blocked_on: Option<ObjectId>,
    /// What had been used at the last `resume`, and no longer counts against a budget.
    pub forgiven: Spending,
    /// A budget ran out while a subagent worked, and the main agent has yet to be stopped.
    pub must_end_turn: bool,
    /// When the usage limit that stopped the agent ends.
    pub limit_resets_at: Option<Timestamp>,
    /// The trouble that the agent has already been blocked for, once.
    pub warned: Option<String>,
    /// Why the last Stop was allowed, so that a repeat is not logged again.
    pub released: Option<String>,
    /// The step whose command ended the run.
    pub closed_by: Option<usize>,
    /// A failed run that takes no more work.
    pub retired: bool,
    /// The session has been told of the run's success, or of its expiry.
    pub reported: bool,
}

/// The kind of a run, with the state that only this kind has.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum Mode {
    Pipeline {
        looping: bool,
    },
    /// One step, recorded by an `exec` that found no run.
    #[default]
    LoneExec,
    /// Mirrors a current-run file that the project writes by hand.
    HandWritten,
    Skill,
    /// One step, guarded by the project's checks. At a limit it fails, where any other run pauses.
    Turn,
    Tasks(TaskLoop),
    External(ExternalLoop),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskLoop {
    /// From the root, unless it lies outside.
    pub file: String,
    /// Of the checks that guard every tick, since the run first met any.
    pub gate_hash: Option<Fingerprint>,
}

/// A task loop that another tool's files drive.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ExternalLoop {
    /// Its task list. Unknown at first when the run began with the command that writes it.
    pub file: Option<String>,
    pub gate_hash: Option<Fingerprint>,
    /// What a person types to carry the loop on.
    pub command: String,
    /// The tool's state file has existed during this run.
    pub seen_state: bool,
    /// The steps stand for the tool's counter, as there was no task list.
    pub counted: bool,
    /// A person cancelled the run while the tool's state remained, so no Stop may begin another.
    pub dismissed: bool,
}

/// In rising order of how hard the pause is to end.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum PauseCause {
    /// The agent has a question. A person's next prompt ends it.
    Asked,
    /// Only an approval is left to do. A ruling ends it, and so does other work on the run.
    Approval,
    /// A person pressed Esc. Asking for the loop again ends it.
    Interrupted,
    /// A person ran `pause`.
    Person,
    /// Only deferred tasks remain. Taking one up ends it.
    Deferred,
    /// A limit was reached, or the gate cannot be trusted. Only `resume` ends it.
    Halted,
}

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

/// What a run has used of its budgets.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Spending {
    pub usd: f64,
    pub time: Millis,
}

/// All that is kept about one step's gate.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GateState {
    /// Of the step's checks, from when the run first met any. A task's is its loop's.
    pub hash: Option<Fingerprint>,
    /// Failures from before the last `resume`, which no longer count against a limit.
    pub forgiven: u32,
    /// A ticked box that waits for its checks.
    pub tick: Option<Tick>,
    /// `None` if the step was begun with a command.
    pub worker: Option<Worker>,
    /// The file of the skill that was loaded for it. Two skills can have one name.
    pub skill_file: Option<String>,
    /// The snapshot on which its first attempt began.
    pub began_on: Option<ObjectId>,
    /// When its checks passed although no file had changed, and on what evidence.
    pub idle_pass: Option<(Timestamp, Evidence)>,
    /// How long it had waited by then.
    pub waited_until_idle: Option<Millis>,
    pub paused_until_idle: Millis,
    /// The last check took its completion back, so it must now pass the project's checks as well as its own.
    pub reopened: bool,
    pub set_aside: Option<SetAside>,
}

/// Why an open task is, or was, passed over.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum SetAside {
    /// By `step defer`, with the reason.
    Deferred(String),
    /// By a mark in the list.
    Marked,
    /// It is on offer again, whatever its mark says.
    OfferedAgain,
    /// A person lets the run succeed without it.
    Waived,
}

/// Who is doing a step.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Worker {
    /// The main agent, which loaded its skill.
    Main,
    Subagent(String),
    /// A forked skill whose subagent is not known yet.
    Fork,
    /// A command under `exec`, which alone can say how it ended.
    Exec,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Tick {
    /// When it was seen, and the task's times by then.
    New { at: Timestamp, duration: Option<Millis>, paused: Option<Millis>, waiting: Option<Millis> },
    /// Its checks failed, and the box is still ticked.
    Overridden,
}

/// Which snapshots a run's checks have run on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckHistory {
    pub first_snapshot: Option<ObjectId>,
    /// By the hash of each check's declaration.
    pub by_check: BTreeMap<Fingerprint, CheckState>,
    /// The snapshot on which all of them held when the run succeeded.
    pub succeeded_on: Option<ObjectId>,
    /// The commit of the work tree that the run last moved to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_onto: Option<ObjectId>,
    /// Task lists, and files that the checks write. They start from the top of the tree.
    pub left_out: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckState {
    pub name: String,
    /// The latest. It is `Skipped` only if the check has never run.
    pub outcome: Outcome,
    /// The snapshot of that outcome.
    pub ran_on: Option<ObjectId>,
    /// The latest snapshot on which it passed.
    pub passed_on: Option<ObjectId>,
}

impl RunState {
    /// The snapshots that the run still compares with.
    pub fn snapshots(&self) -> impl Iterator<Item = &ObjectId> {
        let passes = self.checks.by_check.values().map(|check| &check.passed_on);
        let beginnings = self.gates.values().map(|gate| &gate.began_on);
        let own = [&self.checks.first_snapshot, &self.checks.succeeded_on, &self.blocked_on];
        own.into_iter().chain(passes).chain(beginnings).flatten()
    }
}

impl Mode {
    pub fn is_pipeline(&self) -> bool {
        matches!(self, Self::Pipeline { .. })
    }

    pub fn is_looping(&self) -> bool {
        matches!(self, Self::Pipeline { looping: true } | Self::Tasks(_) | Self::External(_))
    }

    /// Whether commands such as `pause` and `status` can mean a run of this kind without being given its id.
    pub fn takes_commands(&self) -> bool {
        !matches!(self, Self::LoneExec | Self::HandWritten)
    }

    /// The list that the run follows, from its root.
    pub fn task_file(&self) -> Option<&Path> {
        match self {
            Self::Tasks(tasks) => Some(Path::new(&tasks.file)),
            Self::External(external) => external.file.as_deref().map(Path::new),
            _ => None,
        }
    }
}

impl LiveRun {
    pub fn is_open(&self, now: Timestamp) -> bool {
        match self.run.status {
            RunStatus::Paused => true,
            RunStatus::Running | RunStatus::Failed => !self.state.retired && !self.run.has_expired(now),
            RunStatus::Succeeded | RunStatus::Abandoned | RunStatus::Cancelled => false,
        }
    }

    pub fn is_paused(&self) -> bool {
        self.run.status == RunStatus::Paused
    }

    /// A turn's run that has reached a limit.
    pub fn has_failed_for_good(&self) -> bool {
        self.state.mode == Mode::Turn && self.state.retired
    }

    /// Whether it is paused in a way that lets its session go, and makes the session's checks wait.
    pub fn holds_session(&self) -> bool {
        self.is_paused() && !matches!(self.state.pause, Some(PauseCause::Deferred | PauseCause::Approval))
    }

    /// A success that Stop has yet to announce.
    pub fn awaits_report(&self) -> bool {
        self.run.status == RunStatus::Succeeded
            && !self.state.reported
            && !matches!(self.state.mode, Mode::LoneExec | Mode::External(_))
    }

    /// An expiry that the run's session has not been told of.
    pub fn has_expired_unseen(&self, now: Timestamp) -> bool {
        self.run.has_expired(now) && self.owner.is_some() && !self.state.reported && self.state.mode.takes_commands()
    }

    /// Whether the hook has anything to do with this run.
    pub fn is_active(&self, now: Timestamp) -> bool {
        self.is_open(now)
            || self.awaits_report()
            || self.has_expired_unseen(now)
            || self.external().is_some_and(|external| external.dismissed)
    }

    pub fn is_owned_by(&self, session: Option<&str>) -> bool {
        session.is_some() && self.owner.as_deref() == session
    }

    pub fn external(&self) -> Option<&ExternalLoop> {
        if let Mode::External(external) = &self.state.mode { Some(external) } else { None }
    }

    pub fn external_mut(&mut self) -> Option<&mut ExternalLoop> {
        if let Mode::External(external) = &mut self.state.mode { Some(external) } else { None }
    }

    pub fn task_file(&self) -> Option<PathBuf> {
        Some(self.place.directory().join(self.state.mode.task_file()?))
    }

    pub fn gate(&self, position: usize) -> Option<&GateState> {
        self.state.gates.get(&position)
    }

    pub fn gate_mut(&mut self, position: usize) -> &mut GateState {
        self.state.gates.entry(position).or_default()
    }

    /// The ticks that wait for their checks, by step position.
    pub fn ticks(&self) -> impl Iterator<Item = (usize, Tick)> {
        self.state.gates.iter().filter_map(|(&position, gate)| Some((position, gate.tick?)))
    }

    pub fn is_approval(&self, position: usize) -> bool {
        self.state.order.get(position).is_some_and(|step| step.approval)
    }

    pub fn has_tick(&self, position: usize) -> bool {
        self.gate(position).is_some_and(|gate| gate.tick.is_some())
    }

    /// Whether `exec` has begun the step, and has not seen its command end.
    pub fn is_executing(&self, position: usize) -> bool {
        let is_execs = self.gate(position).is_some_and(|gate| gate.worker == Some(Worker::Exec));
        is_execs && self.run.steps[position].status == StepStatus::InProgress
    }

    /// A step's failures since the run was last resumed.
    pub fn failures(&self, position: usize) -> u32 {
        self.run.steps[position].failures().saturating_sub(self.gate(position).map_or(0, |gate| gate.forgiven))
    }

    /// Whether a step's checks have passed, and it is open only because it has changed no file.
    pub fn has_idle_step(&self) -> bool {
        self.state.gates.values().any(|gate| gate.idle_pass.is_some())
    }

    pub fn is_idle_skill(&self) -> bool {
        self.state.mode == Mode::Skill && self.has_idle_step()
    }
}
