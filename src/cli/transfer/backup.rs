//! `pipeline db backup`

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use indicatif::DecimalBytes;

use super::destination;
use crate::cli::environment::now;
use crate::cli::{Environment, print, remark};
use crate::error::{Error, Result};
use crate::model::text::count;

/// Copy the database, safely even while others write to it, and print where the copy is
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pipeline db backup history-copy.db
  pipeline db backup ~/backups
  pipeline --db history-copy.db history")]
pub struct Args {
    /// The copy, or a directory for one named after the time [default: the database's directory]
    #[arg(value_name = "FILE")]
    target: Option<PathBuf>,
    /// Replace FILE if it exists
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args, environment: &Environment) -> Result<()> {
    let Some(store) = environment.history()? else {
        return Err(Error::new(format!("there is no history to back up at {}", environment.history_path()?.display()))
            .hint("run this in the project, or name the database with --db"));
    };
    let mut target = args.target.unwrap_or_else(|| directory_of(store.path()).to_owned());
    if target.is_dir() {
        target.push(now().utc().format("history-%Y%m%dT%H%M%SZ.db").to_string());
    }
    destination::spare_history(&target, store.path())?;
    destination::check_directory(&target)?;
    let taken = || {
        Error::new(format!("{} already exists", target.display()))
            .hint("name another file, or add --force to replace it")
    };
    if target.symlink_metadata().is_ok() && !args.force {
        return Err(taken());
    }
    if target.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Err(Error::new(format!("{} is not a regular file", target.display())).hint("name a file"));
    }
    // SQLite would replay the old database's log into the copy, and ruin it.
    if let Some(log) =
        ["-wal", "-journal"].iter().map(|suffix| destination::beside(&target, suffix)).find(|log| has_content(log))
    {
        return Err(Error::new(format!("{} is the log of a database that is in use or was not closed", log.display()))
            .hint("name another file, or move the log away with its database"));
    }

    let placed = |error: std::io::Error| Error::from(error).at(target.display());
    let runs = destination::interruptible(|go_on| {
        let copy = tempfile::Builder::new()
            .prefix(".pipeline-")
            .suffix(".tmp")
            .tempfile_in(directory_of(&target))
            .map_err(placed)?;
        let runs = store.copy_to(copy.path(), go_on)?;
        copy.as_file().set_permissions(fs_err::metadata(store.path())?.permissions()).map_err(placed)?;
        copy.as_file().sync_all().map_err(placed)?;
        let kept = if args.force { copy.persist(&target) } else { copy.persist_noclobber(&target) };
        kept.map_err(
            |failure| if failure.error.kind() == ErrorKind::AlreadyExists { taken() } else { placed(failure.error) },
        )?;
        Ok(runs)
    })?;
    remark(format_args!("copied {} ({})", count(runs, "run"), DecimalBytes(fs_err::metadata(&target)?.len())));
    print(target.display())
}

fn directory_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

fn has_content(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.len() > 0)
}
