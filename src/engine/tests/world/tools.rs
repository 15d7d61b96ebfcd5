//! Checks as functions of the files.

use super::repository::Files;
use crate::model::check::{Check, Rule, Script};

/// What a file can hold.
pub const FINE: &str = "fine";
/// `Tests` fail on it.
pub const BUG: &str = "bug";
/// `Lint` fails on it.
pub const SMELL: &str = "smell";
/// `Format` makes it fine.
pub const UNTIDY: &str = "untidy";
/// `Format` makes a bug of it.
pub const FRAGILE: &str = "fragile";
/// `Format` changes it every time.
pub const RESTLESS: &str = "restless";

pub const REPORT: &str = "coverage.out";

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Tool {
    /// Looks at the whole tree.
    Tests,
    /// Looks only at the `*.rs` files that it is given.
    Lint,
    /// Rewrites files, and passes.
    Format,
    /// Writes a new report each time, and passes.
    Coverage,
    /// "The new test fails", which is marked `once`.
    Red,
}

impl Tool {
    pub fn declaration(self) -> Check {
        let (arguments, files) = if self == Self::Lint { (" $OUTPUT_PATH", vec!["*.rs".into()]) } else { ("", vec![]) };
        let rule = Rule::CustomCommand { command: Script(format!("{self}{arguments}")) };
        Check { name: Some(self.to_string()), files, once: self == Self::Red, ..Check::new(rule) }
    }

    pub fn of(check: &Check) -> Self {
        check.title().parse().unwrap()
    }

    pub fn passes(self, files: &Files, given: &[String]) -> bool {
        let has_bug = files.values().any(|text| text == BUG);
        match self {
            Self::Tests => !has_bug,
            Self::Red => has_bug,
            Self::Lint => given.iter().all(|path| files.get(path).is_none_or(|text| text != SMELL)),
            Self::Format | Self::Coverage => true,
        }
    }

    /// Makes its changes to the files. No two runs have the same `serial`.
    pub fn rewrite(self, files: &mut Files, serial: usize) {
        match self {
            Self::Coverage => drop(files.insert(REPORT.to_owned(), serial.to_string())),
            Self::Format => files.values_mut().for_each(|text| *text = formatted(text, serial)),
            Self::Tests | Self::Lint | Self::Red => {}
        }
    }
}

fn formatted(text: &str, serial: usize) -> String {
    match text {
        UNTIDY => FINE.to_owned(),
        FRAGILE => BUG.to_owned(),
        _ if text.starts_with(RESTLESS) => format!("{RESTLESS} {serial}"),
        _ => text.to_owned(),
    }
}

pub fn declare(tools: &[Tool]) -> Vec<Check> {
    tools.iter().map(|tool| tool.declaration()).collect()
}
