//! The columns of `history` and `export runs`.

use std::io::Write;

use super::table::{Cell, Format, TableWriter};
use crate::error::Result;
use crate::model::text::one_line;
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

/// For people.
pub const HEADINGS: [&str; 10] =
    ["RUN", "STARTED", "PIPELINE", "STATUS", "DURATION", "BRANCH", "COMMIT", "USER", "LABEL", "REASON"];
/// The headings that a narrow screen can do without, the least needed first.
pub const OPTIONAL: [&str; 5] = ["USER", "REASON", "BRANCH", "COMMIT", "LABEL"];

/// A row of `history`: in a table a cell for each heading, and otherwise for each column.
pub fn write(rows: &mut TableWriter<impl Write>, format: Format, run: &RunRow) -> Result<()> {
    if format != Format::Table {
        return rows.row(&cells(run));
    }
    let [label, reason] = [run.label, run.reason].map(|text| text.map(|text| one_line(text, 60)));
    let shown: [Cell; HEADINGS.len()] = [
        run.run_id.into(),
        run.started_at.into(),
        run.pipeline.into(),
        Cell::Word(run.status.as_str()),
        run.duration().into(),
        run.branch.into(),
        run.commit.map(|commit| commit.get(..7).unwrap_or(commit)).into(),
        run.user.into(),
        label.as_ref().into(),
        reason.as_ref().into(),
    ];
    rows.row(&shown)
}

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
