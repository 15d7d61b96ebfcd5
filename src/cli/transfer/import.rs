//! `pipeline import`

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::{destination, progress};
use crate::app::import::{self, Spool, Tally};
use crate::cli::environment::now;
use crate::cli::{Environment, print, remark};
use crate::error::{Error, ErrorKind, Result};
use crate::model::text::count;
use crate::model::time::Timestamp;
use crate::store::Store;
use crate::workspace::text;

/// Merge exported histories and current-run files into this history
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pipeline import team/*.jsonl
  pipeline --db team.db import laptop.jsonl ci.jsonl
  gunzip -c history.jsonl.gz | pipeline import -")]
pub struct Args {
    /// From `pipeline export history`, or current-run files, alone or one per line; - for stdin
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

pub fn run(args: Args, environment: &Environment) -> Result<ExitCode> {
    let (database, now) = (environment.history_path()?, now());
    // Opened first, so that a database which cannot be used is reported before a long file is read.
    let mut store = Store::open(&database)?;
    let mut status = ExitCode::SUCCESS;
    for path in &args.files {
        let name = if path == "-" { "stdin".to_owned() } else { path.display().to_string() };
        let tally = match read(path, &name, &database, now) {
            Ok(spool) if spool.runs == 0 => {
                remark(format_args!("warning: {name} is empty"));
                Tally::default()
            }
            Ok(spool) => {
                let store = match &store {
                    Some(store) => store,
                    None => store.insert(Store::create(&database)?),
                };
                let bar = progress::bar(&format!("importing {name}"), Some(spool.runs as u64));
                import::merge(store, spool, |runs| bar.inc(runs as u64)).map_err(|error| {
                    error.at(&name).detail("only whole runs were written; importing it again finishes the job")
                })?
            }
            Err(error) => {
                remark(format_args!("error: {}", error.at(&name).detail("nothing was imported from this file")));
                status = ExitCode::FAILURE;
                continue;
            }
        };
        // Losing the reader of the summary is no reason to leave the other files out.
        match print(format_args!("{name}: {}", summary(tally))) {
            Err(error) if error.kind != ErrorKind::ClosedPipe => return Err(error),
            _ => {}
        }
    }
    if let Some(store) = &store {
        store.refresh_statistics();
    }
    Ok(status)
}

fn summary(Tally { added, updated, unchanged, kept }: Tally) -> String {
    let mut summary = format!("{} added, {updated} updated, {unchanged} unchanged", count(added, "run"));
    if kept > 0 {
        summary += &format!(", {kept} left alone (recorded here, though the file's is later)");
    }
    summary
}

fn read(path: &Path, name: &str, database: &Path, now: Timestamp) -> Result<Spool> {
    // Opening and closing it here would drop the locks that SQLite holds on it.
    destination::spare_history(path, database)?;
    let (input, length) = open(path)?;
    let bar = progress::bar(&format!("checking {name}"), length);
    let mut spool = Spool::beside(database)?;
    import::prepare(text::decoded(bar.wrap_read(input)), &mut spool, now).map(|()| spool)
}

/// With its length, unless it is a pipe.
fn open(path: &Path) -> Result<(Box<dyn Read>, Option<u64>)> {
    if path == "-" {
        if io::stdin().is_terminal() {
            return Err(Error::new("it is a terminal").hint("pipe the runs in, or name a file"));
        }
        return Ok((Box::new(io::stdin().lock()), None));
    }
    if path.is_dir() {
        return Err(Error::new("it is a directory")
            .hint(format!("name the files in it, such as {}", path.join("*.jsonl").display())));
    }
    let file = File::open(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Error::new("there is no such file").hint("check its name"),
        _ => error.into(),
    })?;
    let metadata = file.metadata()?;
    Ok((Box::new(file), metadata.is_file().then_some(metadata.len())))
}
