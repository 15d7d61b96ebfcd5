//! Examines an installation. Each part is looked at on its own, so that one fault never hides another.

mod checks;
mod hook;
mod skills;
mod usage;

use std::fmt::Display;
use std::path::Path;

use crate::app::{StateFileOwner, Tracker};
use crate::error::{Error, Result};
use crate::model::check::Check;
use crate::model::secrets::mask;
use crate::model::text::{count, one_line};
use crate::os;
use crate::store::{SCHEMA_VERSION, Store};
use crate::workspace::{Project, settings};
pub use checks::checks;
pub use hook::hook;
pub use skills::skills;
pub use usage::usage;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    Ok,
    /// It works, though perhaps not as its owner thinks.
    Warning,
    Broken,
}

pub struct Diagnosis {
    pub level: Level,
    /// May have several lines.
    pub message: String,
    /// Present unless all is well.
    pub fix: Option<String>,
}

impl Diagnosis {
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
pub fn binary(found: Option<&Path>, running: &Path) -> Vec<Diagnosis> {
    let real = |path: &Path| os::real_path(path).ok();
    vec![match found {
        None => Diagnosis::broken(
            "`pipeline` is not on PATH, so the hook does nothing",
            format!("add {} to the PATH that Claude Code starts with", running.parent().unwrap_or(running).display()),
        ),
        Some(found) if real(found) != real(running) => Diagnosis::warning(
            format!("the hook runs {}, and this is {}", found.display(), running.display()),
            "keep one of them, or see with `pipeline --version` that they agree",
        ),
        Some(found) => Diagnosis::ok(format!("version {} at {}", env!("CARGO_PKG_VERSION"), found.display())),
    }]
}

pub fn settings(project: &Project) -> Vec<Diagnosis> {
    let settings = match settings::load(project) {
        Ok(settings) => settings,
        Err(error) => {
            return vec![Diagnosis::of_error(error, "correct the file; until then the hook lets every stop through")];
        }
    };
    let Some(path) = project.settings_paths().find(|path| path.exists()) else {
        return vec![Diagnosis::ok("none, so the defaults apply")];
    };
    let path = project.relative(&path).display();
    let mut diagnoses =
        vec![Diagnosis::ok(format!("{path} is valid, with {}", count(settings.pipelines.len(), "pipeline")))];
    diagnoses.extend(ignored_negations(settings.all_checks(), &path));
    diagnoses
}

/// The shell does not stop at a command that starts with `!`, so only the last command of a check can be one.
fn ignored_negations<'a>(checks: impl Iterator<Item = &'a Check>, file: impl Display) -> Vec<Diagnosis> {
    let warn = |check: &Check| {
        let line = one_line(&mask(check.command()?.ignored_negation()?), 80);
        let message =
            format!("in {file}, `{line}` cannot fail its check, as it starts with `!` and is not the last line");
        Some(Diagnosis::warning(message, "end that line with `|| exit 1`, or make it a check of its own"))
    };
    checks.filter_map(warn).collect()
}

pub fn run_file(tracker: &Tracker) -> Vec<Diagnosis> {
    const ELSEWHERE: &str = "set `stateFile` in .claude/pipeline/config.yaml to another path, then run `pipeline init`";
    let (path, owner) = match tracker.state_file_owner() {
        Ok(found) => found,
        Err(_) => return vec![Diagnosis::warning("its owner is unknown", "mend the settings or the history first")],
    };
    let path = tracker.project.relative(&path).display();
    vec![match owner {
        StateFileOwner::Nobody => Diagnosis::ok(format!("{path} will be written by the next run")),
        StateFileOwner::Us(_) => Diagnosis::ok(format!("{path} is pipeline's")),
        StateFileOwner::Project(_) => {
            Diagnosis::ok(format!("{path} is written by hand; it is read, and left alone until `pipeline start`"))
        }
        StateFileOwner::AnotherTool => {
            Diagnosis::warning(format!("{path} is another tool's, so runs are recorded but not shown there"), ELSEWHERE)
        }
        StateFileOwner::Unknown(error) => {
            Diagnosis { level: Level::Warning, ..Diagnosis::of_error(error, "mend or delete it") }
        }
    }]
}

pub fn history(path: &Path) -> Vec<Diagnosis> {
    examine_history(path).unwrap_or_else(|error| {
        vec![Diagnosis::of_error(error, "check the free space and permissions there, or put a backup in its place")]
    })
}

fn examine_history(path: &Path) -> Result<Vec<Diagnosis>> {
    let Some(store) = Store::open(path)? else {
        return Ok(vec![Diagnosis::ok(format!("nothing recorded yet; it will be {}", path.display()))]);
    };
    let audit = store.audit()?;
    let mut diagnoses = Vec::new();
    if !audit.damage.is_empty() {
        diagnoses.push(Diagnosis::broken(
            format!("{} is damaged\n{}", path.display(), audit.damage.join("\n")),
            "move it away, then put a backup in its place, or salvage it as docs/database.md shows",
        ));
    }
    if audit.disagreements > 0 {
        diagnoses.push(Diagnosis::broken(
            format!("{} with the event log\n{}", count(audit.disagreements, "disagreement"), audit.examples.join("\n")),
            "something other than pipeline changed the file: go by the events in `pipeline show RUN`, or restore a backup",
        ));
    }
    if diagnoses.is_empty() {
        let runs = count(audit.runs, "run");
        diagnoses.push(Diagnosis::ok(format!(
            "{} is sound and agrees with its event log: {runs}, format {SCHEMA_VERSION}",
            path.display()
        )));
        // Begun and dropped, which changes nothing and shows a hung writer or a read-only file.
        diagnoses.extend(store.write().err().map(|error| Diagnosis::of_error(error, "check its permissions")));
    }
    Ok(diagnoses)
}
