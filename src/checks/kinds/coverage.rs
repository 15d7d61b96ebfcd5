//! `coverage_threshold`: line coverage in a report that is about the present work.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::coverage_report::{self, Lines};
use crate::checks::shell::{Finding, Shell};
use crate::error::Result;
use crate::model::check::Script;
use crate::model::check::{has_extension, is_source};
use crate::model::time::Timestamp;
use crate::model::verdict::Outcome;
use crate::os::FileStamp;
use crate::workspace::text;

/// Counting an lcov report can take six times its size in memory.
const LIMIT: u64 = 64 << 20;

/// What the report must be newer than.
pub struct Work<'a> {
    pub files: &'a [PathBuf],
    /// The files that the work has deleted or renamed.
    pub deleted: &'a [PathBuf],
    pub began: Option<Timestamp>,
}

pub fn check(threshold: f64, report: &str, command: Option<&Script>, work: &Work, shell: &Shell) -> Result<Finding> {
    let path = shell.root.join(report);
    let stamp = || fs::metadata(&path).ok().map(|metadata| FileStamp::of(&metadata));
    let before = stamp();
    let run = command.map_or_else(|| Finding::passed(""), |command| shell.run(command, work.files));
    if !run.has_passed() {
        return Ok(run);
    }
    let refuse = |outcome, reason: String| Finding { outcome, reason: Some(reason), output: run.output.clone(), ..run };
    let Some(text) = text::read(&path, LIMIT)? else {
        return Ok(refuse(
            Outcome::Failed,
            format!("there is no coverage report at {report}: run the tests with coverage"),
        ));
    };
    let staleness = match command {
        Some(_) => (stamp() == before).then(|| "the command did not write it: check `report`".to_owned()),
        None => newer_work(&path, work, shell.root)?
            .map(|newer| format!("it is older than {newer}: run the tests with coverage again")),
    };
    if let Some(staleness) = staleness {
        return Ok(refuse(Outcome::Failed, format!("the coverage report {report} is stale, as {staleness}")));
    }
    let Lines { covered, total } = match coverage_report::read(&text) {
        Ok(lines) => lines,
        Err(error) => return Ok(refuse(Outcome::Error, error.at(report).to_string())),
    };
    // Rounded down, so that a miss never shows as the threshold itself.
    let percent = (u128::from(covered) * 10_000 / u128::from(total)) as f64 / 100.0;
    let summary = format!("line coverage is {percent}% ({covered} of {total} lines)");
    Ok(if covered as f64 * 100.0 / total as f64 >= threshold {
        Finding { output: summary, ..run }
    } else {
        refuse(Outcome::Failed, format!("{summary}, below the threshold of {threshold}%"))
    })
}

/// The part of the work that the report cannot know of, if there is one.
fn newer_work(report: &Path, work: &Work, root: &Path) -> Result<Option<String>> {
    let written = fs_err::metadata(report)?.modified()?;
    let began = work.began.map(|began| SystemTime::UNIX_EPOCH + Duration::from_millis(began.0.max(0).cast_unsigned()));
    if began.is_some_and(|began| written < began) {
        return Ok(Some("the start of this work".to_owned()));
    }
    // HTML reports bring scripts of their own, which may be written last.
    let is_reports = |file: &Path| {
        file.iter().any(|part| part == "htmlcov" || part == "lcov-report")
            || (file.starts_with("coverage") && has_extension(file, "js"))
    };
    let is_newer = |file: &Path| {
        fs::metadata(root.join(file)).and_then(|metadata| metadata.modified()).is_ok_and(|time| time > written)
    };
    let is_code = |file: &&PathBuf| is_source(file) && !is_reports(file);
    if let Some(file) = work.files.iter().filter(is_code).find(|file| is_newer(file)) {
        return Ok(Some(file.display().to_string()));
    }
    // A deletion leaves its time only on the nearest directory that is still there.
    let went_later =
        |file: &&PathBuf| file.ancestors().find(|directory| root.join(directory).is_dir()).is_some_and(is_newer);
    let deleted = work.deleted.iter().filter(is_code).find(went_later);
    Ok(deleted.map(|file| format!("the deletion of {}", file.display())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_is_stale_if_code_was_deleted_after_it_was_written() {
        let root = tempfile::tempdir().unwrap();
        let report = fs::File::create(root.path().join("lcov.info")).unwrap();
        let newer_than_report = |deleted: &str| {
            let work = Work { files: &[], deleted: &[deleted.into()], began: None };
            newer_work(&root.path().join("lcov.info"), &work, root.path()).unwrap()
        };
        report.set_modified(SystemTime::now() + Duration::from_secs(60)).unwrap();
        assert_eq!(newer_than_report("tests/test_app.py"), None);
        report.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
        assert_eq!(newer_than_report("tests/test_app.py").unwrap(), "the deletion of tests/test_app.py");
        assert_eq!(newer_than_report("notes.md"), None);
    }
}
