//! `pipeline import`

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::{destination, progress};
use crate::cli::environment::now;
use crate::cli::{Environment, print, remark};
use crate::error::{Error, ErrorKind, Result};
use crate::model::text::count;
use crate::project::text;
use crate::store::Store;
use crate::tracker::import::{self, Tally};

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

/// A file that can be read twice, and gives the same length both times even if it is being appended to.
struct Input {
    name: String,
    file: File,
    length: u64,
}

pub fn run(args: Args, environment: &Environment) -> Result<ExitCode> {
    let (database, now) = (environment.history_path()?, now());
    // Opened first, so that a database which cannot be used is reported before a long file is read.
    let mut store = Store::open(&database)?;
    let mut status = ExitCode::SUCCESS;
    for path in &args.files {
        let name = if path == "-" { "stdin".to_owned() } else { path.display().to_string() };
        let checked = Input::open(path, &name, &database).and_then(|input| {
            let runs = import::check(|| input.reader("checking"), now)?;
            Ok((runs, input))
        });
        let tally = match checked {
            Ok((0, _)) => {
                remark(format_args!("warning: {name} is empty"));
                Tally::default()
            }
            Ok((_, input)) => {
                let store = match &store {
                    Some(store) => store,
                    None => store.insert(Store::create(&database)?),
                };
                import::merge(store, input.reader("importing")?, now).map_err(|error| {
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

impl Input {
    fn open(path: &Path, name: &str, database: &Path) -> Result<Self> {
        // Opening and closing it here would drop the locks that SQLite holds on it.
        destination::spare_history(path, database)?;
        let file = if path == "-" {
            if io::stdin().is_terminal() {
                return Err(Error::new("it is a terminal").hint("pipe the runs in, or name a file"));
            }
            spooled(io::stdin().lock())?
        } else if path.is_dir() {
            return Err(Error::new("it is a directory")
                .hint(format!("name the files in it, such as {}", path.join("*.jsonl").display())));
        } else {
            let file = File::open(path).map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => Error::new("there is no such file").hint("check its name"),
                _ => error.into(),
            })?;
            if file.metadata()?.is_file() { file } else { spooled(file)? }
        };
        Ok(Self { name: name.to_owned(), length: file.metadata()?.len(), file })
    }

    fn reader(&self, doing: &str) -> Result<impl Read + Send> {
        (&self.file).rewind()?;
        let bar = progress::bar(&format!("{doing} {}", self.name), self.length);
        Ok(text::decoded(bar.wrap_read((&self.file).take(self.length))))
    }
}

/// A pipe's contents in a temporary file, which has no name and so cannot be left behind.
fn spooled(mut pipe: impl Read) -> Result<File> {
    let failed = |error| Error::from(error).at("it could not be copied to the temporary directory");
    let mut file = tempfile::tempfile().map_err(failed)?;
    io::copy(&mut pipe, &mut file).map_err(failed)?;
    Ok(file)
}
