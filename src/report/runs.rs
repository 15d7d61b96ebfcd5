//! The columns of `history` and `export runs`.

use std::io::Write;

use super::table::{Cell, TableWriter};
use crate::error::Result;
use crate::model::run::Evidence;
use crate::model::wrap::brief;
use crate::store::Store;
use crate::store::query::{Filter, RunRow, TreeRow};
use crate::store::transfer::ColumnType::{self, Flag, Integer, Json, Real, Text, Time};

pub const COLUMNS: [(&str, ColumnType); 27] = [
    ("run_id", Text),
    ("kind", Text),
    ("pipeline", Text),
    ("label", Text),
    ("project_type", Text),
    ("status", Text),
    ("reason", Text),
    ("started_at", Time),
    ("ended_at", Time),
    ("duration_ms", Integer),
    ("paused_ms", Integer),
    ("session_id", Text),
    ("user", Text),
    ("project", Text),
    ("branch", Text),
    ("commit", Text),
    ("waiting_ms", Integer),
    ("metadata", Json),
    ("model", Text),
    ("input_tokens", Integer),
    ("output_tokens", Integer),
    ("cache_write_tokens", Integer),
    ("cache_read_tokens", Integer),
    ("cost_usd", Real),
    ("snapshot", Text),
    ("head_commit", Text),
    ("dirty", Flag),
];

pub fn column_names() -> [&'static str; COLUMNS.len()] {
    COLUMNS.map(|(name, _)| name)
}

/// For people.
pub const HEADINGS: [&str; 14] = [
    "RUN", "STARTED", "PIPELINE", "STATUS", "EVIDENCE", "DURATION", "COST", "BRANCH", "COMMIT", "ENDED ON", "USER",
    "PROJECT", "LABEL", "REASON",
];

/// The headings that a narrow screen can do without, the least needed first.
/// Whoever asks about a commit must see which code each status is about, and a paused run must say why.
pub fn optional_headings(about_commit: bool, has_pause: bool) -> &'static [&'static str] {
    if about_commit {
        &["REASON", "BRANCH", "PROJECT", "USER", "COST", "COMMIT", "LABEL", "EVIDENCE"]
    } else if has_pause {
        &["ENDED ON", "COMMIT", "BRANCH", "PROJECT", "USER", "COST", "DURATION", "LABEL", "EVIDENCE", "REASON"]
    } else {
        &["REASON", "ENDED ON", "COMMIT", "BRANCH", "PROJECT", "USER", "COST", "LABEL", "EVIDENCE"]
    }
}

fn short(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}

/// Like `4be1f09`, or `4be1f09+edits` if the files differed from that commit.
fn ended_on(tree: TreeRow) -> Option<String> {
    let edits = if tree.dirty? { "+edits" } else { "" };
    Some(tree.head_commit.map_or("uncommitted".to_owned(), |commit| format!("{}{edits}", short(commit))))
}

/// Whether the run is known to have ended on exactly the files of a commit that the filter names.
pub fn ended_on_commit(run: &RunRow, filter: &Filter) -> bool {
    let last = run.ended_on.or(run.last_tree.snapshot);
    // This holds also of a commit that git does not have here.
    let stayed = run.last_tree.dirty == Some(false) && run.last_tree.head_commit == run.commit;
    (stayed && last == run.last_tree.snapshot) || filter.contents.iter().any(|content| Some(content.as_str()) == last)
}

/// Which columns tell the listed runs apart.
#[derive(Debug, Clone, Copy, Default)]
pub struct Varying {
    user: bool,
    project: bool,
}

impl Varying {
    pub fn among(store: &Store, filter: &Filter, limit: Option<usize>) -> Result<Self> {
        let mut varying = Self::default();
        let mut first = None;
        store.newest_runs(filter, limit, |run| {
            let (user, project) =
                first.get_or_insert_with(|| (run.user.map(str::to_owned), run.project.map(str::to_owned)));
            varying.user |= user.as_deref() != run.user;
            varying.project |= project.as_deref() != run.project;
            Ok(())
        })?;
        Ok(varying)
    }
}

/// Like `checked`, or `2 checked, 1 claimed` if the steps differ.
fn evidence(counts: &[(Evidence, u32)]) -> Option<String> {
    match counts {
        [] => None,
        [(only, _)] => Some(only.to_string()),
        _ => Some(counts.iter().map(|(kind, steps)| format!("{steps} {kind}")).collect::<Vec<_>>().join(", ")),
    }
}

/// A row of `history` for people, with a cell for each heading.
pub fn write_shown(rows: &mut TableWriter<impl Write>, store: &Store, run: &RunRow, varying: Varying) -> Result<()> {
    let evidence = evidence(&store.evidence_counts(run.key)?);
    let [label, reason] = [run.label, run.reason].map(|text| text.map(|text| brief(text, 60)));
    let ended_on = ended_on(run.last_tree);
    let shown: [Cell; HEADINGS.len()] = [
        run.run_id.into(),
        run.started_at.into(),
        run.pipeline.into(),
        Cell::Word(run.status.as_str()),
        evidence.as_ref().into(),
        run.duration().into(),
        Cell::cost(run.usage.cost_usd),
        run.branch.into(),
        run.commit.map(short).into(),
        ended_on.as_deref().map_or(Cell::Null, Cell::Mark),
        run.user.filter(|_| varying.user).into(),
        run.project.filter(|_| varying.project).into(),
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
        run.waiting_ms.into(),
        run.metadata.map_or(Cell::Null, Cell::Json),
        run.usage.model.into(),
        run.usage.input_tokens.into(),
        run.usage.output_tokens.into(),
        run.usage.cache_write_tokens.into(),
        run.usage.cache_read_tokens.into(),
        Cell::cost(run.usage.cost_usd),
        run.last_tree.snapshot.into(),
        run.last_tree.head_commit.into(),
        run.last_tree.dirty.map(i64::from).into(),
    ]
}
