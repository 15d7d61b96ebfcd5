//! What a run or a step changed, as a patch.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{Query, Tracker, history};
use crate::engine::changes::{self, PatchPlan};
use crate::engine::task_names;
use crate::error::{Error, Result};
use crate::model::live::{LiveRun, Location};
use crate::model::run::Run;
use crate::model::snapshot::ObjectId;
use crate::model::spans::Span;
use crate::model::text::{count, listed, one_line};
use crate::store::Detail;
use crate::workspace::snapshot::{Exclusions, Patch, PatchForm, SnapshotStore};
use crate::workspace::{Project, settings};

pub struct Diff {
    /// Such as `"8. Add the form" of run 7f3a9c21`.
    pub subject: String,
    pub patch: Patch,
    /// What the patch lacks.
    pub gaps: Vec<String>,
    /// What else its reader should know.
    pub remarks: Vec<String>,
    /// Where its paths start.
    pub top: PathBuf,
}

const GONE: &str = "its snapshots are gone: only the latest are kept, and `db prune` removes them with their runs";

impl Tracker {
    pub fn diff(&mut self, run: &str, step: Option<&str>, form: PatchForm) -> Result<Diff> {
        let live = self.recorded(run, Detail::Attempts)?;
        let position = step.map(|step| task_names::find_recorded(&live.run, step)).transpose()?;
        let step = position.map(|position| format!("\"{}\" of ", one_line(&live.run.steps[position].name, 100)));
        let subject = format!("{}run {}", step.unwrap_or_default(), live.run.run_id.short());
        let refusal = |why: String| Error::new(format!("there is no patch for {subject}")).detail(why);
        if live.run.imported {
            return Err(refusal("it was imported, and snapshots stay on the machine that took them".to_owned())
                .hint("run `pipeline diff` where the run was recorded"));
        }
        let present = if changes::reaches_present(&live, position) { self.present_of(&live)? } else { None };
        let PatchPlan { spans, mut gaps, remarks } = changes::plan(&live, position, present);
        if spans.is_empty() && !gaps.is_empty() {
            return Err(refusal(gaps.join("\n")).hint("`pipeline show` has what was recorded of it"));
        }

        let (project, exclusions) = self.view_of(&live);
        let patch = match self.existing_snapshots() {
            Some(store) => store.patch(&project, &exclusions, &spans, form)?,
            None => Patch { spans_gone: spans.len(), ..Patch::default() },
        };
        let gone = patch.spans_gone;
        if gone > 0 && gone == spans.len() {
            return Err(refusal(GONE.to_owned()).hint("if the work was committed, `git log -p` has it"));
        }
        gaps.extend((gone > 0).then(|| format!("some of {GONE}")));
        if !patch.lost.is_empty() {
            let names = listed(patch.lost.iter().map(|path| path.display().to_string()), 10);
            gaps.push(format!(
                "the content of {} is gone, or was too large to keep: {names}",
                count(patch.lost.len(), "file")
            ));
        }
        Ok(Diff { subject, patch, gaps, remarks, top: project.tree })
    }

    /// The run that `--step` means when none is named. A later turn or `exec` must not hide a list's tasks.
    pub fn run_with_step(&mut self, step: &str) -> Option<String> {
        let latest = self.recorded(super::LATEST, Detail::Steps).ok()?;
        let has_it = |run: &Run| task_names::find_recorded(run, step).is_ok();
        Some(latest.run).filter(has_it).or_else(|| self.recent_run(has_it)).map(|run| run.run_id.to_string())
    }

    pub(super) fn count_changed_files(&self, live: &LiveRun) -> Option<usize> {
        let span = Span { from: live.run.began_on.clone()?, to: live.run.ended_on.clone()? };
        if span.from == span.to {
            return Some(0);
        }
        let (project, exclusions) = self.view_of(live);
        let store = self.existing_snapshots().filter(|_| !live.run.imported)?;
        Some(store.changes_in(&project, &exclusions, &span)?.len())
    }

    fn present_of(&mut self, live: &LiveRun) -> Result<Option<ObjectId>> {
        let id = live.run.run_id.to_string();
        Ok(self.look(&Query { named: Some(&id), ..Query::default() }, changes::present_of_named)?.0)
    }

    fn existing_snapshots(&self) -> Option<SnapshotStore> {
        let directory = history::snapshot_directory(&self.history);
        directory.exists().then(|| SnapshotStore::open(&directory).ok())?
    }

    /// Where to ask git about a run, and the files that are no part of its work. A later snapshot can leave out more
    /// than an earlier one, and that must not look like a deletion.
    fn view_of(&self, live: &LiveRun) -> (Project, Exclusions) {
        let place = if live.location == Location::Gone { self.place() } else { live.place.clone() };
        let project = self.project_at(&place);
        let trees = live.run.steps.iter().flat_map(|step| &step.attempts).flat_map(|attempt| &attempt.tree);
        // Every attempt repeats them, and each is looked up on disk.
        let left_out: BTreeSet<_> =
            trees.flat_map(|tree| &tree.scope.left_out).chain(&live.state.checks.left_out).collect();
        // Broken settings may be the very change that somebody wants to see.
        let settings = settings::load(&project).unwrap_or_default();
        let exclusions = self.exclusions(&place, &settings, left_out);
        (project, exclusions)
    }
}
