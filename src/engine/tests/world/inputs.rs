//! The commands and hook events, each with the rule and the query that `app` and `claude` give it.

use super::decide::{Channel, Query};
use super::{LIST, PIPELINE, SKILL, World};
use crate::engine::approvals::{self, Ruling};
use crate::engine::exec;
use crate::engine::moved::Moved;
use crate::engine::overview::{self, Overview};
use crate::engine::session::{self, Briefing};
use crate::engine::skills::{self, Invocation};
use crate::engine::start::{self, Start};
use crate::engine::steps::{self, Transition};
use crate::engine::stop::{self, Decision, Turn};
use crate::engine::transition::{Action, Notes};
use crate::engine::{budget, pauses, task_commands, tasks, ticks, turn_runs, turns, waiting};
use crate::error::Result;
use crate::model::live::Worker;
use crate::model::run::Evidence;

const OWN: Query = Query { others: false, execs: false, latest: false, list: false, named: None };
const OTHERS: Query = Query { others: true, ..OWN };
const COMMAND: Query = Query { latest: true, ..OTHERS };

impl Decision {
    pub fn blocks(&self) -> bool {
        !self.demands.is_empty()
    }
}

impl World {
    pub fn start(&mut self, looping: bool) -> Result<()> {
        let request = Start { looping, ..Start::default() };
        self.decide(Channel::Command, OWN, |state, cx| start::pipeline(state, PIPELINE, &request, cx)).map(drop)
    }

    pub fn start_tasks(&mut self) -> Result<()> {
        let list = self.tree.join(LIST);
        let query = Query { list: true, ..OTHERS };
        self.decide(Channel::Command, query, |state, cx| tasks::start(state, &list, &Start::default(), cx)).map(drop)
    }

    pub fn step(&mut self, action: Action, step: &str) -> Result<Moved> {
        let notes = if action == Action::Skip { Notes::reason("not needed") } else { Notes::default() };
        let request = Transition { step, action, evidence: Evidence::Claimed, notes };
        self.decide(Channel::Command, COMMAND, |state, cx| steps::transition(state, &request, cx))
    }

    #[track_caller]
    pub fn complete(&mut self, step: &str) -> Moved {
        self.step(Action::Complete, step).unwrap()
    }

    pub fn exec(&mut self, step: &str, succeeds: bool) -> Result<Moved> {
        let query = Query { execs: true, ..OTHERS };
        let begun =
            self.decide(Channel::Command, query, |state, cx| exec::begin(state, step, &Notes::default(), cx))?;
        if let Some(obstacle) = begun.obstacle {
            return Err(obstacle.error(&begun.live, begun.position));
        }
        let named = self.runs.iter().position(|live| live.run.run_id == begun.live.run.run_id);
        let action = if succeeds { Action::Complete } else { Action::Fail };
        let request = Transition { step, action, evidence: Evidence::Executed, notes: Notes::default() };
        self.decide(Channel::Command, Query { named, ..query }, |state, cx| steps::transition(state, &request, cx))
    }

    /// A person rules on the approval that the run waits for.
    pub fn approve(&mut self, is_rejection: bool) -> Result<Moved> {
        let ruling = Ruling { is_rejection, ..Ruling::default() };
        self.in_terminal(|world| {
            world.decide(Channel::Command, COMMAND, |state, cx| approvals::rule(state, &ruling, cx))
        })
    }

    pub fn defer(&mut self, task: &str) -> Result<Moved> {
        self.decide(Channel::Command, COMMAND, |state, cx| task_commands::defer(state, task, "no access", cx))
    }

    pub fn record_checks(&mut self) -> Result<()> {
        self.decide(Channel::Command, OWN, turn_runs::record_checks).map(drop)
    }

    pub fn pause(&mut self) -> Result<()> {
        self.decide(Channel::Command, COMMAND, |state, cx| pauses::pause(state, None, cx)).map(drop)
    }

