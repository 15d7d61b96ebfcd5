//! What a model's responses used and cost.

mod price;
mod sum;
pub mod timeline;

pub use price::Price;
use serde::{Deserialize, Serialize};
pub use sum::{ModelSum, UsageSum};

use super::id::Fingerprint;
use super::time::Timestamp;

/// The sum over the responses of an attempt or of a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UsageTotals {
    /// The one that cost most.
    pub model: String,
    pub input_tokens: i64,
    pub output_tokens: i64,
    pub cache_write_tokens: i64,
    pub cache_read_tokens: i64,
    /// An estimate at list price. Unknown if a model has no price.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

coded_enum! {
    /// Who asked the model.
    ResponseKind {
        Main = 0,
        Subagent = 1,
        Compaction = 2,
        /// Another model that was consulted within a response.
        Advisor = 3,
    }
}

/// What many responses have in common.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ResponseSource {
    pub session_id: String,
    pub kind: ResponseKind,
    pub model: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ResponseGroup {
    pub source: ResponseSource,
    pub responses: Vec<Response>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Response {
    /// The same in every transcript and every history that has the response.
    pub id: Fingerprint,
    pub at: Timestamp,
    pub used: Used,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// The attempt that it belongs to, in the run that holds it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempt: Option<AttemptIndex>,
}

/// A step's place in its run and an attempt's in that step, both from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AttemptIndex {
    pub step: u32,
    pub index: u32,
}

/// All that the cost of a response depends on, besides its model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Used {
    pub input_tokens: u32,
    pub output_tokens: u32,
    pub cache_write_tokens: u32,
    /// The part of `cache_write_tokens` that is kept for an hour.
    #[serde(skip_serializing_if = "is_zero")]
    pub cache_write_1h_tokens: u32,
    pub cache_read_tokens: u32,
    #[serde(skip_serializing_if = "is_zero")]
    pub web_searches: u32,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub fast: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub us_only: bool,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

pub fn count_responses(groups: &[ResponseGroup]) -> usize {
    groups.iter().map(|group| group.responses.len()).sum()
}

/// Names one file of a session's transcript, wherever the client has put it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct TranscriptId {
    pub session_id: String,
    /// Empty for the main agent's.
    pub file: String,
}

/// How far a transcript has been read.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Bookmark {
    /// Just after a line end.
    pub offset: u64,
    /// Of the bytes just before `offset`. It shows whether the file is still the one that was read.
    pub tail: Option<Fingerprint>,
    /// The model of the last compaction that began. The line with its counts does not repeat it.
    pub compacting_model: Option<String>,
    pub has_readable: bool,
    pub has_unreadable: bool,
}

impl Bookmark {
    /// The transcript has responses, and none could be read.
    pub fn is_unreadable(&self) -> bool {
        self.has_unreadable && !self.has_readable
    }
}

/// What was new in one transcript.
#[derive(Debug, Clone, PartialEq)]
pub struct Reading {
    pub transcript: TranscriptId,
    pub bookmark: Bookmark,
    pub groups: Vec<ResponseGroup>,
}
