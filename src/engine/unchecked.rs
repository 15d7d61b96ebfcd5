//! Which files a check has yet to pass on, and remembering those on which it fails.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::jobs::CheckJob;
use super::{Context, Result, snapshots};
use crate::error::Error;
use crate::model::id::Fingerprint;
use crate::model::live::LiveRun;
use crate::model::snapshot::{Baseline, FailedFile, FileChange, ObjectId};
use crate::model::verdict::Outcome;

/// Two projects in one repository may declare the same check, and mean different things by it.
fn key(live: &LiveRun, job: &CheckJob) -> Fingerprint {
    Fingerprint::of(format!("{} {}", job.hash, live.place.root.display()).as_bytes())
}

fn failed_files(live: &LiveRun, job: &CheckJob, cx: &Context) -> Result<Vec<FailedFile>> {
    match live.failed_files.get(&key(live, job)) {
        Some(changed) => Ok(changed.clone()),
        None => Ok(cx.facts.failed_files(key(live, job))?.to_vec()),
    }
}

/// Whether a failure still counts against a file that has this content now.
fn still_stands(failure: &FailedFile, content: Option<&ObjectId>) -> bool {
    let is_what_failed = content == failure.content.as_ref();
    let may_still_fail = content.is_some() && !failure.fixed;
    content != failure.original.as_ref() && (is_what_failed || may_still_fail)
}

/// The files that have changed since the check last passed in this run, and those on which it has failed in any run.
pub fn files(
    live: &mut LiveRun,
    job: &CheckJob,
    present: &ObjectId,
    cx: &Context,
) -> Result<Result<Vec<FileChange>, Error>> {
    if !job.check.needs_changes() {
        return Ok(Ok(Vec::new()));
    }
    let scope = snapshots::scope(live, cx);
    let last_pass = live.state.checks.by_check.get(&job.hash).and_then(|check| check.passed_on.clone());
    let baseline = last_pass.map_or_else(|| snapshots::run_baseline(live), Baseline::Snapshot);
    let changed = snapshots::changes(scope.clone(), baseline, present, cx)?;
    let failures = failed_files(live, job, cx)?;
    let all = if failures.is_empty() { Ok(&[][..]) } else { snapshots::changes(scope, Baseline::Empty, present, cx)? };
    Ok(changed.and_then(|changed| job.check.narrow(merge(changed, &failures, all?), &live.place.root)))
}

/// `changed`, and the files whose failure still stands. `all` lists every file there is.
fn merge(changed: &[FileChange], failures: &[FailedFile], all: &[FileChange]) -> Vec<FileChange> {
    let by_path: HashMap<_, _> = all.iter().map(|file| (file.path.to_string_lossy(), file)).collect();
    let standing = failures.iter().filter_map(|failure| {
        let deleted = || FileChange { path: failure.path.clone().into(), before: None, after: None, is_file: false };
        let file = by_path.get(&*failure.path).map_or_else(deleted, |&file| file.clone());
        still_stands(failure, file.after.as_ref()).then_some(file)
    });
    let files: BTreeMap<_, _> = standing.chain(changed.iter().cloned()).map(|file| (file.path.clone(), file)).collect();
    files.into_values().collect()
}

/// Notes what a result on the snapshot `present` says about the job's files.
pub fn record(live: &mut LiveRun, job: &CheckJob, outcome: Outcome, present: &ObjectId, cx: &Context) -> Result<()> {
    if !job.is_about_files() || job.check.once || !(outcome.blocks() || outcome == Outcome::Passed) {
        return Ok(());
    }
    let known = failed_files(live, job, cx)?;
    let updated = if outcome.blocks() {
        let of_run = snapshots::changes(snapshots::scope(live, cx), snapshots::run_baseline(live), present, cx)?;
        after_failure(&known, &job.unchecked, of_run.unwrap_or(&job.unchecked))
    } else {
        after_pass(&known, &job.unchecked)
    };
    if updated != known {
        live.failed_files.insert(key(live, job), updated);
    }
    Ok(())
}

/// Content that failed is remembered even once the file is fixed, as `git stash pop` or a checkout can bring it back.
fn after_pass(known: &[FailedFile], passed: &[FileChange]) -> Vec<FailedFile> {
    let passed: HashMap<_, _> = passed.iter().map(|file| (&*file.path, &file.after)).collect();
    let update = |failure: &FailedFile| match passed.get(Path::new(&failure.path)) {
        Some(&content) if *content == failure.content => None,
        Some(_) => Some(FailedFile { fixed: true, ..failure.clone() }),
        None => Some(failure.clone()),
    };
    known.iter().filter_map(update).collect()
}

/// `of_run` is all that the run has changed, and says what each file was before.
fn after_failure(known: &[FailedFile], failed: &[FileChange], of_run: &[FileChange]) -> Vec<FailedFile> {
    let before_run: HashMap<_, _> = of_run.iter().map(|file| (&*file.path, &file.before)).collect();
    let unfixed = known.iter().filter(|failure| !failure.fixed);
    let inherited: HashMap<_, _> = unfixed.map(|failure| (Path::new(&failure.path), &failure.original)).collect();
    let new = failed.iter().filter_map(|file| {
        let original = inherited.get(&*file.path).or_else(|| before_run.get(&*file.path))?;
        let path = file.path.to_string_lossy().into_owned();
        Some(FailedFile { path, content: file.after.clone(), original: (*original).clone(), fixed: false })
    });
    let all =
        known.iter().cloned().chain(new).map(|failure| ((failure.path.clone(), failure.content.clone()), failure));
    all.collect::<BTreeMap<_, _>>().into_values().collect()
}
