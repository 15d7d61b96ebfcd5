//! Bringing a database to this version's format.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::backup::Backup;
use rusqlite::{Connection, MAIN_DB};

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
        // A kill came after the migrations had been committed. The backup from before them must stay.
        _ if has_every_migration(connection) => {}
        old => back_up(connection, path, old)?,
    }
    run_migrations(connection).map_err(|error| {
        Error::new(format!("{} could not be brought up to date, and keeps its contents", path.display()))
            .detail(error.message)
            .hint("check free space and permissions, then run `pipeline doctor`")
    })
}

/// A temporary, read-only copy in this version's format, of a database that cannot be changed.
pub fn upgraded_copy(original: &Connection) -> Result<Connection> {
    let mut copy = Connection::open("")?;
    Backup::new(original, &mut copy)?.run_to_completion(i32::MAX, Duration::ZERO, None)?;
    run_migrations(&mut copy)?;
    copy.execute_batch("PRAGMA query_only = ON")?;
    Ok(copy)
}

fn has_every_migration(connection: &Connection) -> bool {
    let sql = "SELECT max(version) FROM refinery_schema_history";
    connection.query_row(sql, [], |row| row.get(0)) == Ok(SCHEMA_VERSION)
}

fn run_migrations(connection: &mut Connection) -> Result<()> {
    embedded::migrations::runner().set_grouped(true).run(connection).map_err(|error| Error::new(error.to_string()))?;
    Ok(connection.pragma_update(None, "user_version", SCHEMA_VERSION)?)
}

fn back_up(connection: &Connection, path: &Path, version: u32) -> Result<()> {
    if version == 3 {
        // That format's disposable cache can hold the names of pruned runs, which belong in neither file.
        connection.execute_batch("PRAGMA secure_delete = ON; DELETE FROM digest; PRAGMA secure_delete = OFF")?;
        let transaction = connection.unchecked_transaction()?;
        release_free_pages(connection)?;
        transaction.commit()?;
    }
    let backup = backup_path(path, version);
    if let Err(error) = connection.backup(MAIN_DB, &backup, None::<fn(rusqlite::backup::Progress)>) {
        // Part of a copy would only take what little room there is.
        let _ = std::fs::remove_file(backup);
        return Err(error.into());
    }
    // The connection that wrote it was not ours, so on macOS it did not sync fully.
    fs_err::OpenOptions::new().write(true).open(&backup)?.sync_all()?;
    Ok(fs_err::set_permissions(backup, fs_err::metadata(path)?.permissions())?)
}

fn backup_path(database: &Path, version: u32) -> PathBuf {
    database.with_added_extension(format!("v{version}.bak"))
}

/// The copies that were made before migrations.
pub fn backups(database: &Path) -> Vec<PathBuf> {
    (1..SCHEMA_VERSION).map(|version| backup_path(database, version)).filter(|path| path.exists()).collect()
}

/// Takes those copies along with a database that moves.
pub fn move_backups(from: &Path, to: &Path) -> Result<()> {
    for version in (1..SCHEMA_VERSION).filter(|&version| backup_path(from, version).exists()) {
        fs_err::rename(backup_path(from, version), backup_path(to, version))?;
    }
    Ok(())
}

/// Shrinks the file by its unused pages. Call it in a transaction.
pub fn release_free_pages(connection: &Connection) -> Result<()> {
    // The pragma frees one page for each row that is taken from it.
    let mut statement = connection.prepare("PRAGMA incremental_vacuum")?;
    let mut pages = statement.query([])?;
    while pages.next()?.is_some() {}
    Ok(())
}
