//! `pipeline init`

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use crate::cli::{Environment, remark, say};
use crate::error::Result;
use crate::setup::init::{Extras, Operation, Plan, Scope};
use crate::setup::{Installation, test_command};
use crate::workspace::settings;

/// Wire pipeline into this project's Claude Code settings
///
/// Adds the hook and seven narrow allow rules to .claude/settings.json, writes a commented
/// .claude/pipeline/config.yaml and the /run-tasks and /approve skills, and has git ignore our working files. If you have no status line, it adds one to
/// .claude/settings.local.json. Everything else in those files stays as it is, and running it again changes nothing.
///
/// In a project with no checks, it offers the test command that it recognises.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  pipeline init --check \"npm test\"\n  pipeline init --skills\n  pipeline init --local --dry-run\n  pipeline init --remove"
)]
pub struct Args {
    /// Add a command that must pass before the agent may stop; may be repeated
    #[arg(long = "check", value_name = "COMMAND", value_parser = command, conflicts_with = "remove")]
    checks: Vec<String>,

    /// For this checkout only: use .claude/settings.local.json and git's exclude file
    #[arg(long)]
    local: bool,

    /// Also add the default pipeline's four skills and its agent; never overwrites a file
    #[arg(long, conflicts_with = "remove")]
    skills: bool,

    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// Take out what init added; the history and files that you have edited stay
    #[arg(long)]
    remove: bool,
}

fn command(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty()).ok_or("give a command, such as \"npm test\"")
}

pub fn run(args: Args, environment: &Environment) -> Result<ExitCode> {
    let project = environment.project()?;
    let installation = Installation { project: &project, client: &environment.client };
    let scope = if args.local { Scope::Local } else { Scope::Shared };
    let mut extras = Extras { skills: args.skills, checks: args.checks };
    let mut plan =
        if args.remove { Plan::remove(installation, scope) } else { Plan::install(installation, scope, &extras) }?;

    let lacks_checks = !args.remove && extras.checks.is_empty() && settings::load(&project)?.checks.is_empty();
    let offered = if lacks_checks { test_command::recognise(&project.root) } else { Vec::new() };
    if !args.dry_run && io::stdin().is_terminal() && io::stderr().is_terminal() {
        for command in &offered {
            extras.checks.extend(is_wanted(command)?.then(|| command.clone()));
        }
    }
    if lacks_checks && !extras.checks.is_empty() {
        plan = Plan::install(installation, scope, &extras)?;
    }
    if !args.dry_run {
        plan.apply()?;
    }

    say(format_args!("Project: {}", project.root.display()))?;
    for change in &plan.changes {
        let (done, planned) = match change.operation {
            Operation::Create => ("created", "would create"),
            Operation::Update => ("updated", "would update"),
            Operation::Delete => ("deleted", "would delete"),
        };
        let verb = if args.dry_run { planned } else { done };
        say(format_args!("{verb} {}", project.relative(&change.path).display()))?;
        change.details.iter().try_for_each(|detail| say(format_args!("    {detail}")))?;
    }
    if plan.changes.is_empty() {
        say(if args.remove { "Nothing to remove." } else { "Already set up; nothing to change." })?;
    }
    if lacks_checks && extras.checks.is_empty() {
        say(format_args!(
            "To keep the agent from stopping with failing tests:\n    {}",
            test_command::init_line(&offered)
        ))?;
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

fn is_wanted(command: &str) -> Result<bool> {
    write!(io::stderr(), "Require `{command}` to pass whenever the agent has changed files? [Y/n] ")?;
    let mut answer = String::new();
    let has_answered = io::stdin().read_line(&mut answer)? > 0;
    Ok(has_answered && matches!(answer.trim().to_lowercase().as_str(), "" | "y" | "yes"))
}