    /// Returns the resumed run's place in `runs`.
    pub fn resume(&mut self) -> Result<usize> {
        let resumed = self.decide(Channel::Command, COMMAND, |state, cx| pauses::resume(state, None, cx))?;
        Ok(self.runs.iter().position(|live| live.run.run_id == resumed.live.run.run_id).unwrap())
    }

    pub fn cancel(&mut self) -> Result<()> {
        self.decide(Channel::Command, COMMAND, |state, cx| pauses::cancel(state, None, cx)).map(drop)
    }

    pub fn overview(&mut self) -> Overview {
        self.decide(Channel::Command, Query { execs: true, ..COMMAND }, overview::overview).unwrap().unwrap()
    }

    pub fn stop(&mut self) -> Decision {
        self.end_turn(&Turn::default())
    }

    pub fn stop_to_wait(&mut self) -> Decision {
        self.end_turn(&Turn { waits_for: Some("a background subagent"), ..Turn::default() })
    }

    pub fn stop_to_plan(&mut self) -> Decision {
        self.end_turn(&Turn { is_planning: true, ..Turn::default() })
    }

    pub fn stop_to_sleep(&mut self) -> Decision {
        self.end_turn(&Turn { will_wake: true, ..Turn::default() })
    }

    fn end_turn(&mut self, turn: &Turn) -> Decision {
        self.decide(Channel::Hook, OWN, |state, cx| stop::main_agent(state, turn, cx)).unwrap()
    }

    pub fn subagent_stop(&mut self, agent: &str) -> Decision {
        self.decide(Channel::Hook, OWN, |state, cx| stop::subagent(state, agent, cx)).unwrap()
    }

    pub fn load_skill(&mut self, worker: &Worker) {
        let skill = Some(self.skill_facts());
        let invocation = Invocation { name: SKILL.to_owned(), aliases: vec![SKILL.to_owned()], skill };
        self.decide(Channel::QuickHook, OWN, |state, cx| skills::load(state, &invocation, worker.clone(), cx)).unwrap();
    }

    /// The Edit tool has changed the list.
    pub fn list_edited(&mut self) {
        let list = self.tree.join(LIST);
        self.decide(Channel::QuickHook, OWN, |state, cx| tasks::note_edit(state, &list, cx)).unwrap();
    }

    /// All the tools of one response have run, and any dialog has been answered.
    pub fn batch_ended(&mut self) -> Briefing {
        self.decide(Channel::Hook, OWN, |state, cx| {
            waiting::end(state, cx.now(), cx);
            Ok(())
        })
        .unwrap();
        let mut briefing = self
            .decide(Channel::Hook, OWN, |state, cx| {
                turns::note_tools(state, cx)?;
                ticks::after_tools(state, cx)
            })
            .unwrap();
        briefing.for_person.extend(self.decide(Channel::Hook, OWN, budget::enforce).unwrap());
        briefing
    }

    pub fn open_dialog(&mut self) {
        self.decide(Channel::QuickHook, OWN, |state, cx| {
            waiting::begin_at_dialog(state, None, cx);
            Ok(())
        })
        .unwrap();
    }

    pub fn begin_session(&mut self, id: &'static str) -> Briefing {
        self.session = Some(id);
        self.decide(Channel::QuickHook, OTHERS, |state, cx| session::started(state, false, cx)).unwrap()
    }

    pub fn prompt(&mut self) -> Briefing {
        self.decide(Channel::QuickHook, OTHERS, |state, cx| session::prompted(state, session::Prompter::Person, cx))
            .unwrap()
    }

    pub fn interrupt(&mut self) {
        self.decide(Channel::QuickHook, OWN, |state, cx| Ok(session::interrupted(state, cx))).unwrap();
    }

    pub fn end_session(&mut self) {
        self.decide(Channel::QuickHook, OWN, |state, cx| session::ended(state, None, None, cx)).unwrap();
    }

    /// Gives inputs as a person at a terminal.
    pub fn in_terminal<T>(&mut self, inputs: impl FnOnce(&mut Self) -> T) -> T {
        let session = self.session.take();
        let result = inputs(self);
        self.session = session;
        result
    }
}
