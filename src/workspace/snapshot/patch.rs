//! The difference between two snapshots, as git prints it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::diff::diff_tree;
use super::{Exclusions, SnapshotStore, WorkTree};
use crate::error::{Error, Result};
use crate::model::snapshot::FileChange;
use crate::model::spans::Span;
use crate::workspace::git::Git;
use crate::workspace::{GitDirs, Project};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PatchForm {
    /// All that `git apply` needs, with the content of binary files.
    Whole,
    /// Binary files are only named.
    Readable,
    /// A line for each file, in this many columns.
    Stat(u16),
}

#[derive(Default)]
pub struct Patch {
    pub text: Vec<u8>,
    /// All that differ, from the top of the work tree.
    pub files: BTreeSet<PathBuf>,
    /// Those of them that `text` lacks, because their content before or after is not to be had.
    pub lost: BTreeSet<PathBuf>,
    /// How many spans have lost a snapshot. Nothing is known of their files.
    pub spans_gone: usize,
}

/// Variables with which a user's environment would change the patch, and their neutral values.
const NEUTRAL: [(&str, &str); 5] = [
    ("GIT_DIFF_OPTS", ""),
    ("GIT_LITERAL_PATHSPECS", "0"),
    ("GIT_GLOB_PATHSPECS", "0"),
    ("GIT_NOGLOB_PATHSPECS", "0"),
    ("GIT_ICASE_PATHSPECS", "0"),
];
const OPTIONS: &str = "-c core.quotePath=false -c diff.suppressBlankEmpty=false diff-tree -r --find-renames --no-color \
    --no-ext-diff --no-textconv --ignore-submodules=none --src-prefix=a/ --dst-prefix=b/";

impl SnapshotStore {
    /// The files that differ. `None` if either end of the span is gone.
    pub fn changes_in(&self, project: &Project, exclusions: &Exclusions, span: &Span) -> Option<Vec<FileChange>> {
        let mut changes = self.all_changes_in(project, span)?;
        changes.retain(|change| !exclusions.covers(&change.path));
        Some(changes)
    }

    fn all_changes_in(&self, project: &Project, span: &Span) -> Option<Vec<FileChange>> {
        diff_tree(self.git_borrowing(WorkTree::of(project), &self.no_index()), span.from.as_str(), &span.to).ok()
    }

    /// The work of these spans, which are in order.
    pub fn patch(&self, project: &Project, exclusions: &Exclusions, spans: &[Span], form: PatchForm) -> Result<Patch> {
        let changes: Vec<_> = spans.iter().map(|span| self.changes_in(project, exclusions, span)).collect();
        let mut patch =
            Patch { spans_gone: changes.iter().filter(|changes| changes.is_none()).count(), ..Patch::default() };
        for ((first, last), files) in chains(&changes) {
            let span = Span { from: spans[first].from.clone(), to: spans[last].to.clone() };
            self.add_part(&mut patch, project, &span, &files, form)?;
        }
        Ok(patch)
    }

    fn add_part(
        &self,
        patch: &mut Patch,
        project: &Project,
        span: &Span,
        files: &HashSet<&Path>,
        form: PatchForm,
    ) -> Result<()> {
        let all =
            self.all_changes_in(project, span).ok_or_else(|| Error::new("a snapshot was removed while it was read"))?;
        let (changes, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|change| files.contains(&*change.path));
        if changes.is_empty() {
            return Ok(());
        }
        let repositories = repositories_of(project, &changes);
        let git = || self.git_borrowing_from(WorkTree::of(project), &self.no_index(), &repositories);
        let mut unwanted = lost_files(git(), &changes)?;
        unwanted.extend(others.into_iter().map(|change| change.path));

        let form = match form {
            PatchForm::Whole => "--patch --binary".to_owned(),
            PatchForm::Readable => "--patch".to_owned(),
            PatchForm::Stat(width) => format!("--stat={width}"),
        };
        let text = (NEUTRAL.into_iter().fold(git(), |git, (name, value)| git.env(name, value)))
            .args(OPTIONS.split(' ').chain(form.split(' ')))
            .args([span.from.as_str(), span.to.as_str(), "--"])
            .args(unwanted.iter().map(|path| excluding(path)))
            .output()?;
        patch.text.extend(text);
        for FileChange { path, .. } in changes {
            // Git also leaves out a directory that has taken the place of an unwanted file.
            if path.ancestors().any(|part| unwanted.contains(part)) {
                patch.lost.insert(path.clone());
            }
            patch.files.insert(path);
        }
        Ok(())
    }
}

/// The files, by the first and last span of each unbroken series of changes to them. A file gets one part for such a
/// series, because `git apply -R` leaves a file behind that one part of a patch adds and another changes.
fn chains(changes: &[Option<Vec<FileChange>>]) -> BTreeMap<(usize, usize), HashSet<&Path>> {
    let mut by_file: HashMap<&Path, Vec<(usize, usize, &FileChange)>> = HashMap::new();
    for (index, changes) in changes.iter().enumerate() {
        for change in changes.iter().flatten() {
            let chains = by_file.entry(&change.path).or_default();
            let continued = chains.pop_if(|(_, _, latest)| latest.after == change.before);
            chains.push((continued.map_or(index, |(first, ..)| first), index, change));
        }
    }
    let mut by_spans: BTreeMap<_, HashSet<_>> = BTreeMap::new();
    for (first, last, change) in by_file.into_values().flatten() {
        by_spans.entry((first, last)).or_default().insert(&*change.path);
    }
    by_spans
}

fn excluding(path: &Path) -> OsString {
    OsString::from_iter([":(exclude,literal)".as_ref(), path.as_os_str()])
}

/// A committed file of a submodule, or of a nested repository, is borrowed from there.
fn repositories_of(project: &Project, changes: &[FileChange]) -> Vec<GitDirs> {
    let directories: BTreeSet<_> = changes.iter().flat_map(|change| change.path.ancestors().skip(1)).collect();
    directories.into_iter().filter_map(|directory| GitDirs::of(&project.tree.join(directory))).collect()
}

/// Those that were too large to keep, and those whose content `git gc` or our own clean-up has removed.
fn lost_files(git: Git, changes: &[FileChange]) -> Result<BTreeSet<PathBuf>> {
    let ids = |change: &FileChange| [change.before.clone(), change.after.clone()].into_iter().flatten();
    let asked: String = changes.iter().flat_map(ids).map(|id| format!("{id}\n")).collect();
    let answers = git.args(["cat-file", "--batch-check=%(objectname) %(objecttype)"]).output_given(asked.as_bytes())?;
    let answers = String::from_utf8_lossy(&answers);
    let present: HashSet<_> = answers.lines().filter_map(|line| line.strip_suffix(" blob")).collect();
    let is_lost = |change: &&FileChange| ids(change).any(|id| !present.contains(id.as_str()));
    Ok(changes.iter().filter(is_lost).map(|change| change.path.clone()).collect())
}
