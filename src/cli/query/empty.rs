//! Saying why a result is empty.

use crate::cli::{Environment, remark};
use crate::error::{Error, Result};
use crate::model::text::{count, shorten};
use crate::store::Store;
use crate::store::query::{Dimension, Filter};

/// Tells stderr why there are no rows. `lacking` ends the sentence "3 runs match, but none has ...".
pub fn explain(environment: &Environment, store: Option<&Store>, filter: &Filter, lacking: &str) -> Result<()> {
    let total = store.map_or(Ok(0), |store| store.count_runs(&Filter::all(filter.now)))?;
    let explanation = match store {
        Some(store) if total > 0 => among(store, total, filter, lacking)?,
        _ => no_history(environment)?,
    };
    remark(explanation);
    Ok(())
}

/// For a command that is about one run.
pub(super) fn require_runs(environment: &Environment) -> Result<()> {
    environment.refuse_missing_database()?;
    if environment.history_path()?.exists() { Ok(()) } else { Err(no_history(environment)?) }
}

pub(super) fn no_history(environment: &Environment) -> Result<Error> {
    Ok(Error::new(format!("no runs have been recorded yet in {}", environment.history_path()?.display()))
        .hint("`pipeline start` or `pipeline exec` records one; --db reads another history"))
}

fn among(store: &Store, total: usize, filter: &Filter, lacking: &str) -> Result<Error> {
    for (dimension, given) in filter.names() {
        if let Some(unknown) = unknown_name(store, dimension, given)? {
            return Ok(unknown);
        }
    }
    Ok(match store.count_runs(filter)? {
        0 => Error::new(format!("the history has {}, but none matches the filters", count(total, "run")))
            .hint("widen or drop a filter; `pipeline history` lists the latest runs"),
        1 => Error::new(format!("1 run matches, but it does not have {lacking}")),
        matching => Error::new(format!("{matching} runs match, but none has {lacking}")),
    })
}

/// If names are given and no run has any of them, says so of the first.
pub(super) fn unknown_name(store: &Store, dimension: Dimension, given: &[String]) -> Result<Option<Error>> {
    let Some(first) = given.first() else { return Ok(None) };
    let known = store.known_names(dimension)?;
    let any_known = given.iter().any(|name| known.binary_search(name).is_ok());
    Ok((!any_known).then(|| no_such_name(dimension, first, &known)))
}

fn no_such_name(dimension: Dimension, given: &str, known: &[String]) -> Error {
    // Names of steps are short, and titles of tasks are long and many.
    let mut shortest = known.to_vec();
    shortest.sort_by_key(|name| name.len());
    shortest.truncate(100);
    let listed = match known {
        [] => format!("no run has a {dimension} at all"),
        _ => format!("known: {}", shorten(&shortest.join(", "), 200)),
    };
    Error::new(format!("no run has the {dimension} \"{}\"", shorten(given, 100)))
        .detail(listed)
        .hint(format!("give a known name in full, or drop --{dimension}"))
        .suggest(given, known.iter().map(String::as_str))
}
