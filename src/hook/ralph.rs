//! Standing in for smart-ralph's Stop hook. Its prompts and tests rely on the phrases here.

use std::path::Path;

use super::decide::Demand;
use super::{Payload, report};
use crate::app::{Ledger, Slot, SpecRun, Tracker};
use crate::claude::transcript;
use crate::error::Result;
use crate::model::control::PauseCause;
use crate::model::ralph::{self, Situation, SpecIs, State, TOKEN};
use crate::model::task::TaskList;
use crate::model::text::{count, one_line};
use crate::workspace::ralph::Spec;
use crate::workspace::tasks::{self, Subtasks};

const RECOVERY: &str = "Recovery options:\n1. Run /ralph-specum:implement to set the state up again and go on.\n2. Run /ralph-specum:cancel to end the loop.";

/// The plugin's files, as one event found them.
pub struct Loop {
    spec: Spec,
    list: Result<Option<TaskList>>,
    /// The spec's directory as the agent should write it.
    place: String,
    token: bool,
}

/// What the files call for. The first that applies wins.
enum Row<'a> {
    NoState,
    Token,
    Corrupt(&'a str),
    State(Situation, &'a State),
}

/// A loop that is this session's to answer for.
pub struct Attended<'a> {
    files: &'a Loop,
    /// Absent when nothing calls for a run.
    pub slot: Option<Slot>,
    positions: Vec<usize>,
}

/// The session that invokes the plugin's loop owns its run, which begins then.
pub fn note_invocation(tracker: &Tracker, command: &str, payload: &Payload) -> Result<()> {
    let Some(spec_is) = ralph::loop_command(command).filter(|_| payload.session().is_some()) else { return Ok(()) };
    if !Spec::is_enabled(&tracker.project)? {
        return Ok(());
    }
    let current = if spec_is == SpecIs::Current { Loop::read(tracker, payload)? } else { None };
    tracker.update(|ledger| {
        let slot =
            ledger.invoke_ralph(current.as_ref().map(|files| &files.spec), current.as_ref().and_then(Loop::list))?;
        current.as_ref().map_or(Ok(()), |files| files.note_progress(ledger, slot))
    })
}

impl Loop {
    pub fn read(tracker: &Tracker, payload: &Payload) -> Result<Option<Self>> {
        let Some(spec) = Spec::current(&tracker.project, payload.directory())? else { return Ok(None) };
        let from_transcript = || transcript::last_words(Path::new(payload.transcript_path.as_ref()?));
        let is_stop = payload.event() == Some(super::Event::Stop);
        let token = is_stop
            && spec.state.is_some()
            && payload
                .last_assistant_message
                .clone()
                .or_else(from_transcript)
                .is_some_and(|words| ralph::has_token(&words));
        let list = tasks::read(&spec.tasks_path(), Subtasks::AreDetails)
            .map(|list| list.filter(|list| !list.tasks.is_empty()));
        Ok(Some(Self { place: tracker.project.relative(&spec.directory).display().to_string(), spec, list, token }))
    }

    fn list(&self) -> Option<&TaskList> {
        self.list.as_ref().ok()?.as_ref()
    }

