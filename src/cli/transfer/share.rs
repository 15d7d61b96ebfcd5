//! `pipeline push` and `pipeline pull`

use std::io::Write;
use std::process::ExitCode;

use crate::app::sharing::pull::{self, Arrival, Pulled};
use crate::app::sharing::push::Push;
use crate::cli::environment::{is_set, now};
use crate::cli::{Environment, remark, say};
use crate::error::Result;
use crate::model::text::count;
use crate::workspace::Project;
use crate::workspace::remote::{Remote, SHARING_VARIABLE};

/// Send this clone's new runs to a git remote
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pipeline push --dry-run
  pipeline push
  pipeline push private --with-output")]
pub struct PushArgs {
    /// A remote's name or address [default: origin, or the only remote]
    remote: Option<String>,
    /// Print the lines that would be sent, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Also send check output, error messages and metadata
    #[arg(long)]
    with_output: bool,
}

/// Add the runs that others have pushed to a git remote
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pipeline pull
  pipeline pull upstream --dry-run
  pipeline --db team.db pull")]
pub struct PullArgs {
    /// A remote's name or address [default: origin, or the only remote]
    remote: Option<String>,
    /// Count the runs that would come, and leave the history as it is
    #[arg(long)]
    dry_run: bool,
}

/// `None` in a git hook that another `push` or `pull` has set off, which would wait for that one for ever.
fn open_remote(project: &Project, name: Option<&str>) -> Result<Option<Remote>> {
    if is_set(SHARING_VARIABLE) {
        return Ok(None);
    }
    Remote::open(project, name, || remark("waiting for another push or pull in this clone")).map(Some)
}

pub fn push(args: &PushArgs, environment: &Environment) -> Result<()> {
    let project = environment.project()?;
    let Some(remote) = open_remote(&project, args.remote.as_deref())? else { return Ok(()) };
    let Some(store) = environment.history()? else {
        remark("nothing to push: no runs have been recorded yet");
        return Ok(());
    };
    let private = [environment.home.clone(), environment.client.config.clone(), Some(std::env::temp_dir())];
    let push = Push::new(&store, &project, &remote, private.into_iter().flatten().collect(), args.with_output)?;
    let pushed =
        if args.dry_run { push.preview(|lines| Ok(std::io::stdout().write_all(lines)?))? } else { push.send(now())? };
    for fault in &pushed.held_back {
        remark(format_args!("warning: not sent: {}", fault.message));
    }
    let (remote, runs) = (remote.shown(), count(pushed.runs, "run"));
    if args.dry_run {
        remark(format_args!("{remote}: {runs} would be sent"));
        Ok(())
    } else if pushed.runs == 0 {
        say(format_args!("{remote}: nothing new to send"))
    } else {
        say(format_args!("{remote}: {runs} sent to {}", push.ref_name()))
    }
}

pub fn pull(args: &PullArgs, environment: &Environment) -> Result<ExitCode> {
    let Some(remote) = open_remote(&environment.project()?, args.remote.as_deref())? else {
        return Ok(ExitCode::SUCCESS);
    };
    let pulled = pull::pull(&environment.history_path()?, &remote, args.dry_run)?;
    for fault in &pulled.passed_over {
        remark(format_args!("error: {fault}"));
    }
    let printed = say(format_args!("{}: {}", remote.shown(), describe(&pulled, args.dry_run)));
    if pulled.passed_over.is_empty() { printed.map(|()| ExitCode::SUCCESS) } else { Ok(ExitCode::FAILURE) }
}

fn describe(pulled: &Pulled, dry_run: bool) -> String {
    if pulled.refs == 0 {
        return "nobody has pushed any runs yet".to_owned();
    }
    let added = count(pulled.count(Arrival::Added), "run");
    let would = if dry_run { " would be" } else { "" };
    let mut summary = format!("{added}{would} added, {} updated", pulled.count(Arrival::Updated));
    for (arrival, words) in [
        (Arrival::LeftAlone, "left alone (recorded here, or from another source)"),
        (Arrival::Pruned, "left out (older than the last pruning)"),
    ] {
        if let runs @ 1.. = pulled.count(arrival) {
            summary += &format!(", {runs} {words}");
        }
    }
    summary
}
