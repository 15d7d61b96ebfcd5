//! Adding responses up.

use std::collections::BTreeMap;

use super::price::rounded;
use super::{Price, UsageTotals, Used};

/// A sum over responses of any models.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct UsageSum {
    models: BTreeMap<String, ModelSum>,
}

/// A sum over responses of one model.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct ModelSum {
    responses: i64,
    unpriced: i64,
    input_tokens: i64,
    output_tokens: i64,
    cache_write_tokens: i64,
    cache_read_tokens: i64,
    /// With the unpriced responses at the fallback price.
    spent_usd: f64,
}

impl ModelSum {
    pub fn of(used: &Used, cost_usd: Option<f64>) -> Self {
        Self {
            responses: 1,
            unpriced: cost_usd.is_none().into(),
            input_tokens: used.input_tokens.into(),
            output_tokens: used.output_tokens.into(),
            cache_write_tokens: used.cache_write_tokens.into(),
            cache_read_tokens: used.cache_read_tokens.into(),
            spent_usd: cost_usd.unwrap_or_else(|| Price::FALLBACK.cost_usd(used)),
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.responses += other.responses;
        self.unpriced += other.unpriced;
        self.input_tokens += other.input_tokens;
        self.output_tokens += other.output_tokens;
        self.cache_write_tokens += other.cache_write_tokens;
        self.cache_read_tokens += other.cache_read_tokens;
        self.spent_usd += other.spent_usd;
    }

    /// What a budget counts: a response with no cost is taken at the fallback price.
    pub fn spent_usd(&self) -> f64 {
        rounded(self.spent_usd)
    }
}

impl UsageSum {
    pub fn add(&mut self, model: &str, part: &ModelSum) {
        match self.models.get_mut(model) {
            Some(sum) => sum.add(part),
            None => drop(self.models.insert(model.to_owned(), *part)),
        }
    }

    fn whole(&self) -> ModelSum {
        let mut whole = ModelSum::default();
        self.models.values().for_each(|part| whole.add(part));
        whole
    }

    pub fn responses(&self) -> i64 {
        self.whole().responses
    }

    pub fn spent_usd(&self) -> f64 {
        self.whole().spent_usd()
    }

    /// The models that have responses with no cost, and how many.
    pub fn unpriced(&self) -> impl Iterator<Item = (&str, i64)> {
        self.models.iter().filter(|(_, sum)| sum.unpriced > 0).map(|(model, sum)| (model.as_str(), sum.unpriced))
    }

    /// `None` if there are no responses.
    pub fn totals(&self) -> Option<UsageTotals> {
        let (dearest, _) = self.models.iter().max_by(|a, b| a.1.spent_usd().total_cmp(&b.1.spent_usd()))?;
        let whole = self.whole();
        Some(UsageTotals {
            model: dearest.clone(),
            input_tokens: whole.input_tokens,
            output_tokens: whole.output_tokens,
            cache_write_tokens: whole.cache_write_tokens,
            cache_read_tokens: whole.cache_read_tokens,
            cost_usd: (whole.unpriced == 0).then(|| whole.spent_usd()),
        })
    }
}
