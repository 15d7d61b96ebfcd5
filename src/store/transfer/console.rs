//! A person's own SQL, which may read the public views and do nothing else.

use std::borrow::Cow;
use std::path::Path;
use std::sync::mpsc;

use rusqlite::config::DbConfig;
use rusqlite::functions::FunctionFlags;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, Statement};

use super::functions;
use crate::error::{Error, Result};
use crate::model::id::RunId;
use crate::model::time::{Millis, Timestamp};
use crate::store::{Store, migrate};

pub const VIEWS: [&str; 7] = ["runs", "steps", "step_totals", "checks", "events", "responses", "prunings"];

/// The pragmas that describe a view. All others are refused, as many write when they are given a value.
const DESCRIBING_PRAGMAS: [&str; 3] = ["table_info", "table_xinfo", "table_list"];

const JULIAN_DAY_OF_1970: f64 = 2_440_587.5;

/// One value of a query or an export. A person's own query gives only the first four kinds.
#[derive(Debug, Clone, PartialEq)]
pub enum Value<'a> {
    Null,
    Integer(i64),
    Real(f64),
    /// A blob arrives as hex digits.
    Text(Cow<'a, str>),
    /// The name of a status or another code.
    Word(&'static str),
    Json(&'a str),
    Id(RunId),
    Time(Timestamp),
}

pub struct Console {
    connection: Connection,
    /// The private tables that a statement has tried to read.
    private_reads: mpsc::Receiver<String>,
}

pub struct Query<'a> {
    console: &'a Console,
    statement: Statement<'a>,
}

impl Console {
    /// With no history yet, the views are there and empty.
    pub fn new(store: Option<Store>, now: Timestamp) -> Result<Self> {
        let mut connection = match store {
            Some(store) => store.connection,
            None => {
                let mut empty = Connection::open_in_memory()?;
                migrate::upgrade(&mut empty, Path::new("an empty history"))?;
                empty
            }
        };
        // The views ask this for the time, and must see runs expire when every other command does.
        let flags = FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_INNOCUOUS;
        let julian_day = JULIAN_DAY_OF_1970 + now.0 as f64 / Millis::DAY.0 as f64;
        connection.create_scalar_function("julianday", 0, flags, move |_| Ok(julian_day))?;
        functions::add_to(&connection)?;

        let tables: Vec<String> = connection
            .prepare("SELECT name FROM sqlite_schema WHERE type = 'table'")?
            .query_map([], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        connection.execute_batch("PRAGMA query_only = ON")?;
        // SQLite would otherwise take a misspelt "column" for text, and give it as the value of every row.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
        connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
        let (sender, private_reads) = mpsc::channel();
        connection.authorizer(Some(move |context: AuthContext<'_>| match context.action {
            // A private table has codes where its view has names, so a query on it would quietly match nothing.
            // SQLite reports a read of no column, as for count(*), without the view that it came through.
            AuthAction::Read { table_name, column_name }
                if !column_name.is_empty()
                    && tables.iter().any(|table| table == table_name)
                    && !context
                        .accessor
                        .is_some_and(|accessor| VIEWS.iter().any(|view| view.eq_ignore_ascii_case(accessor))) =>
            {
                let _ = sender.send(table_name.to_owned());
                Authorization::Deny
            }
            AuthAction::Read { .. } | AuthAction::Select | AuthAction::Function { .. } | AuthAction::Recursive => {
                Authorization::Allow
            }
            AuthAction::Pragma { pragma_name, .. }
                if DESCRIBING_PRAGMAS.iter().any(|name| name.eq_ignore_ascii_case(pragma_name)) =>
            {
                Authorization::Allow
            }
            _ => Authorization::Deny,
        }))?;
        Ok(Self { connection, private_reads })
    }

    pub fn prepare(&self, sql: &str) -> Result<Query<'_>> {
        let statement = self.connection.prepare(sql).map_err(|error| self.explain(error))?;
        if !statement.readonly() {
            return Err(read_only());
        }
        Ok(Query { console: self, statement })
    }

    /// A mistake in the query is the person's to fix, unlike a fault of the database.
    fn explain(&self, error: rusqlite::Error) -> Error {
        let views = format!("the views are {}", VIEWS.join(", "));
        if let Ok(table) = self.private_reads.try_recv() {
            return Error::new(format!("the table \"{table}\" is private, and may change in any release"))
                .detail(views)
                .hint("query one of the views")
                .suggest(&table, VIEWS);
        }
        let message = match &error {
            rusqlite::Error::MultipleStatement => {
                return Error::new("there is more than one statement").hint("give one query at a time");
            }
            rusqlite::Error::SqlInputError { msg, .. } => msg.clone(),
            other => other.to_string(),
        };
        match error.sqlite_error_code() {
            Some(ErrorCode::AuthorizationForStatementDenied | ErrorCode::ReadOnly) => return read_only(),
            _ if message.starts_with("cannot modify") || message == "not authorized" => return read_only(),
            None | Some(ErrorCode::Unknown | ErrorCode::TooBig | ErrorCode::TypeMismatch) => {}
            Some(_) => return error.into(),
        }
        let failure = Error::new(format!("the query failed: {message}"));
        if let Some(name) = message.strip_prefix("no such column: ") {
            let columns = VIEWS.map(|view| self.columns_of(view));
            let listed = VIEWS.iter().zip(&columns).map(|(view, names)| format!("{view}: {}", names.join(", ")));
            let name =
                name.split(" - ").next().and_then(|name| name.rsplit('.').next()).unwrap_or(name).trim_matches('"');
            let others = columns.iter().flatten().map(String::as_str).filter(|column| *column != name);
            return listed.fold(failure, Error::detail).hint("text goes in single quotes").suggest(name, others);
        }
        let failure = failure.detail(views);
        let near = |keyword: &str| message.to_lowercase().starts_with(&format!("near \"{keyword}\""));
        match (message.strip_prefix("no such table: "), ["commit", "check"].into_iter().find(|word| near(word))) {
            (Some(name), _) => failure.hint("query one of the views").suggest(name, VIEWS),
            (_, Some(word)) => failure.hint(format!("{word} is an SQL keyword: write the column as \"{word}\"")),
            _ => failure
                .hint("the dialect is SQLite's; `pipeline sql 'PRAGMA table_info(steps)'` lists a view's columns"),
        }
    }

    fn columns_of(&self, view: &str) -> Vec<String> {
        let statement = self.connection.prepare(&format!("SELECT * FROM {view}"));
        statement.map(|statement| Query { console: self, statement }.columns()).unwrap_or_default()
    }
}

