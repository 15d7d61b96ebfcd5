//! `needs`: a step goes ahead only while the steps before it have completed and still hold.

use super::claims::Failure;
use super::success::{self, Recheck};
use super::{Context, Result, State, evidence, gates, snapshots};
use crate::error::Error;
use crate::model::live::LiveRun;
use crate::model::order;
use crate::model::run::{Evidence, StepStatus};
use crate::model::settings::StepSettings;
use crate::model::snapshot::{Baseline, FileChange};
use crate::model::text::{listed, shell_word};

/// Why a step does not hold.
#[derive(Debug, Clone, PartialEq)]
pub enum Lapse {
    NotCompleted,
    /// It was claimed after its command had failed, or has a critical error.
    Contradicted,
    /// With the files that have changed since it ended, or the reason that nobody can tell.
    Outdated(String),
}

/// A needed step that does not hold.
#[derive(Debug, Clone, PartialEq)]
pub struct Unmet {
    pub position: usize,
    pub lapse: Lapse,
}

/// What keeps a step from going ahead.
#[derive(Debug, Clone, PartialEq)]
pub enum Obstacle {
    Unmet(Unmet),
    /// The checks of needed steps no longer pass, which has been recorded.
    Failed(Vec<Failure>),
    /// They cannot be run now, for this reason.
    Unchecked(String),
}

/// All that the step needs, directly or not, with each after its own needs.
fn needs(live: &LiveRun, position: usize) -> Vec<usize> {
    let direct = live.state.order.get(position).into_iter().flat_map(|step| step.needs.iter().copied());
    order::sorted(&live.state.order, direct).unwrap_or_default()
}

fn holds_for_good(live: &LiveRun, position: usize) -> bool {
    live.state.order.get(position).is_some_and(|step| step.once)
}

/// Such a step holds while its checks do, which only running them can show.
fn rests_on_checks(live: &LiveRun, position: usize) -> bool {
    let evidence = live.run.steps[position].attempts.last().and_then(|attempt| attempt.evidence);
    evidence == Some(Evidence::Checked) && gates::hash(live, position).is_some()
}

/// Why a step does not hold, as far as that can be told without running checks.
pub(super) fn lapse(live: &mut LiveRun, position: usize, cx: &Context) -> Result<Option<Lapse>> {
    let step = &live.run.steps[position];
    if step.status != StepStatus::Completed {
        return Ok(Some(Lapse::NotCompleted));
    }
    if step.has_critical_error() || evidence::is_claimed_after_failure(step) {
        return Ok(Some(Lapse::Contradicted));
    }
    if holds_for_good(live, position) || rests_on_checks(live, position) {
        return Ok(None);
    }
    Ok(changes_since_end(live, position, cx)?.map(Lapse::Outdated))
}

/// How the files differ from those on which the step's last attempt ended, if they do.
pub(super) fn changes_since_end(live: &mut LiveRun, position: usize, cx: &Context) -> Result<Option<String>> {
    snapshots::attach_to_ended_attempts(live, cx)?;
    let ended_on = live.run.steps[position].attempts.last().and_then(|attempt| attempt.tree.clone());
    let present = match snapshots::present(live, cx)? {
        Ok(present) => present,
        Err(error) => return Ok(Some(format!("no snapshot of the files can be taken ({})", error.message))),
    };
    let Some(ended_on) = ended_on else { return Ok(Some("no snapshot shows the files that it ended on".to_owned())) };
    let changes =
        snapshots::changes(snapshots::scope(live, cx), Baseline::Snapshot(ended_on.snapshot), &present.id, cx)?;
    let Ok(changes) = changes else { return Ok(Some("the files have changed since".to_owned())) };
    let is_work = |change: &&FileChange| !snapshots::is_stray_log(&change.path, present);
    let names = listed(changes.iter().filter(is_work).map(|change| change.path.display().to_string()), 5);
    Ok((!names.is_empty()).then(|| format!("files have changed since: {names}")))
}

/// The first of the step's needs that is known not to hold. It has none of its own that is unmet.
pub(super) fn first_unmet(live: &mut LiveRun, position: usize, cx: &Context) -> Result<Option<Unmet>> {
    for need in needs(live, position) {
        if let Some(lapse) = lapse(live, need, cx)? {
            return Ok(Some(Unmet { position: need, lapse }));
        }
    }
    Ok(None)
}

/// Like `first_unmet`, and runs the needed steps' checks that have not passed on the present files.
pub(super) fn obstacle(live: &mut LiveRun, position: usize, cx: &Context) -> Result<Option<Obstacle>> {
    if let Some(unmet) = first_unmet(live, position, cx)? {
        return Ok(Some(Obstacle::Unmet(unmet)));
    }
    let mut checked = needs(live, position);
    checked.retain(|&need| gates::hash(live, need).is_some() && !holds_for_good(live, need));
    // Nobody should be asked to approve what could never succeed, or what a `fix` would then change.
    let with_project =
        live.is_approval(position) && !holds_for_good(live, position) && live.state.project_hash.is_some();
    if checked.is_empty() && !with_project {
        return Ok(None);
    }
    let which = success::Which::NeedsOf { position, needs: &checked, with_project };
    Ok(match success::recheck(live, which, cx.here.may_run_checks, cx)? {
        // The checks may have changed files, as a formatter does.
        Recheck::Holds(_) => first_unmet(live, position, cx)?.map(Obstacle::Unmet),
        Recheck::Failed(failures) => Some(Obstacle::Failed(failures)),
        Recheck::Due => Some(Obstacle::Unchecked("files kept changing while their checks ran".to_owned())),
        Recheck::NeedsPerson(reason) => Some(Obstacle::Unchecked(reason)),
    })
}

