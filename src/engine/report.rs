//! What the person reads about a run when a Stop is allowed.

use super::{Context, evidence};
use crate::error::Error;
use crate::model::live::LiveRun;
use crate::model::run::{RunKind, RunStatus};
use crate::model::text::one_line;

pub const READY: &str = "✓ Pipeline complete: All steps passed validation\n✓ Ready for delivery";

pub const TURN_UNCHECKED: &str =
    "The project's checks have not passed on this turn's changes. `pipeline check` runs them.";

pub fn paused(live: &LiveRun) -> String {
    format!("⏸ Run {} is {}\n{}", live.run.headline(), live.run.condition(), live.way_out())
}

pub fn expired(live: &LiveRun) -> String {
    format!(
        "Run {} expired, as nothing happened in it for too long (expireAfterHours). Its work is not finished or checked. \
         A person can carry it on with `pipeline resume --run {}`.",
        live.run.headline(),
        live.run.run_id.short()
    )
}

/// The evidence, and where it was gathered if that is not here.
pub fn evidence(live: &LiveRun, cx: &Context) -> String {
    let elsewhere = (live.place.tree != cx.tree()).then(|| format!("; in the work tree {}", live.place.tree.display()));
    evidence::summary(live) + &elsewhere.unwrap_or_default()
}

pub fn succeeded(live: &LiveRun, cx: &Context) -> String {
    format!("Run {} succeeded. {}", live.run.headline(), capitalised(&evidence(live, cx)))
}

pub fn turn_without_snapshot(error: &Error) -> String {
    format!("The project's checks did not run, as no snapshot can be taken: {error}")
}

/// How a turn's run has ended, or why it has not.
pub fn turn(live: &LiveRun, cx: &Context) -> String {
    match live.run.status {
        RunStatus::Succeeded if evidence::is_deliverable(live) => format!("✓ {}", capitalised(&evidence(live, cx))),
        RunStatus::Succeeded => capitalised(&evidence(live, cx)),
        RunStatus::Paused => paused(live),
        _ => format!("✗ The project's checks have not passed. Run {} {}", live.run.headline(), live.run.condition()),
    }
}

/// For a success that is nobody's to check again.
pub fn outdated(live: &LiveRun) -> String {
    format!("Run {} succeeded, but files have changed since its checks passed.", live.run.headline())
}

pub fn unfinished(live: &LiveRun) -> String {
    let run = &live.run;
    let mut lines = match run.kind {
        RunKind::Steps => {
            let labels: Vec<_> = run.steps.iter().map(|step| capitalised(&one_line(&step.name, 60)) + ":").collect();
            let width = labels.iter().map(|label| label.chars().count()).max().unwrap_or(0).max(14);
            let steps = labels.iter().zip(&run.steps).map(|(label, step)| format!("  {label:width$} {}", step.status));
            ["Pipeline status:".to_owned()].into_iter().chain(steps).collect()
        }
        _ if live.is_paused() => Vec::new(),
        _ if live.is_idle_skill() => {
            vec![format!("Run {} has changed no file yet, and is checked when it does.", run.headline())]
        }
        _ => vec![format!("Pipeline status: run {} is {}", run.headline(), run.condition())],
    };
    match run.status {
        RunStatus::Paused => lines.push(paused(live)),
        RunStatus::Failed if run.kind == RunKind::Steps => {
            lines.push(format!("✗ Run {} {}", run.run_id.short(), run.condition()));
        }
        RunStatus::Running if super::success::is_done(live) => {
            lines.push("Its checks have not passed on the files as they are now.".to_owned());
        }
        _ => {}
    }
    lines.join("\n")
}

pub fn capitalised(name: &str) -> String {
    let mut letters = name.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
