//! Tokens and cost, in groups.

use std::collections::BTreeMap;

use strum::VariantNames;

use super::calendar::Period;
use crate::error::{Error, Result};
use crate::model::time::Timestamp;
use crate::model::usage::UsageSum;
use crate::model::usage::timeline::NEVER;
use crate::store::query::Filter;
use crate::store::{Store, UsageSlice};

/// A value of `--by`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum By {
    Day,
    Week,
    Month,
    Model,
    Session,
    Pipeline,
    Step,
    Branch,
    User,
    Project,
}

impl By {
    fn period(self) -> Option<Period> {
        match self {
            Self::Day => Some(Period::Day),
            Self::Week => Some(Period::Week),
            Self::Month => Some(Period::Month),
            _ => None,
        }
    }

    /// Its name in JSON and CSV.
    pub fn column(self) -> &'static str {
        if self == Self::Session { "session_id" } else { self.into() }
    }

    fn label(self, slice: &UsageSlice) -> Option<String> {
        match self {
            Self::Day | Self::Week | Self::Month => self.period().map(|period| period.name(slice.period_start)),
            Self::Model => Some(slice.source.model.clone()),
            Self::Session => Some(slice.source.session_id.clone()),
            Self::Pipeline => slice.pipeline.clone(),
            Self::Step => slice.step.clone(),
            Self::Branch => slice.source.branch.clone(),
            Self::User => slice.source.user.clone(),
            Self::Project => slice.source.project.clone(),
        }
    }
}

/// What to group by, with nothing twice and at most one period.
pub fn grouping(given: &[By]) -> Result<Vec<By>> {
    let mut by: Vec<By> = Vec::new();
    for next in given {
        if !by.contains(next) {
            by.push(*next);
        }
    }
    match by.iter().filter_map(|by| by.period()).collect::<Vec<_>>()[..] {
        [one, other, ..] => {
            Err(Error::usage(format!("--by cannot take both {one} and {other}")).hint("choose one of the two"))
        }
        _ if by.is_empty() => Ok(vec![By::Day]),
        _ => Ok(by),
    }
}

pub struct UsageRow {
    /// One for each value of `--by`.
    pub labels: Vec<Option<String>>,
    pub sum: UsageSum,
}

#[derive(Default)]
pub struct Usage {
    /// The latest period first, and within it the dearest.
    pub rows: Vec<UsageRow>,
    pub total: UsageSum,
}

pub fn measure(store: &Store, filter: &Filter, by: &[By]) -> Result<Usage> {
    let period = by.iter().find_map(|by| by.period());
    let period_around = |at| period.map_or(Timestamp(0)..NEVER, |period| period.around(at));
    let mut groups: BTreeMap<_, UsageSum> = BTreeMap::new();
    let mut total = UsageSum::default();
    store.usage_slices(filter, period_around, |slice| {
        let labels: Vec<_> = by.iter().map(|by| by.label(&slice)).collect();
        groups.entry((slice.period_start, labels)).or_default().add(&slice.source.model, &slice.sum);
        total.add(&slice.source.model, &slice.sum);
    })?;
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by(|((one_start, _), one), ((other_start, _), other)| {
        other_start.cmp(one_start).then(other.spent_usd().total_cmp(&one.spent_usd()))
    });
    Ok(Usage { rows: groups.into_iter().map(|((_, labels), sum)| UsageRow { labels, sum }).collect(), total })
}
