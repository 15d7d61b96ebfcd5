//! The columns of `history` and `export runs`.

use super::table::Cell;
use crate::store::query::RunRow;

pub const COLUMNS: [&str; 16] = [
    "run_id",
    "kind",
    "pipeline",
    "label",
    "project_type",
    "status",
    "reason",
    "started_at",
    "ended_at",
    "duration_ms",
    "paused_ms",
    "session_id",
    "user",
    "project",
    "branch",
    "commit",
];

pub fn cells<'a>(run: &RunRow<'a>) -> [Cell<'a>; COLUMNS.len()] {
    [
        run.run_id.into(),
        Cell::Word(run.kind.as_str()),
        run.pipeline.into(),
        run.label.into(),
        run.project_type.into(),
        Cell::Word(run.status.as_str()),
        run.reason.into(),
        run.started_at.into(),
        run.ended_at.into(),
        run.duration().into(),
        run.paused_ms.into(),
        run.session_id.into(),
        run.user.into(),
        run.project.into(),
        run.branch.into(),
        run.commit.into(),
    ]
}
