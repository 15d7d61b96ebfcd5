//! Responses: storing them, giving them to attempts, and keeping the totals of attempts and runs.

mod assign;
mod record;
mod slices;
mod totals;
mod transfer;

use rusqlite::Row;
pub use slices::UsageSlice;

use super::RunKey;
use crate::model::usage::timeline::Owner;
use crate::model::usage::{AttemptIndex, ModelSum, ResponseSource, Used};

/// What `used_from` and `sum_from` read, from the table `response`.
const USED: &str = "response.input_tokens, response.output_tokens, response.cache_write_tokens, cache_write_1h_tokens,
                    response.cache_read_tokens, web_searches, fast, us_only, response.cost_usd";

/// What `source_from` reads, from the table `response_source`.
const SOURCE: &str = "session_id, kind, model, user, project, branch";

/// From the columns of `SOURCE`, which come first.
fn source_from(row: &Row) -> rusqlite::Result<ResponseSource> {
    Ok(ResponseSource {
        session_id: row.get(0)?,
        kind: row.get(1)?,
        model: row.get(2)?,
        user: row.get(3)?,
        project: row.get(4)?,
        branch: row.get(5)?,
    })
}

/// From the columns of `USED`, which begin at `first`.
fn used_from(row: &Row, first: usize) -> rusqlite::Result<(Used, Option<f64>)> {
    let used = Used {
        cache_write_1h_tokens: row.get(first + 3)?,
        web_searches: row.get(first + 5)?,
        fast: row.get(first + 6)?,
        us_only: row.get(first + 7)?,
        ..tokens_from(row, first)?
    };
    Ok((used, cost_from(row, first)?))
}

/// Leaves out what matters only to the price.
fn tokens_from(row: &Row, first: usize) -> rusqlite::Result<Used> {
    Ok(Used {
        input_tokens: row.get(first)?,
        output_tokens: row.get(first + 1)?,
        cache_write_tokens: row.get(first + 2)?,
        cache_read_tokens: row.get(first + 4)?,
        ..Used::default()
    })
}

fn cost_from(row: &Row, first: usize) -> rusqlite::Result<Option<f64>> {
    row.get(first + 8)
}

/// Every column that is read costs time, and a response that has its cost needs no price.
fn sum_from(row: &Row, first: usize) -> rusqlite::Result<ModelSum> {
    let cost_usd = cost_from(row, first)?;
    let used = if cost_usd.is_some() { tokens_from(row, first)? } else { used_from(row, first)?.0 };
    Ok(ModelSum::of(&used, cost_usd))
}

/// From the columns `position, seq`, which begin at `first`.
fn attempt_from(row: &Row, first: usize) -> rusqlite::Result<Option<AttemptIndex>> {
    let Some(step) = row.get(first)? else { return Ok(None) };
    Ok(Some(AttemptIndex { step, index: row.get(first + 1)? }))
}

/// From the columns `run, position, seq`, which begin at `first`.
fn owner_from(row: &Row, first: usize) -> rusqlite::Result<Option<Owner<RunKey>>> {
    let Some(run) = row.get(first)? else { return Ok(None) };
    Ok(Some(Owner { run, attempt: attempt_from(row, first + 1)? }))
}