    fn row(&self) -> Row<'_> {
        match &self.spec.state {
            None => Row::NoState,
            Some(_) if self.token => Row::Token,
            Some(Err(cause)) => Row::Corrupt(cause),
            Some(Ok(state)) => Row::State(state.situation(), state),
        }
    }

    /// Why the list does not bear out a claim that all is done.
    fn shortfall(&self) -> Option<String> {
        match &self.list {
            Err(error) => Some(error.to_string()),
            Ok(list) => {
                let (list, (_, first)) = (list.as_ref()?, list.as_ref()?.open().next()?);
                Some(format!(
                    "{}/tasks.md still has {}, the first being: {}",
                    self.place,
                    count(list.open().count(), "open task"),
                    first.name
                ))
            }
        }
    }

    fn follow(&self, ledger: &mut Ledger, slot: Slot) -> Result<Vec<usize>> {
        // A list that cannot be read says nothing, and must not be mistaken for a missing one.
        if self.list.is_err() { Ok(Vec::new()) } else { ledger.follow_spec(slot, &self.spec, self.list()) }
    }

    /// Notes ticks, and starts the clock of the first open task.
    fn note_progress(&self, ledger: &mut Ledger, slot: Slot) -> Result<()> {
        let (positions, stamp) = (self.follow(ledger, slot)?, ledger.stamp());
        if let Some(list) = self.list() {
            ledger[slot].offer_next(list, &positions, stamp);
        }
        Ok(())
    }

    pub fn note_edit(&self, ledger: &mut Ledger) -> Result<()> {
        match ledger.spec_run(&self.spec)? {
            SpecRun::Ours(slot) => self.note_progress(ledger, slot),
            _ => Ok(()),
        }
    }

    /// Finds the spec's run, beginning one if there is something to hold the agent for, and notes its progress.
    pub fn attend(&self, ledger: &mut Ledger, payload: &Payload) -> Result<Option<Attended<'_>>> {
        let row = self.row();
        let found = ledger.spec_run(&self.spec)?;
        // The plugin's own callers name no event, and expect its guard against a second continuation.
        let guarded = matches!(row, Row::State(Situation::TasksRemain, _))
            && payload.stop_hook_active
            && payload.hook_event_name.is_none();
        let slot = match found {
            SpecRun::Ours(slot) if !guarded || ledger[slot].control.counts.blocks > 0 => Some(slot),
            SpecRun::Theirs(slot)
                if matches!(row, Row::NoState) && ledger[slot].ralph().is_some_and(|ralph| ralph.seen_state) =>
            {
                self.follow(ledger, slot)?;
                // Ticks that wait for checks are left to the owner's Stop.
                if ledger[slot].control.ticks.is_empty() {
                    ledger.close_spec(slot, self.list());
                }
                return Ok(None);
            }
            SpecRun::None if !guarded => {
                let holds = match row {
                    Row::NoState
                    | Row::Token
                    | Row::State(Situation::NotExecuting | Situation::AwaitingApproval, _) => false,
                    Row::State(Situation::PastLastTask, _) => self.shortfall().is_some(),
                    Row::Corrupt(_) | Row::State(..) => true,
                };
                let planning = self.spec.parsed_state().is_none_or(State::is_planning);
                holds.then(|| ledger.begin_spec(Some(&self.spec), self.list().filter(|_| !planning)))
            }
            _ => return Ok(None),
        };
        let positions = slot.map(|slot| self.follow(ledger, slot)).transpose()?.unwrap_or_default();
        Ok(Some(Attended { files: self, slot, positions }))
    }

    fn continuation(&self, state: &State) -> Demand {
        let Self { spec, place, .. } = self;
        let progress = format!("Task {}/{}", state.task_index + 1, state.total_tasks);
        let task = self.list().and_then(|list| Some((list, list.tasks.get(usize::try_from(state.task_index).ok()?)?)));
        let quote =
            task.map(|(list, task)| format!("\nCurrent task:\n{}\n", list.quote(task, 2400))).unwrap_or_default();
        let agent = match task {
            Some((_, task)) if task.name.contains("[VERIFY") => {
                "qa-engineer, since it is a [VERIFY] task (others go to spec-executor)"
            }
            _ => "spec-executor (a [VERIFY] task goes to qa-engineer)",
        };
        let recovery = if state.recovery_mode { " Recovery mode is on: a failure calls for a fix task." } else { "" };
        let reason = format!(
            "Continue spec: {} ({progress}, Iter {})\n\nState: {place}/.ralph-state.json\nTasks: {place}/tasks.md\n{quote}\n\
             Hand the task to {agent}. When it is done, tick its box and move the state on.{recovery}\n\
             After the last task, delete .ralph-state.json and print {TOKEN} on a line of its own.",
            spec.name, state.global_iteration
        );
        Demand::new(reason, format!("Ralph-specum iteration {} | {progress}", state.global_iteration))
    }

    /// What the row asks of the agent, if anything.
    fn demand(&self) -> Option<Demand> {
        let Self { spec, place, .. } = self;
        Some(match self.row() {
            Row::Corrupt(cause) => {
                let reason = format!("ERROR: Corrupt state file at {place}/.ralph-state.json\n({cause})\n\n{RECOVERY}");
                Demand::new(reason, "Ralph-specum: corrupt state file".to_owned()).once("corrupt state")
            }
            Row::State(Situation::OutOfIterations, State { max_global_iterations: most, .. }) => {
                let reason = format!(
                    "ERROR: Maximum global iterations ({most}) reached.\nDo no more tasks; tell the person where the spec stands.\n\n{RECOVERY}"
                );
                Demand::new(reason, format!("Ralph-specum: max iterations ({most}) reached")).once("max iterations")
            }
            Row::State(Situation::QuickMode, State { phase, .. }) => Demand::new(
                format!(
                    "Quick mode active for spec {}: do not wait for approval. Finish the {} phase and go on to the next phase.",
                    spec.name,
                    one_line(phase, 40)
                ),
                format!("Ralph-specum quick mode | {} phase", one_line(phase, 40)),
            ),
            Row::State(Situation::PastLastTask, _) => {
                let reason = format!(
                    "Tasks incomplete: the state says that every task is done, but {}\nFinish what is open and tick it, or set taskIndex back.",
                    self.shortfall()?
                );
                Demand::new(reason, "Ralph-specum: tasks incomplete".to_owned()).once("tasks incomplete")
            }
            Row::State(Situation::TasksRemain, state) => self.continuation(state),
            _ => return None,
        })
    }

    fn log_line(&self) -> Option<String> {
        let name = &self.spec.name;
        let line = match self.row() {
            Row::Token => format!("{TOKEN} detected in transcript"),
            Row::State(Situation::OutOfIterations, state) => format!(
                "ERROR: Maximum global iterations ({}) reached. Current: {}",
                state.max_global_iterations, state.global_iteration
            ),
            Row::State(Situation::AwaitingApproval, _) => {
                format!("awaitingApproval=true, so spec {name} waits for a person")
            }
            Row::State(Situation::TasksRemain, state) => {
                format!(
                    "Session stopped during spec: {name} | Task: {}/{} | Attempt: {}",
                    state.task_index + 1,
                    state.total_tasks,
                    state.task_iteration
                )
            }
            _ => return None,
        };
        Some(format!("[ralph-specum] {}", one_line(&line, 400)))
    }
}

