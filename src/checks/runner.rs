//! Running a list of checks, and deciding whether they open the gate.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::environment::Environment;
use super::kinds::{coverage, dependency, schema, type_check};
use super::shell::{Finding, Shell};
use super::{Changes, files, output};
use crate::error::Result;
use crate::model::check::{Check, CheckType, Gate, Rule, Script, Validation};
use crate::model::id::Fingerprint;
use crate::model::secrets::mask_name;
use crate::model::settings::ValidationSettings;
use crate::model::text::{one_line, printable, shorten};
use crate::model::time::{Millis, Timestamp};
use crate::model::verdict::{CheckResult, Outcome, Phase, Verdict};

/// In characters.
const LONGEST_NAME: usize = 100;
const LONGEST_TEXT: usize = 500;
const LONGEST_OUTPUT: usize = 2000;

pub struct Runner<'a> {
    pub root: &'a Path,
    pub settings: ValidationSettings,
    /// All of this process's variables. Checks get them without the client's credentials.
    pub environment: &'a [(OsString, OsString)],
    /// The hook's own. A check that it cuts off, or keeps from starting, has timed out.
    pub deadline: Option<Instant>,
    pub changes: &'a Changes,
    pub fingerprint: Option<Fingerprint>,
    pub work_began: Option<Timestamp>,
    pub clock: fn() -> Timestamp,
    /// Told each check's name as it starts.
    pub on_start: &'a dyn Fn(&str),
}

