//! Skills, by either route: the Skill tool, or a typed `/name`.

use std::path::Path;

use super::{Call, Reply};
use crate::app::{Query, Tracker};
use crate::claude::skills::{self, Skill};
use crate::engine::skills::{self as rules, Invocation, Refusal};
use crate::error::Result;
use crate::model::live::Worker;
use crate::model::text::{one_line, shorten};
use crate::ralph::{self, SpecIs};

/// A skill by the name that was used for it.
struct Named<'a> {
    name: &'a str,
    invocation: Invocation,
    is_forked: bool,
}

fn look_up<'a>(tracker: &Tracker, name: &'a str, call: &Call) -> Result<Named<'a>> {
    let name = name.trim().trim_start_matches('/');
    let skill = skills::find(name, &tracker.project, call.client)?;
    let invocation = Invocation {
        name: skill.as_ref().map_or(name, |skill| &skill.name).to_owned(),
        aliases: skill.iter().flat_map(|skill| skill.aliases.clone()).chain([name.to_owned()]).collect(),
        skill: skill.as_ref().map(Skill::facts),
    };
    Ok(Named { name, invocation, is_forked: skill.is_some_and(|skill| skill.forked) })
}

/// Runs the skill's prerequisites, and returns why it may not start, if it may not.
fn refusal(tracker: &mut Tracker, skill: &Named) -> Result<Option<String>> {
    let query = Query { others: true, ..Query::default() };
    let Some(refusal) = tracker.decide(&query, |state, cx| rules::request(state, &skill.invocation, cx))? else {
        return Ok(None);
    };
    let explanation = match &refusal {
        Refusal::Prerequisites(verdict) => {
            format!("a prerequisite is not met.\n\n{}", shorten(&verdict.explain(), 8000))
        }
        Refusal::Unreadable(error) => format!("its `validation` block cannot be read.\n{error}"),
        Refusal::OutOfOrder(error) => shorten(&error.to_string(), 8000).into_owned(),
    };
    // The refusal stands even if it cannot be recorded.
    let unrecorded = tracker.decide(&query, |state, cx| rules::deny(state, &skill.invocation, &refusal, cx)).err();
    let note = unrecorded.map(|error| format!("\n\n(This was not recorded: {})", error.message)).unwrap_or_default();
    Ok(Some(format!("The skill {} cannot start: {explanation}{note}", one_line(skill.name, 100))))
}

/// A pass prints no decision, since "allow" would skip the person's permission prompt.
pub fn requested(tracker: &mut Tracker, name: &str, call: &Call) -> Result<Reply> {
    let skill = look_up(tracker, name, call)?;
    if let Some(reason) = refusal(tracker, &skill)? {
        return Ok(Reply::deny(&format!("{reason}\n\nPut that right and load it again, or tell the person.")));
    }
    // A forked skill can have finished by PostToolUse, so its step starts now.
    if skill.is_forked {
        start(tracker, &skill, Worker::Fork, call)?;
    }
    Ok(Reply::default())
}

pub fn loaded(tracker: &mut Tracker, name: &str, call: &Call) -> Result<Reply> {
    let skill = look_up(tracker, name, call)?;
    let fork = call.payload.tool_response.agent_id.as_ref();
    let directory = skill.invocation.skill.as_ref().and_then(|skill| skill.file.parent());
    match fork.zip(directory).filter(|_| skill.is_forked) {
        Some((agent, directory)) => assign_fork(tracker, directory, agent)?,
        None => {
            let worker = fork.or(call.payload.agent_id.as_ref()).cloned().map_or(Worker::Main, Worker::Subagent);
            start(tracker, &skill, worker, call)?;
        }
    }
    Ok(Reply::default())
}

pub fn typed(tracker: &mut Tracker, name: &str, call: &Call) -> Result<Reply> {
    let skill = look_up(tracker, name, call)?;
    if let Some(reason) = refusal(tracker, &skill)? {
        return Ok(Reply::block(&reason));
    }
    start(tracker, &skill, if skill.is_forked { Worker::Fork } else { Worker::Main }, call)?;
    Ok(Reply::default())
}

pub fn assign_fork(tracker: &mut Tracker, directory: &Path, agent: &str) -> Result<()> {
    tracker.decide(&Query::default(), |state, cx| {
        rules::assign_fork(state, directory, agent, cx);
        Ok(())
    })
}

fn start(tracker: &mut Tracker, skill: &Named, worker: Worker, call: &Call) -> Result<()> {
    if let Some(spec_is) = ralph::loop_command(skill.name).filter(|_| call.payload.session().is_some())
        && ralph::is_enabled(&tracker.project)?
    {
        let spec = match spec_is {
            SpecIs::Current => ralph::Loop::read(&tracker.project, call.payload.directory())?,
            SpecIs::ToBeChosen => None,
        };
        tracker
            .decide(&Query { others: true, ..Query::default() }, |state, cx| ralph::invoke(state, spec.as_ref(), cx))?;
    }
    let is_found_later = worker == Worker::Main && may_be_found_later(tracker, skill, call);
    tracker.decide(&Query::default(), |state, cx| {
        if is_found_later {
            rules::remember_unfound(state, skill.name, cx)?;
        }
        rules::load(state, &skill.invocation, worker.clone(), cx)
    })
}

/// Only the transcript says where a skill from `--plugin-dir` is, and only after the hooks of its loading have run.
/// Most such skills have no checks, so a project that was never set up gets no history on their account.
fn may_be_found_later(tracker: &Tracker, skill: &Named, call: &Call) -> bool {
    skill.invocation.skill.is_none()
        && skill.name.contains(':')
        && call.client.transcript.is_some()
        && tracker.project.has_settings()
}