/// Why work that `is_meant` picks among the steps with needs may not go ahead where no open run has its step.
/// Without this, forgetting to start the pipeline would be the way round its order.
pub(super) fn outside_its_run(
    state: &State,
    is_meant: impl Fn(&StepSettings) -> bool,
    cx: &Context,
) -> Result<Option<Error>> {
    let pipelines = cx.facts.settings(&cx.here.place)?.pipelines.iter();
    let mut steps = pipelines.flat_map(|(name, pipeline)| pipeline.steps.iter().map(move |step| (name, step)));
    let is_ordered = |step: &StepSettings| step.approval || !step.needs.is_empty();
    let Some((pipeline, step)) = steps.find(|(_, step)| is_ordered(step) && is_meant(step)) else { return Ok(None) };
    let error = Error::new(format!("\"{}\" is a step of the pipeline {pipeline}, and comes after others", step.name));
    let open = state.open_here(cx, |live| live.state.mode.is_pipeline() && live.run.pipeline == *pipeline);
    Ok(Some(error.hint(match open.last().map(|&index| (state.is_taken(index, cx), state[index].run.run_id.short())) {
        Some((true, run)) if cx.session().is_some() => {
            format!("run {run} is another session's; take it over with `pipeline resume --run {run}`")
        }
        Some((_, run)) => format!("in run {run} its name is {}", shell_word(&step.name)),
        None => format!("begin a run with `pipeline start {}`", shell_word(pipeline)),
    })))
}

impl Unmet {
    /// Such as `"test", which has not completed`.
    pub fn describe(&self, live: &LiveRun) -> String {
        let step = &live.run.steps[self.position];
        let is_approval = live.is_approval(self.position);
        let state = match (&self.lapse, step.status) {
            (Lapse::NotCompleted, StepStatus::Failed) if is_approval => "was rejected".to_owned(),
            (Lapse::NotCompleted, StepStatus::Failed) => "has failed".to_owned(),
            (Lapse::NotCompleted, StepStatus::Skipped) => "was skipped".to_owned(),
            (Lapse::NotCompleted, _) if is_approval => "nobody has approved".to_owned(),
            (Lapse::NotCompleted, _) => "has not completed".to_owned(),
            (Lapse::Contradicted, _) => "was called done after an error".to_owned(),
            (Lapse::Outdated(how), _) => format!("no longer holds, as {how}"),
        };
        format!("\"{}\", which {state}", step.name)
    }

    /// How to make it hold.
    pub fn remedy(&self, live: &LiveRun) -> String {
        let step = &live.run.steps[self.position];
        let word = shell_word(&step.name);
        let was_executed = step.attempts.iter().any(|attempt| attempt.evidence == Some(Evidence::Executed));
        if live.is_approval(self.position) {
            live.how_to_approve(self.position)
        } else if was_executed {
            format!("run it again with `pipeline exec {word} -- COMMAND`")
        } else if step.status == StepStatus::Completed {
            format!("do it again: `pipeline step start {word}`, and then `pipeline step complete {word}`")
        } else {
            format!("do that step first, and run `pipeline step complete {word}`")
        }
    }
}

impl Obstacle {
    /// Why the step at `position` did not go ahead.
    pub fn error(&self, live: &LiveRun, position: usize) -> Error {
        let step = &live.run.steps[position].name;
        match self {
            Self::Unmet(unmet) => {
                Error::new(format!("step \"{step}\" needs {}", unmet.describe(live))).hint(unmet.remedy(live))
            }
            Self::Failed(failures) => {
                let needed = listed(failures.iter().map(|failure| failure.subject(&live.run)), 5);
                let first = failures.first().map_or("", |failure| &live.run.steps[failure.positions[0]].name);
                let remedy = format!("fix the cause, then run `pipeline step complete {}`", shell_word(first));
                let error = Error::new(format!("step \"{step}\" needs {needed}, whose checks no longer pass"));
                let error = failures.iter().fold(error, |error, failure| error.detail(failure.verdict.explain()));
                error.hint(if live.holds_session() { live.way_out() } else { remedy })
            }
            Self::Unchecked(reason) => {
                let error = Error::new(format!("the steps that \"{step}\" needs are not known to hold: {reason}"));
                error.hint(if live.is_paused() {
                    live.way_out()
                } else {
                    "try again once the files are still".to_owned()
                })
            }
        }
    }
}
