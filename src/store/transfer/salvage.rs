//! Reading what is left of a damaged database.

use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use crate::error::{Error, Result};
use crate::model::run::Run;
use crate::store::{Detail, RunKey, SCHEMA_VERSION, Store, migrate};

/// Keys are consecutive unless runs were pruned. A wider gap than this is taken for a key that is itself damaged.
const WIDEST_GAP: i64 = 1 << 20;

impl Store {
    /// Visits each run in the file, in stored order, with `None` for one that cannot be read whole. Writes nothing.
    pub fn salvage(path: &Path, mut visit: impl FnMut(Option<Run>) -> Result<()>) -> Result<()> {
        let store = Self::open_damaged(path).map_err(|error| {
            Error::new(format!("nothing can be salvaged from {}", path.display()))
                .detail(error.message)
                .hint("check that it is the right file; if it is, only a backup can help")
        })?;
        store.snapshot(|| {
            let known = store.reachable_keys();
            let mut exists = store.connection.prepare("SELECT 1 FROM run WHERE id = ?")?;
            for (index, &first) in known.iter().enumerate() {
                let next = known.get(index + 1).filter(|next| next.saturating_sub(first) <= WIDEST_GAP);
                for key in (first..=next.map_or(first, |next| next - 1)).map(RunKey) {
                    if key.0 == first || !matches!(exists.exists([key]), Ok(false)) {
                        visit(store.load(key, Detail::Whole).ok())?;
                    }
                }
            }
            Ok(())
        })
    }

    fn open_damaged(path: &Path) -> Result<Self> {
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        // Despite its name, this is what has SQLite accept a file that is shorter than its header says.
        connection.execute_batch("PRAGMA writable_schema = ON")?;
        match migrate::version(&connection, path)? {
            SCHEMA_VERSION => Ok(Self::new(connection, path)),
            0 => Err(Error::new("it holds no history")),
            _ => Err(Error::new("an older pipeline wrote it, and only that version can read it as it is")),
        }
    }

    /// A scan ends at the first damaged page, so each list of runs is read from both ends.
    fn reachable_keys(&self) -> Vec<i64> {
        let mut keys = Vec::new();
        for order in ["id", "id DESC", "started_at", "started_at DESC", "uuid", "uuid DESC"] {
            let Ok(mut statement) = self.connection.prepare(&format!("SELECT id FROM run ORDER BY {order}")) else {
                continue;
            };
            let rows = statement.query_map([], |row| row.get::<_, i64>(0));
            keys.extend(rows.into_iter().flatten().map_while(Result::ok));
            keys.sort_unstable();
            keys.dedup();
        }
        keys
    }
}
