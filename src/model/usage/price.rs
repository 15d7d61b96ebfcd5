//! From tokens to dollars.

use serde::de::{Error as _, Unexpected};
use serde::{Deserialize, Deserializer};

use super::Used;
use crate::model::id::Fingerprint;

const WEB_SEARCH_USD: f64 = 0.01;
const US_ONLY_FACTOR: f64 = 1.1;
const HIGHEST_RATE: f64 = 1e6;

/// A model's prices, in dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename = "price", rename_all = "camelCase")]
pub struct Price {
    #[serde(deserialize_with = "rate")]
    #[cfg_attr(test, schemars(range(min = 0, max = HIGHEST_RATE)))]
    pub input: f64,
    #[serde(deserialize_with = "rate")]
    #[cfg_attr(test, schemars(range(min = 0, max = HIGHEST_RATE)))]
    pub output: f64,
    /// Writing to the cache for five minutes. The default is 1.25 times `input`.
    #[serde(default, deserialize_with = "optional_rate")]
    #[cfg_attr(test, schemars(range(min = 0, max = HIGHEST_RATE)))]
    pub cache_write: Option<f64>,
    /// Writing to the cache for an hour. The default is twice `input`.
    #[serde(default, deserialize_with = "optional_rate")]
    #[cfg_attr(test, schemars(range(min = 0, max = HIGHEST_RATE)))]
    pub cache_write_1h: Option<f64>,
    /// Reading from the cache. The default is a tenth of `input`.
    #[serde(default, deserialize_with = "optional_rate")]
    #[cfg_attr(test, schemars(range(min = 0, max = HIGHEST_RATE)))]
    pub cache_read: Option<f64>,
    /// What fast mode multiplies the prices by.
    #[serde(default, deserialize_with = "optional_rate")]
    #[cfg_attr(test, schemars(range(min = 0, max = HIGHEST_RATE)))]
    pub fast_factor: Option<f64>,
    /// A surcharge on the whole of a request whose prompt is long.
    #[serde(default)]
    pub long_prompt: Option<LongPrompt>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename = "longPrompt")]
pub struct LongPrompt {
    /// The most tokens of input, cached or not, that have the usual prices.
    pub above: u32,
    /// What the prices are multiplied by beyond that.
    #[serde(deserialize_with = "rate")]
    #[cfg_attr(test, schemars(range(min = 0, max = HIGHEST_RATE)))]
    pub factor: f64,
}

fn rate<'de, D: Deserializer<'de>>(value: D) -> Result<f64, D::Error> {
    let text = String::deserialize(value).unwrap_or_default();
    let rate = text.parse().ok().filter(|rate| (0.0..=HIGHEST_RATE).contains(rate));
    rate.ok_or_else(|| D::Error::invalid_value(Unexpected::Str(&text), &"a number from 0 to 1000000, such as 2.5"))
}

fn optional_rate<'de, D: Deserializer<'de>>(value: D) -> Result<Option<f64>, D::Error> {
    rate(value).map(Some)
}

impl Price {
    /// What a budget counts for a model with no price. The client counts the same.
    pub const FALLBACK: Self = Self {
        input: 4.0,
        output: 20.0,
        cache_write: None,
        cache_write_1h: None,
        cache_read: Some(0.2),
        fast_factor: Some(2.0),
        long_prompt: None,
    };

    pub fn cost_usd(&self, used: &Used) -> f64 {
        let written_for_an_hour = used.cache_write_1h_tokens.min(used.cache_write_tokens);
        let parts = [
            (used.input_tokens, self.input),
            (used.output_tokens, self.output),
            (used.cache_write_tokens - written_for_an_hour, self.cache_write.unwrap_or(self.input * 1.25)),
            (written_for_an_hour, self.cache_write_1h.unwrap_or(self.input * 2.0)),
            (used.cache_read_tokens, self.cache_read.unwrap_or(self.input / 10.0)),
        ];
        let tokens: f64 = parts.into_iter().map(|(count, rate)| f64::from(count) * rate / 1e6).sum();
        rounded(tokens * self.factor(used) + f64::from(used.web_searches) * WEB_SEARCH_USD)
    }

    fn factor(&self, used: &Used) -> f64 {
        let prompt = used.input_tokens.saturating_add(used.cache_write_tokens).saturating_add(used.cache_read_tokens);
        let surcharges = [
            self.long_prompt.filter(|long| prompt > long.above).map(|long| long.factor),
            self.fast_factor.filter(|_| used.fast),
            used.us_only.then_some(US_ONLY_FACTOR),
        ];
        surcharges.into_iter().flatten().product()
    }

    /// Differs when any part of the price does.
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(format!("{self:?}").as_bytes())
    }
}

/// Drops the noise of binary fractions, so that a sum does not depend on the order of its parts.
pub(super) fn rounded(usd: f64) -> f64 {
    (usd * 1e10).round() / 1e10
}

#[cfg(test)]
mod tests {
    use super::*;

    const MILLION: u32 = 1_000_000;

    #[test]
    fn each_kind_of_token_has_its_own_rate() {
        let none = Used::default();
        let costs = [
            Used { input_tokens: MILLION, ..none },
            Used { output_tokens: MILLION, ..none },
            Used { cache_write_tokens: MILLION, ..none },
            Used { cache_write_tokens: MILLION, cache_write_1h_tokens: MILLION, ..none },
            Used { cache_read_tokens: MILLION, ..none },
        ];
        assert_eq!(costs.map(|used| Price::FALLBACK.cost_usd(&used)), [4.0, 20.0, 5.0, 8.0, 0.2]);
    }

    #[test]
    fn surcharges_multiply_tokens_and_not_searches() {
        let used = Used { input_tokens: MILLION, web_searches: 3, fast: true, us_only: true, ..Used::default() };
        assert_eq!(Price::FALLBACK.cost_usd(&used), 8.83);
    }

    #[test]
    fn a_long_prompt_raises_the_price_of_the_whole_request() {
        let price = Price { long_prompt: Some(LongPrompt { above: 100_000, factor: 5.0 }), ..Price::FALLBACK };
        let short = Used { cache_read_tokens: 100_000, output_tokens: 1000, ..Used::default() };
        assert_eq!(price.cost_usd(&short), 0.04);
        assert_eq!(price.cost_usd(&Used { input_tokens: 1, ..short }), 0.20002);
    }
}
