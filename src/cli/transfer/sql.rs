//! `pipeline sql`

use std::collections::HashSet;

use crate::cli::environment::now;
use crate::cli::query::{empty, output};
use crate::cli::{Environment, remark};
use crate::error::Result;
use crate::report::table::{Cell, Format};
use crate::store::query::Filter;
use crate::store::transfer::Console;
use crate::workspace::text;

/// A table is laid out in memory, unlike JSON and CSV.
const MOST_TABLE_ROWS: usize = 10_000;

/// Query the views runs, steps, step_totals, checks, events, responses and prunings with read-only SQL
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pipeline sql 'SELECT status, count(*) AS runs FROM runs GROUP BY status'
  pipeline sql \"SELECT step, error_message FROM steps WHERE status = 'failed'\" --format csv
  pipeline sql 'SELECT step, median(duration_ms), sum(cost_usd) FROM step_totals GROUP BY step'
  pipeline sql 'PRAGMA table_info(checks)'")]
pub struct Args {
    /// One statement in SQLite's dialect, or - to read it from stdin
    query: String,
    #[command(flatten)]
    format: output::FormatArg,
}

pub fn run(args: Args, environment: &Environment) -> Result<()> {
    let sql = if args.query == "-" { std::io::read_to_string(text::decoded(std::io::stdin()))? } else { args.query };
    let store = environment.history()?;
    let recorded = store.is_some();
    let console = Console::new(store, now())?;
    let query = console.prepare(&sql)?;
    let columns = distinct(query.columns());
    let mut rows = output::rows(args.format.format, &columns.iter().map(String::as_str).collect::<Vec<_>>());
    let limit = if args.format.format == Format::Table { MOST_TABLE_ROWS } else { usize::MAX };
    let mut found = 0;
    query.run(|values| {
        found += 1;
        if found <= limit {
            rows.row(&values.iter().map(Cell::from).collect::<Vec<_>>())?;
        }
        Ok(found <= limit)
    })?;
    rows.finish()?;
    if found > limit {
        remark(format_args!("these are the first {limit} rows; --format csv or --format json gives all"));
    } else if !recorded {
        empty::explain(environment, None, &Filter::default(), "rows")?;
    } else if found == 0 {
        remark("the query gave no rows");
    }
    Ok(())
}

/// Numbers a repeated name, as a reader of JSON would keep only one of the values.
fn distinct(names: Vec<String>) -> Vec<String> {
    let mut taken: HashSet<String> = names.iter().cloned().collect();
    let mut seen = HashSet::new();
    let rename = |name: String| {
        if seen.insert(name.clone()) {
            return name;
        }
        (2..).map(|number| format!("{name}_{number}")).find(|numbered| taken.insert(numbered.clone())).unwrap_or(name)
    };
    names.into_iter().map(rename).collect()
}