fn read_only() -> Error {
    Error::new("`pipeline sql` only reads, and that statement does more than read")
        .detail(format!("the views are {}", VIEWS.join(", ")))
        .hint("write a SELECT; `pipeline db prune` deletes runs, and `pipeline db backup` copies the database")
}

impl Query<'_> {
    pub fn columns(&self) -> Vec<String> {
        self.statement.column_names().map(str::to_owned).collect()
    }

    /// Gives each row to `visit`, until that returns false.
    pub fn run(mut self, mut visit: impl FnMut(Vec<Value>) -> Result<bool>) -> Result<()> {
        let width = self.statement.column_count();
        let mut rows = self.statement.query([]).map_err(|error| self.console.explain(error))?;
        while let Some(row) = rows.next().map_err(|error| self.console.explain(error))? {
            let values = (0..width).map(|index| {
                Ok(match row.get_ref(index)? {
                    ValueRef::Null => Value::Null,
                    ValueRef::Integer(number) => Value::Integer(number),
                    ValueRef::Real(number) => Value::Real(number),
                    ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text)),
                    ValueRef::Blob(bytes) => Value::Text(bytes.iter().map(|byte| format!("{byte:02x}")).collect()),
                })
            });
            if !visit(values.collect::<Result<_>>()?)? {
                break;
            }
        }
        Ok(())
    }
}
