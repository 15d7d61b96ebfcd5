//! `pipeline import`

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek, Take, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::{destination, progress};
use crate::app::import::{self, Summary};
use crate::cli::environment::now;
use crate::cli::{Environment, remark, say};
use crate::error::{Error, ErrorKind, Result};
use crate::model::text::count;
use crate::model::time::Timestamp;
use crate::report::export::Export;
use crate::store::Store;
use crate::store::query::Filter;
use crate::workspace::text;

/// Merge other histories into this one: exports, databases and current-run files
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pipeline import team/*.jsonl
  pipeline --db team.db import laptop.jsonl ci.jsonl
  pipeline --db all.db import ~/code/*/.git/pipeline/history.db
  gunzip -c history.jsonl.gz | pipeline import -")]
pub struct Args {
    /// From `pipeline export history`, history databases, or current-run files; - for stdin
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

pub fn run(args: Args, environment: &Environment) -> Result<ExitCode> {
    let database = environment.history_path()?;
    let now = now();
    // A database that cannot be used is reported before a long file is read. It does not stay open: an input may be a
    // link to it, and closing that would drop SQLite's locks.
    drop(Store::open(&database)?);
    let mut status = ExitCode::SUCCESS;
    for path in &args.files {
        let name = if path == "-" { "stdin".to_owned() } else { path.display().to_string() };
        let summary = match check(path, &name, &database, now) {
            Ok(Some(file)) => merge(file, &name, &database, now)?,
            Ok(None) => {
                remark(format_args!("warning: {name} is empty"));
                Summary::default()
            }
            Err(error) => {
                remark(format_args!("error: {}", error.at(&name).detail("nothing was imported from this file")));
                status = ExitCode::FAILURE;
                continue;
            }
        };
        // Losing the reader of the summary is no reason to leave the other files out.
        match say(format_args!("{name}: {}", describe(summary))) {
            Err(error) if error.kind != ErrorKind::ClosedPipe => return Err(error),
            _ => {}
        }
    }
    Ok(status)
}

fn describe(Summary { added, updated, unchanged, kept, responses }: Summary) -> String {
    let mut summary = format!("{} added, {updated} updated, {unchanged} unchanged", count(added, "run"));
    if kept > 0 {
        summary += &format!(", {kept} left alone (recorded here, or with a failure that the file lacks)");
    }
    if responses > 0 {
        summary += &format!(", and {} outside runs", count(responses, "new response"));
    }
    summary
}

/// The file, ready to be read again, if it has any runs and all are sound.
fn check(path: &Path, name: &str, database: &Path, now: Timestamp) -> Result<Option<Take<File>>> {
    destination::spare_history(path, database)?;
    let mut file = open(path, name, database)?;
    let bar = progress::bar(&format!("checking {name}"), Some(file.metadata()?.len()));
    let runs = import::check(text::decoded(bar.wrap_read(&file)), now)?;
    // Whatever is appended from now on has not been checked.
    let checked = file.stream_position()?;
    file.rewind()?;
    Ok((runs > 0).then(|| file.take(checked)))
}

fn merge(file: Take<File>, name: &str, database: &Path, now: Timestamp) -> Result<Summary> {
    let store = Store::create(database)?;
    let bar = progress::bar(&format!("importing {name}"), Some(file.limit()));
    import::merge(&store, text::decoded(bar.wrap_read(file)), now)
        .map_err(|error| error.at(name).detail("only whole runs were written; importing it again finishes the job"))
}

fn open(path: &Path, name: &str, database: &Path) -> Result<File> {
    if path == "-" {
        if io::stdin().is_terminal() {
            return Err(Error::new("it is a terminal").hint("pipe the runs in, or name a file"));
        }
        return temporary_copy(io::stdin().lock(), name, database);
    }
    if path.is_dir() {
        return Err(Error::new("it is a directory")
            .hint(format!("name the files in it, such as {}", path.join("*.jsonl").display())));
    }
    if destination::is_database(path) {
        return exported_copy(path, name, database);
    }
    let file = File::open(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Error::new("there is no such file").hint("check its name"),
        _ => error.into(),
    })?;
    if file.metadata()?.is_file() { Ok(file) } else { temporary_copy(file, name, database) }
}

/// Another database goes in as its export would, and so is held to the same limits.
fn exported_copy(other: &Path, name: &str, database: &Path) -> Result<File> {
    let mut file = tempfile::tempfile_in(scratch_directory(database))?;
    let mut output = progress::bar(&format!("reading {name}"), None).wrap_write(&file);
    let mut write = |lines: &[u8]| Ok(output.write_all(lines)?);
    let exported =
        Store::copy_of(other).and_then(|copy| Export::History.run(copy.as_ref(), &Filter::all(now()), &mut write));
    // The store's own advice is about the history that is in use.
    exported.map_err(|error| {
        Error::new(error.message).hint(
            "check that it is a history, and upgrade pipeline if it is a newer one; \
             `pipeline --db FILE export history --salvage` reads a damaged one",
        )
    })?;
    file.rewind()?;
    Ok(file)
}

/// On the database's disk, as the temporary directory may be in memory.
fn scratch_directory(database: &Path) -> &Path {
    database.ancestors().find(|path| path.is_dir()).unwrap_or(database)
}

/// A pipe cannot be read twice.
fn temporary_copy(pipe: impl Read, name: &str, database: &Path) -> Result<File> {
    let directory = scratch_directory(database);
    let bar = progress::bar(&format!("reading {name}"), None);
    let copy = || -> io::Result<File> {
        let mut file = tempfile::tempfile_in(directory)?;
        io::copy(&mut bar.wrap_read(pipe), &mut file)?;
        file.rewind()?;
        Ok(file)
    };
    copy().map_err(|error| Error::from(error).at(format_args!("it could not be copied to {}", directory.display())))
}
