//! Saying why a result is empty.

use strum::VariantArray;

use crate::cli::{Environment, remark};
use crate::error::{Error, Result};
use crate::model::text::{count, shorten};
use crate::store::Store;
use crate::store::query::{Field, Filter, Survey};

/// Tells stderr why there are no rows. `lacking` ends the sentence "3 runs match, but none has ...".
pub fn explain(environment: &Environment, store: Option<&Store>, filter: &Filter, lacking: &str) -> Result<()> {
    let total = store.map_or(Ok(0), |store| store.count_runs(&Filter::all(filter.now)))?;
    let explanation = match store {
        Some(store) if total > 0 => store.survey(|survey| among(survey, total, filter, lacking))?,
        _ => no_history(environment)?,
    };
    remark(explanation);
    Ok(())
}

pub(super) fn no_history(environment: &Environment) -> Result<Error> {
    Ok(Error::new(format!("no runs have been recorded yet in {}", environment.history_path()?.display()))
        .hint("`pipeline start` or `pipeline exec` records one; --db reads another history"))
}

fn among(survey: &Survey, total: usize, filter: &Filter, lacking: &str) -> Result<Error> {
    if let Some(unknown) = unknown_name(survey, filter, Field::VARIANTS)? {
        return Ok(unknown);
    }
    Ok(match survey.count_runs(filter)? {
        0 => Error::new(format!("the history has {}, but none matches the filters", count(total, "run")))
            .hint("widen or drop a filter; `pipeline history` lists the latest runs"),
        1 => Error::new(format!("1 run matches, but it does not have {lacking}")),
        matching => Error::new(format!("{matching} runs match, but none has {lacking}")),
    })
}

/// About the first of these fields for which the filter gives only names that no run has.
pub(super) fn unknown_name(survey: &Survey, filter: &Filter, fields: &[Field]) -> Result<Option<Error>> {
    for &field in fields {
        let given = filter.names(field);
        let Some(first) = given.first() else { continue };
        let known = survey.known_names(field)?;
        if !given.iter().any(|name| known.binary_search(&name.as_str()).is_ok()) {
            return Ok(Some(no_such_name(field, first, &known)));
        }
    }
    Ok(None)
}

fn no_such_name(field: Field, given: &str, known: &[&str]) -> Error {
    // Names of steps are short, and titles of tasks are long and many.
    let mut shortest = known.to_vec();
    shortest.sort_by_key(|name| name.len());
    shortest.truncate(100);
    let listed = match known {
        [] => format!("no run has a {field} at all"),
        _ => format!("known: {}", shorten(&shortest.join(", "), 200)),
    };
    Error::new(format!("no run has the {field} \"{}\"", shorten(given, 100)))
        .detail(listed)
        .hint(format!("give a known name in full, or drop --{field}"))
        .suggest(given, known.iter().copied())
}
