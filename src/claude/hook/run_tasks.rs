//! `/run-tasks FILE`. The hook starts the run, so that the gate does not depend on the model.

use std::path::PathBuf;

use super::{Call, Reply};
use crate::app::Tracker;
use crate::claude::skills;
use crate::engine::start::Start;
use crate::error::Result;
use crate::model::text::shorten;

const SKILL: &str = "run-tasks";
const DEFAULT_LIST: &str = "tasks.md";

pub fn is_ours(name: &str, tracker: &Tracker, call: &Call) -> Result<bool> {
    is_our_skill(SKILL, "`pipeline ", name, tracker, call)
}

/// A project may have a skill of its own by the same name, which has nothing to do with us. Ours has `mark` in it.
pub fn is_our_skill(ours: &str, mark: &str, name: &str, tracker: &Tracker, call: &Call) -> Result<bool> {
    if name.trim().trim_start_matches('/') != ours || call.payload.agent_id.is_some() {
        return Ok(false);
    }
    let skill = skills::find(ours, &tracker.project, call.client)?;
    let text = skill.and_then(|skill| std::fs::read_to_string(skill.facts().file).ok());
    Ok(text.is_none_or(|text| text.contains(mark)))
}

/// The file that the arguments name: all of them, or else the first word, which further wishes may follow.
fn list_path(tracker: &Tracker, call: &Call) -> PathBuf {
    let arguments = call.payload.skill_arguments().trim();
    let quoted = ['"', '\''].into_iter().find_map(|quote| Some(arguments.strip_prefix(quote)?.split_once(quote)?.0));
    let first = quoted.or(arguments.split_whitespace().next()).unwrap_or(DEFAULT_LIST);
    let names = [arguments, first].map(|name| name.trim_start_matches('@').trim_matches(['"', '\'']));
    let directories = [call.payload.directory(), &tracker.project.root];
    let mut paths = names.iter().flat_map(|name| directories.map(|directory| directory.join(name)));
    paths.find(|path| path.is_file()).unwrap_or_else(|| directories[0].join(names[1]))
}

/// `event` is the one that is being answered. The inner error is why no run could start.
pub fn start(tracker: &mut Tracker, event: &'static str, call: &Call) -> Result<Reply, String> {
    let started = tracker.start_tasks(&list_path(tracker, call), &Start::default());
    let started = started.map_err(|error| format!("/{SKILL} started no run: {error}"))?;
    let failures = started.failures.iter().map(|failure| {
        let output = failure.verdict.explain();
        format!("Checks failed for {}:\n{}", failure.subject(&started.live.run), shorten(&output, 5000))
    });
    let lines: Vec<_> = [started.headline()].into_iter().chain(failures).chain(started.remarks.clone()).collect();
    Ok(Reply::context(event, &lines.join("\n")).telling(&started.headline()))
}
