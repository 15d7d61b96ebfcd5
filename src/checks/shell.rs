//! Running a check's commands.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use super::environment::Environment;
use super::output::Capture;
use crate::model::check::Script;
use crate::model::text::shell_word;
use crate::model::verdict::Outcome;
use crate::os::{self, Ending, SignalGuard};

/// A command that runs many times stops after this many failures: their output would not be shown.
const MAX_FAILED_RUNS: usize = 5;
const MAX_DEPTH: u8 = 3;

/// What one check found, before it is masked and cut to size.
pub struct Finding {
    pub outcome: Outcome,
    pub exit_code: Option<i32>,
    /// Why it did not pass.
    pub reason: Option<String>,
    pub output: String,
}

impl Finding {
    pub fn passed(output: impl Into<String>) -> Self {
        Self { outcome: Outcome::Passed, exit_code: None, reason: None, output: output.into() }
    }

    pub fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self { outcome, reason: Some(reason.into()), ..Self::passed("") }
    }

    /// The runner adds which deadline it was.
    pub fn timeout() -> Self {
        Self { outcome: Outcome::Timeout, ..Self::passed("") }
    }

    pub fn has_passed(&self) -> bool {
        self.outcome == Outcome::Passed
    }
}

/// Where, with what and until when one check runs.
pub struct Shell<'a> {
    /// The directory that it runs in, from which its paths start.
    pub root: &'a Path,
    pub project_root: &'a Path,
    pub environment: Environment<'a>,
    pub skill_directory: Option<&'a Path>,
    pub deadline: Instant,
    pub signals: &'a SignalGuard,
}

impl Shell<'_> {
    /// Runs a script as often as its use of `files`, which start from the root, takes.
    pub fn run(&self, script: &Script, files: &[PathBuf]) -> Finding {
        let shell = match os::find_shell(|name| self.environment.get(name).map(Into::into)) {
            Ok(shell) => shell,
            Err(error) => return Finding::new(Outcome::Error, error.to_string()),
        };
        if let Some(test) = shell.is_bash_3.then(|| script.overlooked_by_bash_3()).flatten() {
            let advice = "add `|| exit 1` after it, or install a newer bash";
            return Finding::new(Outcome::Error, format!("bash 3.2 would overlook a failure of `{test}`: {advice}"));
        }
        let command = |text: &str, words: &[PathBuf]| self.shell(&shell, script, text, words);
        if !script.takes_files() {
            return self.execute(command(&script.0, &[]));
        }
        let files: Vec<_> = files.iter().map(|file| as_operand(file)).collect();
        if script.takes_many() {
            return combine(batches(&files).map(|batch| self.execute(command(&script.for_many(batch.len()), batch))));
        }
        let text = script.for_one();
        combine(files.iter().map(|file| {
            let mut command = command(&text, &[]);
            command.envs(Script::VARIABLES.map(|name| (name, file)));
            let mut finding = self.execute(command);
            if !finding.has_passed() {
                finding.output += &format!("\n(on {})", shell_word(&file.to_string_lossy()));
            }
            finding
        }))
    }

    /// Any line that fails, fails the check. So does any command of a pipe, unless the script uses `!`: then
    /// `! git diff | grep -q TODO` would pass when grep finds a match and git dies of the closed pipe.
    fn shell(&self, shell: &os::Shell, script: &Script, text: &str, words: &[PathBuf]) -> Command {
        let mut command = self.environment.command(&shell.path, self.root);
        if shell.is_bash && !script.negates() {
            command.args(["-o", "pipefail"]);
        }
        command.args(["-e", "-c", "--"]);
        os::add_shell_arguments(&mut command, [text, "sh"]);
        os::add_shell_arguments(&mut command, words);
        // The client's own value names the main checkout, even in a worktree.
        command.env("CLAUDE_PROJECT_DIR", for_bash(self.project_root));
        command.envs(self.skill_directory.map(|path| ("CLAUDE_SKILL_DIR", for_bash(path))));
        command
    }

    pub fn execute(&self, command: Command) -> Finding {
        if self.environment.depth() >= MAX_DEPTH {
            return Finding::new(
                Outcome::Error,
                "checks are starting checks: a check must not run `pipeline check` or complete a step",
            );
        }
        if Instant::now() >= self.deadline || self.signals.caught().is_some() {
            return Finding::timeout();
        }
        let (program, mut tail) = (command.get_program().to_owned(), Capture::default());
        let ending = os::run_until(command, self.deadline, self.signals, &mut |chunk| tail.push(chunk));
        let finding = match ending {
            Ok(Some(Ending::Exited(code))) => Finding { exit_code: Some(code), ..exited(code) },
            Ok(Some(Ending::Signalled(signal))) => {
                Finding::new(Outcome::Failed, format!("it was ended by signal {signal}"))
            }
            Ok(None) => Finding::timeout(),
            Err(error) => Finding::new(Outcome::Error, format!("{} could not be started: {error}", program.display())),
        };
        Finding { output: tail.text(), ..finding }
    }
}

fn exited(code: i32) -> Finding {
    match code {
        0 => Finding::passed(""),
        126 => Finding::new(Outcome::Error, "its program could not be run: check that it is executable"),
        127 => Finding::new(Outcome::Error, "its program was not found: install it, or correct the command"),
        _ => Finding::new(Outcome::Failed, format!("it exited with status {code}")),
    }
}

/// With `/` between its parts. A name that is not UTF-8 stays as it is.
fn for_bash(path: &Path) -> PathBuf {
    os::path_from_bytes(&os::path_to_bytes(path)).to_owned()
}

/// Programs take a leading `-` or `+` for an option, and `@` for a file of options.
fn as_operand(file: &Path) -> PathBuf {
    match file.as_os_str().as_encoded_bytes() {
        [b'-' | b'+' | b'@', ..] => for_bash(&Path::new(".").join(file)),
        _ => for_bash(file),
    }
}

/// The files in groups that each fit on a command line.
fn batches(mut files: &[PathBuf]) -> impl Iterator<Item = &[PathBuf]> {
    std::iter::from_fn(move || {
        let mut bytes = 0;
        let fitting = files.iter().take(os::MOST_ARGUMENTS).take_while(|file| {
            bytes += file.as_os_str().len() + 1;
            bytes <= os::MOST_ARGUMENT_BYTES
        });
        let count = fitting.count().max(1);
        files.split_off(..count)
    })
}

/// Several runs as one, which passes if they all do. It keeps the output of those that did not.
fn combine(runs: impl Iterator<Item = Finding>) -> Finding {
    let (mut combined, mut failures) = (Finding::passed(""), 0);
    for run in runs {
        if combined.has_passed() {
            combined = run;
        } else if !run.has_passed() {
            combined = Finding { output: format!("{}\n{}", combined.output, run.output), ..run };
            failures += 1;
        }
        if failures + 1 == MAX_FAILED_RUNS || matches!(combined.outcome, Outcome::Timeout | Outcome::Error) {
            break;
        }
    }
    combined
}
