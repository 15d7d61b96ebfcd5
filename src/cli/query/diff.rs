//! `pipeline diff`

use std::io::{self, IsTerminal};

use super::{empty, output};
use crate::app::{Diff, LATEST};
use crate::cli::environment::current_directory;
use crate::cli::run_name::RunArgument;
use crate::cli::{Environment, remark};
use crate::error::{Error, Result};
use crate::model::text::{count, relative_path, shell_word};
use crate::os;
use crate::report::patch;
use crate::workspace::snapshot::PatchForm;

/// Show what a run or a step changed, as a patch
///
/// With no RUN it is the latest. `git apply -R` takes the patch back. If any of it is gone, nothing is printed.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pipeline diff --stat
  pipeline diff 7f3a9c21 --step test
  pipeline diff --step 8 | git apply -R")]
pub struct Args {
    #[command(flatten)]
    run: RunArgument,
    /// Only this step: its name, or a task's number or the start of its title
    #[arg(long, value_name = "STEP")]
    step: Option<String>,
    /// A line for each file, instead of the patch
    #[arg(long)]
    stat: bool,
    /// Print what is left of a patch that is no longer whole
    #[arg(long)]
    partial: bool,
}

pub fn run(args: &Args, environment: &Environment) -> Result<()> {
    empty::require_runs(environment)?;
    let screen = output::screen();
    let is_terminal = io::stdout().is_terminal();
    let form = match (args.stat, is_terminal) {
        (true, _) => PatchForm::Stat(screen.width.unwrap_or(80)),
        (false, true) => PatchForm::Readable,
        (false, false) => PatchForm::Whole,
    };
    let mut tracker = environment.tracker()?;
    let run = args.run.id().or_else(|| tracker.run_with_step(args.step.as_deref()?));
    let diff = tracker.diff(run.as_deref().unwrap_or(LATEST), args.step.as_deref(), form)?;
    if !diff.gaps.is_empty() && !args.partial && !args.stat {
        return Err(Error::new(format!("the patch for {} would not be whole", diff.subject))
            .detail(diff.gaps.join("\n"))
            .hint("--partial prints the rest"));
    }
    // Said first, so that a reader who closes the pipe early cannot lose them.
    diff.gaps.iter().for_each(|gap| remark(format_args!("warning: this is not whole, as {gap}")));
    diff.remarks.iter().for_each(|text| remark(format_args!("note: {text}")));
    if diff.patch.files.is_empty() && diff.gaps.is_empty() {
        remark(format_args!("{} changed no file", diff.subject));
    } else if form == PatchForm::Whole {
        warn_of_subdirectory(&diff)?;
    }
    if is_terminal {
        output::page(patch::for_terminal(&diff.patch.text, screen.colour))
    } else {
        output::page(&diff.patch.text)
    }
}

/// In a subdirectory `git apply` passes over the files outside it, and still succeeds.
fn warn_of_subdirectory(diff: &Diff) -> Result<()> {
    let here = os::real_path(current_directory()?)?;
    let Ok(within) = here.strip_prefix(&diff.top) else { return Ok(()) };
    let outside = diff.patch.files.iter().filter(|path| !path.starts_with(within)).count();
    if outside > 0 {
        let top = relative_path(&diff.top, &here);
        remark(format_args!(
            "warning: here `git apply` would pass over {} outside this directory; use `git -C {} apply`",
            count(outside, "file"),
            shell_word(&top.to_string_lossy())
        ));
    }
    Ok(())
}
