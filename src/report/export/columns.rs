//! The columns of each table. A row is the cells of its run, then its own. The views of the same names agree.

use crate::report::runs;
use crate::report::table::Cell;
use crate::store::query::RunRow;
use crate::store::transfer::{AttemptRow, CheckRow, EventRow};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Table {
    Runs,
    Steps,
    Checks,
    Events,
}

impl Table {
    #[rustfmt::skip]
    pub fn columns(self) -> &'static [&'static str] {
        match self {
            Self::Runs => &runs::COLUMNS,
            Self::Steps => &[
                "run_id", "kind", "pipeline", "project_type", "user", "project", "branch", "commit",
                "step", "attempt", "status", "evidence", "started_at", "ended_at", "duration_ms",
                "error_count", "error_code", "error_message", "metadata", "reason",
            ],
            Self::Checks => &[
                "run_id", "pipeline", "user", "project", "branch", "commit",
                "step", "attempt", "check", "check_type", "phase", "outcome", "started_at", "duration_ms",
                "exit_code", "command", "message", "output", "fingerprint",
            ],
            Self::Events => &[
                "run_id", "pipeline",
                "seq", "at", "event", "source", "session_id", "step", "attempt", "detail",
            ],
        }
    }
}

pub fn run_of_attempt<'a>(run: &RunRow<'a>) -> [Cell<'a>; 8] {
    [
        run.run_id.into(),
        Cell::Word(run.kind.as_str()),
        run.pipeline.into(),
        run.project_type.into(),
        run.user.into(),
        run.project.into(),
        run.branch.into(),
        run.commit.into(),
    ]
}

pub fn attempt<'a>(attempt: &'a AttemptRow) -> [Cell<'a>; 12] {
    let error = attempt.errors.last();
    [
        attempt.step.into(),
        attempt.number.into(),
        Cell::Word(attempt.status.as_str()),
        attempt.evidence.map(|evidence| Cell::Word(evidence.as_str())).into(),
        attempt.started_at.into(),
        attempt.ended_at.into(),
        attempt.duration_ms.into(),
        attempt.errors.len().into(),
        error.and_then(|error| error.code.as_ref()).into(),
        error.map(|error| &error.message).into(),
        attempt.metadata.map(Cell::Json).into(),
        attempt.reason.into(),
    ]
}

pub fn run_of_check<'a>(run: &RunRow<'a>) -> [Cell<'a>; 6] {
    [run.run_id.into(), run.pipeline.into(), run.user.into(), run.project.into(), run.branch.into(), run.commit.into()]
}

pub fn check<'a>(check: &CheckRow<'a>, fingerprint: Option<&'a str>) -> [Cell<'a>; 13] {
    [
        check.step.into(),
        check.attempt.into(),
        check.name.into(),
        Cell::Word(check.check_type.as_str()),
        Cell::Word(check.phase.as_str()),
        Cell::Word(check.outcome.as_str()),
        check.started_at.into(),
        check.duration_ms.into(),
        check.exit_code.into(),
        check.command.into(),
        check.message.into(),
        check.output.into(),
        fingerprint.into(),
    ]
}

pub fn run_of_event<'a>(run: &RunRow<'a>) -> [Cell<'a>; 2] {
    [run.run_id.into(), run.pipeline.into()]
}

pub fn event<'a>(event: &EventRow<'a>) -> [Cell<'a>; 8] {
    [
        event.seq.into(),
        event.at.into(),
        Cell::Word(event.kind.as_str()),
        Cell::Word(event.source.as_str()),
        event.session_id.into(),
        event.step.into(),
        event.attempt.into(),
        event.detail.into(),
    ]
}
