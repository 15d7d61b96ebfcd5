//! Running a batch of checks.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::environment::Environment;
use super::kinds::{coverage, dependency, schema, type_check};
use super::shell::{Finding, Shell};
use super::{files, output};
use crate::engine::jobs::CheckJob;
use crate::error::{Error, Result};
use crate::model::check::{Rule, Script};
use crate::model::live::Place;
use crate::model::settings::ValidationSettings;
use crate::model::text::{printable, relative_path, shorten, with_slashes};
use crate::model::time::{Millis, Timestamp};
use crate::model::verdict::{CheckResult, Outcome, Phase};
use crate::os::{self, SignalGuard};

/// In characters.
const LONGEST_TEXT: usize = 500;
const LONGEST_OUTPUT: usize = 3000;

pub struct Runner<'a> {
    pub place: &'a Place,
    pub settings: ValidationSettings,
    pub environment: Environment<'a>,
    /// The hook's own. A check that it cuts off, or keeps from starting, has timed out.
    pub deadline: Option<Instant>,
    /// Where the whole of a long output is saved.
    pub output_directory: &'a Path,
    pub clock: fn() -> Timestamp,
}

impl Runner<'_> {
    /// Runs every check, also after one has failed, so that the agent hears of all the work at once.
    /// If this process is told to end meanwhile, it does so once the checks' processes are gone.
    pub fn run(&self, jobs: &[CheckJob], phase: Phase, on_start: &dyn Fn(&str)) -> Vec<CheckResult> {
        let signals = SignalGuard::hold();
        let run = |job| CheckResult { phase, ..self.run_one(job, &signals) };
        let mut results = Vec::new();
        for together in jobs.chunk_by(|one, next| one.check.parallel && next.check.parallel) {
            together.iter().for_each(|job| on_start(&job.name()));
            std::thread::scope(|scope| {
                let others: Vec<_> = together[1..].iter().map(|job| scope.spawn(|| run(job))).collect();
                results.push(run(&together[0]));
                let joined = others.into_iter().map(|thread| thread.join());
                results.extend(joined.map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))));
            });
            if let Some(signal) = signals.caught() {
                os::die_by(signal);
            }
        }
        results
    }

    fn run_one(&self, job: &CheckJob, signals: &SignalGuard) -> CheckResult {
        let started_at = (self.clock)();
        let start = Instant::now();
        let own_deadline = start + Duration::from_secs_f64(job.check.timeout);
        let project_root = self.place.directory();
        let shell = Shell {
            root: &job.check.directory(&project_root),
            project_root: &project_root,
            environment: self.environment,
            skill_directory: job.skill_directory.as_deref(),
            deadline: self.deadline.map_or(own_deadline, |deadline| deadline.min(own_deadline)),
            signals,
        };
        let mut finding =
            self.find(job, &shell).unwrap_or_else(|error| Finding::new(Outcome::Error, error.to_string()));
        if finding.outcome == Outcome::Timeout {
            finding.reason = Some(if shell.deadline == own_deadline {
                format!("it timed out after {} s: make it faster, or raise its `timeout`", job.check.timeout)
            } else {
                "it timed out, as the checks together took longer than a hook may".to_owned()
            });
        }
        CheckResult { duration_ms: Millis(start.elapsed().as_millis() as i64), ..self.result(job, finding, started_at) }
    }

    fn find(&self, job: &CheckJob, shell: &Shell) -> Result<Finding> {
        // The directory is found by either spelling, but git names its files by one, and none would match.
        if let Some(real) = job.check.cwd.as_ref().and_then(|_| os::spelling_on_disk(shell.root)) {
            let error = Error::new(format!("its directory is spelled {}", real.display()));
            return Err(error.hint("spell the check's `cwd` that way"));
        }
        if job.is_skipped() {
            return Ok(Finding::new(Outcome::Skipped, "no file that it applies to has changed"));
        }
        if Instant::now() >= shell.deadline {
            return Ok(Finding::timeout());
        }
        if !shell.root.is_dir() {
            let error = Error::new(format!("its directory {} does not exist", shell.root.display()));
            return Err(error.hint("create it, or correct the check's `cwd`"));
        }
        let from_here = |file: &Path| relative_path(&self.place.tree.join(file), shell.root);
        let files: Vec<_> = job.files().map(from_here).collect();
        Ok(match &job.check.rule {
            Rule::FileExists { path } => match files::matching(shell.root, path)?.next() {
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
                let deleted = job.unchecked.iter().filter(|change| !change.is_file);
                let deleted: Vec<_> = deleted.map(|change| from_here(&change.path)).collect();
                let work = coverage::Work { files: &files, deleted: &deleted, began: job.began };
                coverage::check(*percent, report, command.as_ref(), &work, shell)?
            }
            Rule::SchemaValid { schema, path } => schema::check(schema, path.as_deref(), &files, shell)?,
        })
    }

    fn result(&self, job: &CheckJob, finding: Finding, started_at: Timestamp) -> CheckResult {
        let Finding { outcome, exit_code, reason, mut output } = finding;
        let message = match (outcome, &job.check.message, reason) {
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
        CheckResult {
            exit_code,
            command: job.check.command().map(|command| text(&command.0)),
            message: message.as_deref().map(text),
            output: Some(self.excerpt(job, &self.mask(&output), outcome, started_at)).filter(|text| !text.is_empty()),
            ..job.result(outcome, started_at)
        }
    }

    /// What is kept of the output. The rest of a failure's is saved in a file, which the excerpt names.
    fn excerpt(&self, job: &CheckJob, output: &str, outcome: Outcome, started_at: Timestamp) -> String {
        if outcome == Outcome::Passed {
            return output::summarize(output, LONGEST_TEXT, None).text;
        }
        let file = self.output_directory.join(format!("{}-{}.log", started_at.0, job.hash));
        let summary = output::summarize(output, LONGEST_OUTPUT, Some(&file));
        if !summary.saved {
            return summary.text;
        }
        let shown = file.strip_prefix(self.place.directory()).unwrap_or(&file);
        format!("{}\n(The whole output is in {})", summary.text, with_slashes(shown))
    }

    fn mask(&self, text: &str) -> String {
        self.environment.mask(&printable(text))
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
