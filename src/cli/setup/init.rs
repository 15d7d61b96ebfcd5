//! `pipeline init`

use std::process::ExitCode;

use crate::cli::{Environment, print, remark};
use crate::error::Result;
use crate::setup::Installation;
use crate::setup::init::{Operation, Plan, Scope};

/// Wire pipeline into this project's Claude Code settings
///
/// Adds the hook and seven narrow allow rules to .claude/settings.json, writes a commented
/// .claude/pipeline/config.yaml, and has git ignore our working files. If you have no status line, it adds one to
/// .claude/settings.local.json. Everything else in those files stays as it is, and running it again changes nothing.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  pipeline init --skills\n  pipeline init --local --dry-run\n  pipeline init --remove"
)]
pub struct Args {
    /// For this checkout only: use .claude/settings.local.json and git's exclude file
    #[arg(long)]
    local: bool,

    /// Also add the default pipeline's four skills, its agent and /run-tasks; never overwrites a file
    #[arg(long, conflicts_with = "remove")]
    skills: bool,

    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// Take out what init added; the history and files that you have edited stay
    #[arg(long)]
    remove: bool,
}

pub fn run(args: Args, environment: &Environment) -> Result<ExitCode> {
    let project = environment.project()?;
    let installation = Installation { project: &project, client: &environment.client };
    let scope = if args.local { Scope::Local } else { Scope::Shared };
    let plan =
        if args.remove { Plan::remove(installation, scope) } else { Plan::install(installation, scope, args.skills) }?;
    if !args.dry_run {
        plan.apply()?;
    }

    print(format_args!("Project: {}", project.root.display()))?;
    for change in &plan.changes {
        let (done, planned) = match change.operation {
            Operation::Create => ("created", "would create"),
            Operation::Update => ("updated", "would update"),
            Operation::Delete => ("deleted", "would delete"),
        };
        let verb = if args.dry_run { planned } else { done };
        print(format_args!("{verb} {}", project.relative(&change.path).display()))?;
        change.details.iter().try_for_each(|detail| print(format_args!("    {detail}")))?;
    }
    if plan.changes.is_empty() {
        print(if args.remove { "Nothing to remove." } else { "Already set up; nothing to change." })?;
    }
    plan.notes.iter().for_each(|note| remark(format_args!("note: {note}")));
    let history = environment.history_path_of(&project);
    if args.remove && history.exists() {
        remark(format_args!("note: the history stays in {}", history.display()));
    }
    if !args.remove && super::program_on_path("pipeline").is_none() {
        remark("warning: `pipeline` is not on your PATH, and the hook does nothing until it is");
    }
    Ok(ExitCode::SUCCESS)
}
