//! Opening the database, and transactions.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, MAIN_DB, OpenFlags};

use super::lock::WriteLock;
use super::migrate::{self, SCHEMA_VERSION};
use super::{failure, journal};
use crate::error::{Error, Result};

/// Holds most of the index of a million run ids.
const BULK_CACHE_KIB: i64 = 48_000;

const GIVE_WAY: Duration = Duration::from_millis(2);

pub struct Store {
    pub(super) connection: Connection,
    path: PathBuf,
    /// Why a file in an older format could not be migrated. `connection` is then to a temporary copy that was.
    migration_failure: Option<Error>,
}

impl Store {
    /// The history at `path`, or `None` if nothing has been recorded there. Creates no file.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        if !path.try_exists().map_err(|error| Error::from(error).at(path.display()))? {
            return Ok(None);
        }
        let mut store = Self::connect(path, OpenFlags::empty())?;
        match migrate::version(&store.connection, path)? {
            0 => return Ok(None),
            SCHEMA_VERSION => {}
            _ => store.upgrade_or_copy()?,
        }
        Ok(Some(store))
    }

    /// The history at `path`, made if need be.
    pub fn create(path: &Path) -> Result<Self> {
        if let Some(store) = Self::open(path)? {
            return Ok(store);
        }
        if let Some(directory) = path.parent() {
            fs_err::create_dir_all(directory)?;
        }
        let mut store = Self::connect(path, OpenFlags::SQLITE_OPEN_CREATE)?;
        store.upgrade()?;
        Ok(store)
    }

    fn connect(path: &Path, flags: OpenFlags) -> Result<Self> {
        Ok(Self::new(journal::connect(path, flags)?, path))
    }

    pub(super) fn new(connection: Connection, path: &Path) -> Self {
        Self { connection, path: path.to_owned(), migration_failure: None }
    }

    /// A read-only file or a full disk must not stop the history from being read.
    fn upgrade_or_copy(&mut self) -> Result<()> {
        let Err(error) = self.upgrade() else { return Ok(()) };
        self.connection = migrate::upgraded_copy(&self.connection).map_err(|_| error.clone())?;
        self.migration_failure = Some(error);
        Ok(())
    }

    fn upgrade(&mut self) -> Result<()> {
        failure::check_writable(&self.path)?;
        let lock = WriteLock::take(&self.path)?;
        migrate::upgrade(&mut self.connection, &self.path)?;
        lock.fill_reserve();
        Ok(())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn has_wal(&self) -> Result<bool> {
        Ok(self.connection.pragma_query_value(None, "journal_mode", |row| row.get::<_, String>(0))? == "wal")
    }

    /// Whether other connections can read beside this one without holding up a writer.
    pub(super) fn shares_wal(&self) -> Result<bool> {
        let locking: String = self.connection.pragma_query_value(None, "locking_mode", |row| row.get(0))?;
        Ok(self.has_wal()? && locking == "normal")
    }

    /// Runs `read` on one consistent state of the database. Inside a transaction, that is the transaction's.
    pub fn snapshot<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        let _transaction =
            self.connection.is_autocommit().then(|| self.connection.unchecked_transaction()).transpose()?;
        read()
    }

    /// A number that differs once another connection has committed.
    pub fn generation(&self) -> Result<i64> {
        Ok(self.connection.prepare_cached("PRAGMA data_version")?.query_row([], |row| row.get(0))?)
    }

    /// Enlarges the page cache for work on every run. Ids are random, so such work jumps about in their index.
    pub fn expect_bulk_work(&self) -> Result<()> {
        Ok(self.connection.pragma_update(None, "cache_size", -BULK_CACHE_KIB)?)
    }

    /// Takes the write lock and begins a transaction.
    pub fn write(&self) -> Result<Writer<'_>> {
        if let Some(error) = &self.migration_failure {
            return Err(error.clone());
        }
        let lock = WriteLock::take(&self.path)?;
        let begun = self.connection.execute_batch("BEGIN IMMEDIATE");
        let writer = Writer { store: self, _lock: lock };
        // On a read-only connection SQLite begins the transaction without complaint.
        if begun.is_err() || self.connection.is_readonly(MAIN_DB)? {
            failure::check_writable(&self.path)?;
        }
        begun?;
        Ok(writer)
    }
}

/// A write transaction. Dropping it rolls back what was not committed, and then lets go of the lock.
pub struct Writer<'a> {
    store: &'a Store,
    _lock: WriteLock,
}

impl Writer<'_> {
    /// Once this returns the change is on disk. The lock is still held.
    pub fn commit(&self) -> Result<()> {
        Ok(self.connection.execute_batch("COMMIT")?)
    }

    /// Ends one transaction of a long job. The lock has no queue, so those who were waiting get a moment to take it.
    pub fn commit_and_give_way(self) -> Result<()> {
        self.commit()?;
        drop(self);
        std::thread::sleep(GIVE_WAY);
        Ok(())
    }
}

impl Deref for Writer<'_> {
    type Target = Store;

    fn deref(&self) -> &Store {
        self.store
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        if !self.connection.is_autocommit() {
            // If this fails too, closing the connection rolls back.
            let _ = self.connection.execute_batch("ROLLBACK");
        }
    }
}
