//! What the person reads when a Stop is allowed.

use crate::model::control::Tracked;
use crate::model::run::{Evidence, RunKind, RunStatus};
use crate::model::text::one_line;

pub const COMPLETE: &str = "✓ Pipeline complete: All steps passed validation\n✓ Ready for delivery";

pub fn paused(tracked: &Tracked) -> String {
    format!("⏸ Run {} is {}\n{}", tracked.run.headline(), tracked.run.condition(), tracked.way_out())
}

/// A success that is only part of the session's work.
pub fn succeeded(tracked: &Tracked) -> String {
    let run = &tracked.run;
    let checked = run
        .steps
        .iter()
        .filter_map(|step| step.attempts.last())
        .any(|attempt| attempt.evidence == Some(Evidence::Checked));
    format!("✓ Run {} succeeded{}", run.headline(), if checked { ", and its checks passed" } else { "" })
}

pub fn unfinished(tracked: &Tracked) -> String {
    let run = &tracked.run;
    let mut lines = match run.kind {
        RunKind::Steps => {
            let labels: Vec<_> = run.steps.iter().map(|step| capitalised(&one_line(&step.name, 60)) + ":").collect();
            let width = labels.iter().map(|label| label.chars().count()).max().unwrap_or(0).max(14);
            let steps = labels.iter().zip(&run.steps).map(|(label, step)| format!("  {label:width$} {}", step.status));
            ["Pipeline status:".to_owned()].into_iter().chain(steps).collect()
        }
        _ if tracked.is_paused() => Vec::new(),
        _ if tracked.is_idle_skill() => {
            vec![format!("Run {} has changed no file yet, and is checked when it does.", run.headline())]
        }
        _ => vec![format!("Pipeline status: run {} is {}", run.headline(), run.condition())],
    };
    match run.status {
        RunStatus::Paused => lines.push(paused(tracked)),
        RunStatus::Failed if run.kind == RunKind::Steps => {
            lines.push(format!("✗ Run {} {}", run.run_id.short(), run.condition()))
        }
        _ => {}
    }
    lines.join("\n")
}

fn capitalised(name: &str) -> String {
    let mut letters = name.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