impl Attended<'_> {
    /// Moving the state's counter is progress, though the state file is no change to the work tree.
    pub fn progress(&self) -> u64 {
        self.files.spec.parsed_state().map_or(0, |state| state.task_index)
    }

    /// Adds the spec's demand or remark, closes its run if it is over, and returns the lines for stderr.
    /// With `held`, the Stop is being allowed whatever the spec says.
    pub fn decide(
        &self,
        ledger: &mut Ledger,
        held: bool,
        demands: &mut Vec<(Slot, Demand)>,
        remarks: &mut Vec<String>,
    ) -> Result<Vec<String>> {
        let (files, stamp) = (self.files, ledger.stamp());
        let log = files.log_line().into_iter().collect();
        let Some(slot) = self.slot else { return Ok(log) };
        let (row, demand) = (files.row(), files.demand());
        if !matches!(row, Row::State(Situation::TasksRemain | Situation::PastLastTask, _)) {
            // Failed checks keep their tasks from counting, but only a running loop holds the agent for them.
            demands.retain(|(other, _)| *other != slot);
        }
        let past_last = files.spec.parsed_state().is_some_and(|state| state.task_index >= state.total_tasks);
        let finished = past_last && demand.is_none() && files.list.is_ok() && ledger.spec_is_done(slot, files.list());
        if finished || (matches!(row, Row::NoState) && (!held || ledger[slot].control.ticks.is_empty())) {
            ledger.close_spec(slot, files.list());
            return Ok(log);
        }
        let tracked = &mut ledger[slot];
        if tracked.is_paused() {
            remarks.extend((!held).then(|| report::paused(tracked)));
            return Ok(Vec::new());
        }
        if held || !demands.is_empty() {
            return Ok(log);
        }
        if !matches!(row, Row::Token) && demand.as_ref().is_none_or(|demand| demand.warning != tracked.control.warned) {
            tracked.control.warned = None;
        }
        match (demand, row) {
            (Some(demand), _) if demand.warning.is_some() && tracked.control.warned.is_some() => {
                tracked.release(&demand.message, stamp);
                remarks.push(demand.message);
            }
            (Some(demand), row) => {
                if let Row::State(Situation::TasksRemain, state) = row {
                    tracked.offer(self.positions.get(state.task_index as usize).copied(), stamp);
                }
                demands.push((slot, demand));
            }
            (None, Row::State(Situation::OutOfAttempts, state)) => {
                let reason = format!(
                    "task {} has had {} (maxTaskIterations); reset taskIteration in its state file before resuming",
                    state.task_index + 1,
                    count(state.max_task_iterations as usize, "attempt")
                );
                tracked.pause(PauseCause::Halted, reason, stamp);
                remarks.push(report::paused(tracked));
            }
            (None, Row::Token) => tracked.release(&format!("the agent printed {TOKEN}"), stamp),
            (None, Row::State(Situation::AwaitingApproval, _)) => tracked.release("the spec awaits approval", stamp),
            (None, _) => tracked.release("the spec is not being executed", stamp),
        }
        Ok(log)
    }
}
