//! Models' names and list prices.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::model::usage::Price;
use crate::workspace::yaml;

const LIST_PRICES: &str = include_str!("prices.yaml");
pub(super) const FAMILY: &str = "claude-";

/// The list prices with the project's own in place of them, by `model_name`.
pub fn with_overrides(overrides: &BTreeMap<String, Price>) -> Result<BTreeMap<String, Price>> {
    let mut prices: BTreeMap<String, Price> = yaml::parse(LIST_PRICES, 1)?.deserialize()?;
    prices.extend(overrides.iter().map(|(model, price)| (model_name(model).to_owned(), *price)));
    Ok(prices)
}

/// One name for a model, however Anthropic, Bedrock or Vertex spell it. Other makers' models keep theirs.
pub(super) fn model_name(spelling: &str) -> &str {
    let Some(start) = spelling.find(FAMILY) else { return spelling };
    let name = spelling[start..].split(['[', '@', ':']).next().unwrap_or_default();
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let name = without_last_part(name, |part| part.strip_prefix('v').is_some_and(is_number));
    let name = without_last_part(name, |part| part.len() == "20250514".len() && is_number(part));
    without_last_part(name, |part| part == "0")
}

fn without_last_part(name: &str, is_unwanted: impl Fn(&str) -> bool) -> &str {
    name.rsplit_once('-').filter(|(_, last)| is_unwanted(last)).map_or(name, |(rest, _)| rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_model_comes_to_one_name() {
        for (spelling, name) in [
            ("claude-opus-5-6", "claude-opus-5-6"),
            ("claude-sonnet-4-5[1m]", "claude-sonnet-4-5"),
            ("claude-opus-4-20250514", "claude-opus-4"),
            ("claude-opus-4-0", "claude-opus-4"),
            ("us.anthropic.claude-opus-4-6-v1", "claude-opus-4-6"),
            ("global.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5"),
            ("claude-3-5-sonnet-v2@20241022", "claude-3-5-sonnet"),
            ("qwen3:32b", "qwen3:32b"),
        ] {
            assert_eq!(model_name(spelling), name);
        }
    }

    #[test]
    fn every_listed_model_can_be_found_by_its_name() {
        let prices = with_overrides(&BTreeMap::new()).unwrap();
        assert!(prices.keys().all(|model| model_name(model) == model));
        assert_eq!(prices["claude-opus-5-6"], Price::FALLBACK);
    }
}
