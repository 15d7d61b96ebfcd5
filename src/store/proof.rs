//! Finding what the history has on one content. Each query seeks in an index, so its time does not grow with the history.

use std::collections::{BTreeSet, HashSet};

use super::{RunKey, Store};
use crate::error::Result;
use crate::model::run::RunStatus;
use crate::model::snapshot::{Extent, ObjectId};

impl Store {
    /// Every way in which snapshots have been taken, the whole tree included.
    pub fn snapshot_extents(&self) -> Result<HashSet<Extent>> {
        let mut extents = HashSet::from([Extent::default()]);
        for table in ["attempt", "check_result"] {
            // DISTINCT would read every row. This jumps from each value to the next.
            let mut statement = self.connection.prepare(&format!(
                "WITH RECURSIVE found (scope) AS (
                   SELECT '' UNION ALL
                   SELECT (SELECT min(scope) FROM {table} WHERE snapshot NOTNULL AND scope > found.scope)
                   FROM found WHERE scope NOTNULL)
                 SELECT scope FROM found WHERE scope <> ''"
            ))?;
            for extent in statement.query_map([], |row| row.get(0))? {
                extents.insert(extent?);
            }
        }
        Ok(extents)
    }

    /// The runs that have a check result or an attempt on one of these snapshots.
    pub fn runs_on<'a>(&self, snapshots: impl Iterator<Item = (&'a Extent, &'a ObjectId)>) -> Result<BTreeSet<RunKey>> {
        let mut statement = self.connection.prepare(
            "SELECT run FROM attempt WHERE scope IS ?1 AND snapshot = ?2
             UNION SELECT run FROM check_result WHERE scope IS ?1 AND fingerprint = ?3 AND snapshot = ?2",
        )?;
        let mut runs = BTreeSet::new();
        for (extent, snapshot) in snapshots {
            for run in statement.query_map((extent, snapshot, snapshot.fingerprint()), |row| row.get(0))? {
                runs.insert(run?);
            }
        }
        Ok(runs)
    }

    /// The snapshot on which the latest success here ended, of this pipeline or of any. Only recent runs are searched.
    pub fn last_success(&self, pipeline: Option<&str>) -> Result<Option<(ObjectId, Extent)>> {
        let mut statement = self.connection.prepare(
            "SELECT snapshot, scope FROM run CROSS JOIN attempt a ON a.run = id
             WHERE id > (SELECT max(id) - 100 FROM run) AND NOT imported AND run.status = ?1
               AND pipeline = ifnull(?2, pipeline) AND snapshot NOTNULL
             ORDER BY id DESC, a.ended_at DESC LIMIT 1",
        )?;
        let mut successes = statement.query_map((RunStatus::Succeeded, pipeline), |row| row.try_into())?;
        Ok(successes.next().transpose()?)
    }
}
