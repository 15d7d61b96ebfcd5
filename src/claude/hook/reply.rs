//! What the hook says back.

use serde::Serialize;

use crate::error::Error;
use crate::model::text::{printable, shorten};

/// From 10,000 UTF-16 units on, the client swaps a text for a file path and a preview.
const LONGEST_TEXT: usize = 9_500;

/// One null field voids the whole reply, so whatever is absent is left out.
#[derive(Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reply {
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(rename = "continue", skip_serializing_if = "Option::is_none")]
    goes_on: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stop_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system_message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hook_specific_output: Option<Specific>,
    /// Lines for stderr.
    #[serde(skip)]
    pub log: Vec<String>,
}

#[derive(Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Specific {
    hook_event_name: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    permission_decision: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    permission_decision_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    additional_context: Option<String>,
}

/// Cuts a text to `limit` as the client counts, which is in UTF-16 units.
pub fn cut(text: &str, limit: usize) -> String {
    let mut units = 0;
    let fitting = text.chars().take_while(|c| {
        units += c.len_utf16();
        units <= limit
    });
    shorten(text, fitting.count()).into_owned()
}

fn fit(text: &str) -> Option<String> {
    Some(cut(&printable(text), LONGEST_TEXT))
}

impl Reply {
    /// Keeps the agent working, or refuses a typed command.
    pub fn block(reason: &str) -> Self {
        Self { decision: Some("block"), reason: fit(reason), ..Self::default() }
    }

    /// Ends the turn at once. No Stop follows.
    pub fn end_turn(reason: &str) -> Self {
        Self { goes_on: Some(false), stop_reason: fit(reason), ..Self::default() }
    }

    /// Refuses a tool call.
    pub fn deny(reason: &str) -> Self {
        let specific = Specific {
            hook_event_name: "PreToolUse",
            permission_decision: Some("deny"),
            permission_decision_reason: fit(reason),
            additional_context: None,
        };
        Self { hook_specific_output: Some(specific), ..Self::default() }
    }

    /// Tells the model something.
    pub fn context(event: &'static str, text: &str) -> Self {
        Self {
            hook_specific_output: Some(Specific {
                hook_event_name: event,
                additional_context: fit(text),
                ..Specific::default()
            }),
            ..Self::default()
        }
    }

    /// The hook itself could not work. The session goes on, and the person hears why.
    pub fn out_of_order(error: &Error) -> Self {
        Self::default().telling(&format!("pipeline could not work, so this was neither checked nor recorded: {error}"))
    }

    pub fn blocks(&self) -> bool {
        self.decision.is_some()
    }

    /// Adds the answer from a further history.
    pub fn merge(&mut self, other: Self) {
        self.decision = self.decision.or(other.decision);
        self.reason = self.reason.take().or(other.reason);
        self.goes_on = self.goes_on.or(other.goes_on);
        self.stop_reason = self.stop_reason.take().or(other.stop_reason);
        other.system_message.iter().for_each(|message| self.tell(message));
        self.log.extend(other.log);
        match (&mut self.hook_specific_output, other.hook_specific_output) {
            (Some(Specific { additional_context: Some(ours), .. }), Some(theirs)) => {
                *ours = cut(&format!("{ours}\n{}", theirs.additional_context.unwrap_or_default()), LONGEST_TEXT);
            }
            (ours, theirs) => *ours = ours.take().or(theirs),
        }
    }

    /// Adds a line for the person.
    pub fn tell(&mut self, text: &str) {
        self.system_message = match self.system_message.take() {
            Some(earlier) => fit(&format!("{earlier}\n{text}")),
            None => fit(text),
        };
    }

    pub fn telling(mut self, text: &str) -> Self {
        self.tell(text);
        self
    }

    /// `None` if there is nothing to say.
    pub fn json(&self) -> Option<String> {
        serde_json::to_string(self).ok().filter(|json| json != "{}")
    }
}
