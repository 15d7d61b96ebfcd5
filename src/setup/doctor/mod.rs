//! Examines an installation. Each part is looked at on its own, so that one fault never hides another.

mod hook;
mod skills;

use std::path::Path;

use crate::app::{StateFileOwner, Tracker};
use crate::error::{Error, Result};
use crate::model::text::count;
use crate::store::{SCHEMA_VERSION, Store};
use crate::workspace::{Project, settings};
pub use hook::hook;
pub use skills::skills;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    Ok,
    /// It works, though perhaps not as its owner thinks.
    Warning,
    Broken,
}

pub struct Finding {
    pub level: Level,
    /// May have several lines.
    pub message: String,
    /// Present unless all is well.
    pub fix: Option<String>,
}

impl Finding {
    fn ok(message: impl Into<String>) -> Self {
        Self { level: Level::Ok, message: message.into(), fix: None }
    }

    fn warning(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { level: Level::Warning, message: message.into(), fix: Some(fix.into()) }
    }

    fn broken(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { level: Level::Broken, ..Self::warning(message, fix) }
    }

    fn of_error(error: Error, fallback: &str) -> Self {
        // Some errors send people to `doctor`, which would be no help here.
        let hint = error.hint.filter(|hint| !hint.contains("pipeline doctor"));
        Self::broken([vec![error.message], error.details].concat().join("\n"), hint.unwrap_or(fallback.to_owned()))
    }
}

/// `found` is what a shell would run for `pipeline`.
pub fn binary(found: Option<&Path>, running: &Path) -> Vec<Finding> {
    let real = |path: &Path| std::fs::canonicalize(path).ok();
    vec![match found {
        None => Finding::broken(
            "`pipeline` is not on PATH, so the hook does nothing",
            format!("add {} to the PATH that Claude Code starts with", running.parent().unwrap_or(running).display()),
        ),
        Some(found) if real(found) != real(running) => Finding::warning(
            format!("the hook runs {}, and this is {}", found.display(), running.display()),
            "keep one of them, or see with `pipeline --version` that they agree",
        ),
        Some(found) => Finding::ok(format!("version {} at {}", env!("CARGO_PKG_VERSION"), found.display())),
    }]
}

pub fn settings(project: &Project) -> Vec<Finding> {
    vec![match (settings::load(project), project.settings_paths().find(|path| path.exists())) {
        (Err(error), _) => Finding::of_error(error, "correct the file; until then the hook lets every stop through"),
        (Ok(_), None) => Finding::ok("none, so the defaults apply"),
        (Ok(settings), Some(path)) => Finding::ok(format!(
            "{} is valid, with {}",
            project.relative(&path).display(),
            count(settings.pipelines.len(), "pipeline")
        )),
    }]
}

pub fn run_file(tracker: &Tracker) -> Vec<Finding> {
    const ELSEWHERE: &str = "set `stateFile` in .claude/pipeline/config.yaml to another path, then run `pipeline init`";
    let (path, owner) = match tracker.state_file_owner() {
        Ok(found) => found,
        Err(_) => return vec![Finding::warning("its owner is unknown", "mend the settings or the history first")],
    };
    let path = tracker.project.relative(&path).display();
    vec![match owner {
        StateFileOwner::Nobody => Finding::ok(format!("{path} will be written by the next run")),
        StateFileOwner::Us(_) => Finding::ok(format!("{path} is pipeline's")),
        StateFileOwner::Project(_) => {
            Finding::ok(format!("{path} is written by hand; it is read, and left alone until `pipeline start`"))
        }
        StateFileOwner::AnotherTool => {
            Finding::warning(format!("{path} is another tool's, so runs are recorded but not shown there"), ELSEWHERE)
        }
        StateFileOwner::Unknown(error) => {
            Finding { level: Level::Warning, ..Finding::of_error(error, "mend or delete it") }
        }
    }]
}

pub fn history(path: &Path) -> Vec<Finding> {
    examine_history(path).unwrap_or_else(|error| {
        vec![Finding::of_error(error, "check the free space and permissions there, or put a backup in its place")]
    })
}

fn examine_history(path: &Path) -> Result<Vec<Finding>> {
    let Some(store) = Store::open(path)? else {
        return Ok(vec![Finding::ok(format!("nothing recorded yet; it will be {}", path.display()))]);
    };
    let audit = store.audit()?;
    let mut findings = Vec::new();
    if !audit.damage.is_empty() {
        findings.push(Finding::broken(
            format!("{} is damaged\n{}", path.display(), audit.damage.join("\n")),
            "move it away, then put a backup in its place, or salvage it as docs/troubleshooting.md shows",
        ));
    }
    if audit.disagreements > 0 {
        findings.push(Finding::broken(
            format!("{} with the event log\n{}", count(audit.disagreements, "disagreement"), audit.examples.join("\n")),
            "something other than pipeline changed the file: go by the events in `pipeline show RUN`, or restore a backup",
        ));
    }
    if findings.is_empty() {
        let runs = count(audit.runs, "run");
        findings.push(Finding::ok(format!(
            "{} is sound and agrees with its event log: {runs}, format {SCHEMA_VERSION}",
            path.display()
        )));
        // Begun and dropped, which changes nothing and shows a hung writer or a read-only file.
        findings.extend(store.write().err().map(|error| Finding::of_error(error, "check its permissions")));
    }
    Ok(findings)
}