impl Runner<'_> {
    /// Runs a skill's prerequisites, which must all pass.
    pub fn pre(&self, validation: &Validation) -> Verdict {
        let mut results = Vec::new();
        self.run_all(&validation.pre, Phase::Pre, Some(&validation.directory), &mut results);
        Verdict { passed: none_blocks(&results), results }
    }

    /// Runs every check of a gate, also after one has failed, so that the agent hears of all the work at once.
    pub fn post(&self, gate: &Gate) -> Verdict {
        let mut results = Vec::new();
        self.run_all(&gate.checks, Phase::Post, None, &mut results);
        if gate.require_tests && gate.all_checks().all(|check| check.check_type() != CheckType::TestsPass) {
            results.extend(self.untested_sources());
        }
        let mut passed = none_blocks(&results);
        if let Some(skill) = &gate.skill {
            let first = results.len();
            self.run_all(&skill.post, Phase::Post, Some(&skill.directory), &mut results);
            let one_passed = results[first..].iter().any(|result| result.outcome == Outcome::Passed);
            passed &= none_blocks(&results[first..]) || (one_passed && !skill.require_all);
        }
        Verdict { passed, results }
    }

    fn run_all(&self, checks: &[Check], phase: Phase, skill_directory: Option<&Path>, results: &mut Vec<CheckResult>) {
        for check in checks {
            let name = distinct(one_line(&mask_name(&check.title()), LONGEST_NAME), results);
            (self.on_start)(&name);
            let (started_at, start) = ((self.clock)(), Instant::now());
            let finding = self.run_in_time(check, skill_directory);
            let duration_ms = Millis(start.elapsed().as_millis() as i64);
            results.push(CheckResult { phase, started_at, duration_ms, ..self.result(name, check, finding) });
        }
    }

    fn run_in_time(&self, check: &Check, skill_directory: Option<&Path>) -> Finding {
        let own = Instant::now() + Duration::from_secs_f64(check.timeout);
        let deadline = self.deadline.map_or(own, |deadline| deadline.min(own));
        let shell = Shell { root: self.root, environment: Environment(self.environment), skill_directory, deadline };
        let mut finding =
            self.run(check, &shell).unwrap_or_else(|error| Finding::new(Outcome::Error, error.to_string()));
        if finding.outcome == Outcome::Timeout {
            finding.reason = Some(if deadline == own {
                format!("it timed out after {} s: make it faster, or raise its `timeout`", check.timeout)
            } else {
                "it timed out, as the checks together took longer than a hook may".to_owned()
            });
        }
        finding
    }

    fn run(&self, check: &Check, shell: &Shell) -> Result<Finding> {
        let files = self.files_of(check)?;
        // A deleted file has no name here to match, and may be just what breaks the build.
        if files.is_empty() && (check.takes_files() || (!check.files.is_empty() && !self.changes.deletions)) {
            return Ok(Finding::new(Outcome::Skipped, "no file that it applies to has changed"));
        }
        if Instant::now() >= shell.deadline {
            return Ok(Finding::timeout());
        }
        Ok(match &check.rule {
            Rule::FileExists { path } => match files::matching(self.root, path)?.next() {
                Some(_) => Finding::passed(""),
                None => Finding::new(Outcome::Failed, format!("{path} does not exist")),
            },
            Rule::DependencyInstalled { package, manager } => dependency::check(package, *manager, shell)?,
            Rule::TestsPass { command } | Rule::CustomCommand { command } => shell.run(command, &files),
            Rule::LintPass { command, fix } => {
                lint(command, fix.as_ref().filter(|_| self.settings.auto_fix_lint), &files, shell)
            }
            Rule::TypeCheck { command } => match type_check::check(command, &files, shell)? {
                finding if finding.outcome == Outcome::Failed && !self.settings.block_on_type_errors => {
                    Finding { outcome: Outcome::Warning, ..finding }
                }
                finding => finding,
            },
            Rule::CoverageThreshold { percent, report, command } => {
                let work = coverage::Work { files: &files, deleted: &[], began: self.work_began };
                coverage::check(*percent, report, command.as_ref(), &work, shell)?
            }
            Rule::SchemaValid { schema, path } => schema::check(schema, path.as_deref(), &files, shell)?,
        })
    }

    /// The changed files that a check applies to, from the root.
    fn files_of(&self, check: &Check) -> Result<Vec<PathBuf>> {
        let mut paths: Vec<_> = self.changes.files.iter().map(|file| files::relative(file, self.root)).collect();
        if matches!(check.rule, Rule::SchemaValid { path: None, .. }) && check.files.is_empty() {
            paths.retain(|path| files::has_extension(path, "json"));
        }
        files::narrow(paths, &check.files)
    }

    /// The failure that `requireTestsForCodeGen` gives a skill with no tests, if it changed source files.
    fn untested_sources(&self) -> Option<CheckResult> {
        let sources = self.changes.files.iter().filter(|file| files::is_source(file));
        let listed: Vec<_> = sources.map(|file| files::relative(file, self.root).display().to_string()).collect();
        let reason =
            "source files changed, but the skill declares no tests_pass check, which requireTestsForCodeGen asks for";
        let finding = Finding { output: listed.join("\n"), ..Finding::new(Outcome::Failed, reason) };
        let check = Check::new(Rule::TestsPass { command: Script(String::new()) });
        (!listed.is_empty()).then(|| self.result("requireTestsForCodeGen".to_owned(), &check, finding))
    }

    fn result(&self, name: String, check: &Check, finding: Finding) -> CheckResult {
        let Finding { outcome, exit_code, reason, mut output } = finding;
        let message = match (outcome, &check.message, reason) {
            (Outcome::Failed | Outcome::Warning, Some(authors), Some(ours)) => {
                // An exit status has its own field; any other reason would be lost.
                if exit_code.is_none_or(|code| code == 0) {
                    output = format!("{output}\n{ours}");
                }
                Some(authors.clone())
            }
            (Outcome::Timeout | Outcome::Error, Some(authors), Some(ours)) => {
                Some(format!("{} ({ours})", shorten(&self.mask(authors), LONGEST_TEXT / 2)))
            }
            (_, _, ours) => ours,
        };
        let text = |text: &str| shorten(&self.mask(text), LONGEST_TEXT).into_owned();
        let room = if outcome == Outcome::Passed { LONGEST_TEXT } else { LONGEST_OUTPUT };
        CheckResult {
            name,
            check_type: check.check_type(),
            phase: Phase::Post,
            outcome,
            started_at: (self.clock)(),
            duration_ms: Millis(0),
            exit_code,
            command: check.command().map(|command| text(&command.0)).filter(|command| !command.is_empty()),
            message: message.as_deref().map(text),
            output: Some(output::end_of(&self.mask(&output), room)).filter(|output| !output.is_empty()),
            fingerprint: self.fingerprint,
        }
    }

    fn mask(&self, text: &str) -> String {
        Environment(self.environment).mask(&printable(text))
    }
}

fn none_blocks(results: &[CheckResult]) -> bool {
    !results.iter().any(|result| result.outcome.blocks())
}

/// History tells checks apart by name, so a second one with the same name gets a number.
fn distinct(name: String, earlier: &[CheckResult]) -> String {
    let is_namesake = |result: &&CheckResult| {
        result.name.strip_prefix(&name).is_some_and(|rest| rest.is_empty() || rest.starts_with(" #"))
    };
    match earlier.iter().filter(is_namesake).count() {
        0 => name,
        namesakes => format!("{name} #{}", namesakes + 1),
    }
}

fn lint(command: &Script, fix: Option<&Script>, files: &[PathBuf], shell: &Shell) -> Finding {
    let first = shell.run(command, files);
    let Some(fix) = fix.filter(|_| first.outcome == Outcome::Failed) else { return first };
    // Fixers exit 1 when something is left over, so only the second look decides.
    let fixing = shell.run(fix, files);
    if matches!(fixing.outcome, Outcome::Timeout | Outcome::Error) {
        let reason = fixing.reason.as_deref().unwrap_or("it timed out");
        return Finding {
            output: format!("{}\n{}\n(`fix` did not help: {reason})", first.output, fixing.output),
            ..first
        };
    }
    let second = shell.run(command, files);
    Finding { output: format!("{}\n(after `fix`)", second.output), ..second }
}
