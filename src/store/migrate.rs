//! Bringing a database to this version's format.

use std::path::Path;

use rusqlite::Connection;

use super::journal;
use crate::error::{Error, Result};

mod embedded {
    refinery::embed_migrations!("migrations");
}

pub const SCHEMA_VERSION: u32 = match u32::from_str_radix(env!("SCHEMA_VERSION"), 10) {
    Ok(version) => version,
    Err(_) => panic!("build.rs sets a number"),
};

/// "PIPE", in the file's header.
const APPLICATION_ID: i32 = 0x5049_5045;

/// The format version of a database that is ours to use; 0 if it holds nothing yet.
pub fn version(connection: &Connection, path: &Path) -> Result<u32> {
    let pragma = |name: &str| connection.query_row(&format!("PRAGMA {name}"), [], |row| row.get::<_, i32>(0));
    // One state of the file, as the first migration may be running now.
    let _snapshot = connection.unchecked_transaction()?;
    let version = pragma("user_version")?.cast_unsigned();
    match pragma("application_id")? {
        APPLICATION_ID if version <= SCHEMA_VERSION => Ok(version),
        APPLICATION_ID => Err(Error::new(format!(
            "{} was written by a newer pipeline (format {version}; this one reads up to {SCHEMA_VERSION})",
            path.display()
        ))
        .hint("upgrade pipeline; the database has not been changed")),
        0 if pragma("schema_version")? == 0 => Ok(0),
        _ => Err(Error::new(format!("{} is another program's SQLite database", path.display()))
            .hint("move it away, or choose another file with --db or PIPELINE_DB; it has not been changed")),
    }
}

/// Call with the write lock held. A kill at any point leaves a database that the next call finishes.
pub fn upgrade(connection: &mut Connection, path: &Path) -> Result<()> {
    match version(connection, path)? {
        SCHEMA_VERSION => return Ok(()),
        0 => {
            // Lets `db prune` give space back in short steps. It can only be set before the first table.
            connection.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
            connection.pragma_update(None, "application_id", APPLICATION_ID)?;
            journal::prefer_wal(connection, path)?;
        }
        old => {
            let backup = path.with_added_extension(format!("v{old}.bak"));
            connection.backup(rusqlite::MAIN_DB, &backup, None::<fn(rusqlite::backup::Progress)>)?;
        }
    }
    embedded::migrations::runner().set_grouped(true).run(connection).map_err(|error| {
        Error::new(format!("{} could not be brought up to date, and keeps its contents", path.display()))
            .detail(error.to_string())
            .hint("check free space and permissions, then run `pipeline doctor`")
    })?;
    Ok(connection.pragma_update(None, "user_version", SCHEMA_VERSION)?)
}
