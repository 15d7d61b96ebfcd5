//! What the history holds, for explaining why a filter found nothing.

use super::{Field, Filter};
use crate::error::Result;
use crate::store::Store;

impl Store {
    pub fn count_runs(&self, filter: &Filter) -> Result<usize> {
        let condition = filter.condition();
        let sql = format!("SELECT count(*) FROM run WHERE {}", condition.sql);
        Ok(self.connection.query_row(&sql, condition.params(), |row| row.get::<_, i64>(0))? as usize)
    }

    /// Every value that some run has.
    pub fn known_names(&self, field: Field) -> Result<Vec<String>> {
        let sql = match field.column() {
            Some(column) => format!("SELECT DISTINCT {column} FROM run WHERE {column} NOT NULL"),
            None => "SELECT DISTINCT name FROM step".to_owned(),
        };
        Ok(self.connection.prepare(&sql)?.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }
}
