use std::ops::Add;
use std::process::ExitCode;

use serde_json::json;

use super::RunChoice;
use crate::app::Tracker;
use crate::cli::environment::now;
use crate::cli::query::output::print_table;
use crate::cli::{print, remark};
use crate::engine::overview::Overview;
use crate::error::{ErrorKind, Result};
use crate::model::live::{LiveRun, Mode, PauseCause};
use crate::model::run::{Run, RunKind, RunStatus};
use crate::model::text::one_line;
use crate::model::time::Timestamp;
use crate::report::table::{Cell, TerminalTable, local_time};

/// Show the current run
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  pipeline status\n  pipeline status --format json\n  pipeline status --check && git push"
)]
pub struct Status {
    /// Exit 0 if the run succeeded and that still holds for the files, 3 if it is running, 4 if it is paused, else 1
    #[arg(long)]
    check: bool,
    /// For people, or one JSON object (null if there is no run)
    #[arg(long, value_enum, default_value = "table", ignore_case = true)]
    format: Format,
    #[command(flatten)]
    run: RunChoice,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
}

impl Status {
    pub fn run(&self, tracker: &mut Tracker) -> Result<ExitCode> {
        let overview = tracker.overview(self.run.id().as_deref())?;
        if overview.is_none() {
            remark("There is no run here yet. Begin one with `pipeline start`.");
        }
        let shown = match (self.format, &overview) {
            (Format::Json, overview) => print(overview.as_ref().map(as_json).unwrap_or_default()),
            (Format::Table, Some(overview)) => show(overview, now()),
            (Format::Table, None) => Ok(()),
        };
        // A reader that has gone away must not turn the exit status into a success.
        shown.or_else(|error| if error.kind == ErrorKind::ClosedPipe { Ok(()) } else { Err(error) })?;
        let is_outdated = overview.as_ref().is_some_and(|overview| overview.outdated.is_some());
        Ok(ExitCode::from(match overview.map(|overview| overview.live.run.status) {
            _ if !self.check => 0,
            _ if is_outdated => 1,
            Some(RunStatus::Succeeded) => 0,
            Some(RunStatus::Running) => 3,
            Some(RunStatus::Paused) => 4,
            _ => 1,
        }))
    }
}

fn as_json(overview: &Overview) -> serde_json::Value {
    let run = &overview.live.run;
    let (completed, total) = run.progress();
    let steps: Vec<_> = run.steps.iter().map(|step| json!({"step": step.name, "status": step.status.shown(run.has_ended()), "optional": step.optional, "attempts": step.attempts_made()})).collect();
    json!({
        "run_id": run.run_id, "kind": run.kind, "pipeline": run.pipeline, "label": run.label, "project_type": run.project_type,
        "status": run.status, "reason": run.reason, "started_at": run.started_at, "ended_at": run.ended_at, "owner": overview.live.owner,
        "completed": completed, "total": total, "current_step": run.current_step().map(|position| &run.steps[position].name),
        "blocks": overview.live.state.counts.blocks, "steps": steps,
        "evidence": overview.evidence, "outdated": overview.outdated,
        "limit_resets_at": overview.live.state.limit_resets_at,
        "seconds_to_reset": overview.live.state.limit_resets_at.map(|time| ((time - now()).0.max(0) + 999) / 1000),
    })
}

fn show(overview: &Overview, now: Timestamp) -> Result<()> {
    let Overview { live, limits, session_blocks, next_action, unrecorded, evidence, outdated, also_open } = overview;
    let LiveRun { run, state, .. } = live;
    let field = |name: &str, value: &str| print(format_args!("{name:<9}{value}"));
    if state.mode == Mode::HandWritten {
        field("Run", &format!("written by hand in the current-run file ({})", run.tally()))?;
    } else {
        field("Run", &run.headline())?;
    }
    field("Status", &run.condition())?;
    if let Some(time) = state.limit_resets_at.filter(|_| live.is_open(now)) {
        field("Waiting", &format!("for a usage limit, which resets at {}", local_time(time)))?;
    }
    if let Some(evidence) = evidence {
        field("Evidence", evidence)?;
    }
    if let Some(outdated) = outdated {
        field("Outdated", outdated)?;
    }
    if let Some(label) = run.label.as_deref().filter(|_| run.kind != RunKind::Tasks) {
        field("Label", &one_line(label, 200))?;
    }
    if state.mode != Mode::HandWritten {
        field("Started", &format!("{}, {} of work", local_time(run.started_at), run.elapsed(now)))?;
        field(
            "Owner",
            &live.owner.as_ref().map_or("none".to_owned(), |owner| format!("session {}", one_line(owner, 80))),
        )?;
    }
    if state.mode.is_looping() && live.is_open(now) && state.pause != Some(PauseCause::Halted) {
        let left = |limit: u32, used: u32| format!("{} of {limit}", limit.saturating_sub(used));
        let attempts = left(limits.max_attempts, run.current_step().map_or(0, |position| live.failures(position)));
        let (continuations, stalls) = (
            left(limits.iterations(state.tasks_at_start), state.counts.blocks.max(*session_blocks)),
            left(limits.max_stalls, state.counts.stalls),
        );
        field(
            "Left",
            &format!("{continuations} continuations, {stalls} without progress, {attempts} attempts at this step"),
        )?;
    }
    if let Some(unrecorded) = unrecorded {
        field("List", unrecorded)?;
    }
    if run.kind == RunKind::Tasks {
        run.current_step().map_or(Ok(()), |position| field("Task", &one_line(&run.steps[position].name, 200)))?;
    } else {
        print("")?;
        print_table(&steps(run))?;
    }
    if let Some(next_action) = next_action.as_ref().filter(|_| run.kind != RunKind::Tasks || live.is_paused()) {
        print(format_args!("\n{next_action}"))?;
    }
    also_open
        .iter()
        .rev()
        .take(10)
        .try_for_each(|other| print(format_args!("Also open: {}, {}", other.headline(), other.condition())))
}

fn steps(run: &Run) -> TerminalTable {
    let mut table = TerminalTable::new(&["step", "status", "attempts", "duration", "evidence", "error"])
        .optional(&["evidence", "attempts", "error", "duration"]);
    for step in &run.steps {
        let (last, name) =
            (step.attempts.last(), format!("{}{}", step.name, if step.optional { " (optional)" } else { "" }));
        table.row(&[
            Cell::Text(&name),
            Cell::Word(step.status.shown(run.has_ended())),
            last.map_or(Cell::Null, |_| Cell::Integer(step.attempts_made().into())),
            step.attempts
                .iter()
                .filter_map(|attempt| attempt.duration_ms)
                .reduce(Add::add)
                .map_or(Cell::Null, Cell::Duration),
            last.and_then(|attempt| attempt.evidence).map_or(Cell::Null, |evidence| Cell::Word(evidence.as_str())),
            last.and_then(|attempt| attempt.errors.last()).map_or(Cell::Null, |error| Cell::Text(&error.message)),
        ]);
    }
    table
}
