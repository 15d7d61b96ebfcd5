//! One line of a transcript, as far as it tells of usage. The format is the client's, and may change.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::claude::prices::{FAMILY, model_name};
use crate::model::id::Fingerprint;
use crate::model::time::Timestamp;
use crate::model::usage::{ResponseKind, Used};

/// The client's own messages, such as errors, pass as responses of this model.
const SYNTHETIC: &str = "<synthetic>";

/// Serde borrows a `Cow` only where it is a field itself, and not inside an `Option`.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

fn text<'a>(field: &'a Option<Text>) -> Option<&'a str> {
    field.as_ref().map(|text| &*text.0).filter(|text| !text.is_empty())
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    #[serde(rename = "type")]
    kind: Option<Text<'a>>,
    uuid: Option<Text<'a>>,
    timestamp: Option<Text<'a>>,
    session_id: Option<Text<'a>>,
    /// Set on the lines that a fork copied from its parent.
    request_session_id: Option<Text<'a>>,
    request_id: Option<Text<'a>>,
    requested_model: Option<Text<'a>>,
    git_branch: Option<Text<'a>>,
    is_sidechain: Option<bool>,
    message: Option<Message<'a>>,
    attachment: Option<ModelCall<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Message<'a> {
    id: Option<Text<'a>>,
    model: Option<Text<'a>>,
    usage: Option<Usage<'a>>,
}

/// A compaction has one line with `sent` and a later one with `came`.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct ModelCall<'a> {
    source: Option<Text<'a>>,
    sent: Option<Message<'a>>,
    came: Option<Message<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Usage<'a> {
    input_tokens: u32,
    output_tokens: u32,
    cache_creation_input_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
    cache_creation: Option<CacheCreation>,
    server_tool_use: Option<ServerToolUse>,
    speed: Option<Text<'a>>,
    inference_geo: Option<Text<'a>>,
    /// Left loose, so that an entry of a new kind cannot hide the response.
    iterations: Option<Vec<serde_json::Value>>,
}

#[derive(Deserialize)]
struct CacheCreation {
    ephemeral_1h_input_tokens: Option<u32>,
}

#[derive(Deserialize)]
struct ServerToolUse {
    web_search_requests: Option<u32>,
}

impl Usage<'_> {
    fn used(&self) -> Used {
        let written = self.cache_creation_input_tokens.unwrap_or(0);
        let for_an_hour = self.cache_creation.as_ref().and_then(|split| split.ephemeral_1h_input_tokens);
        Used {
            input_tokens: self.input_tokens,
            output_tokens: self.output_tokens,
            cache_write_tokens: written,
            cache_write_1h_tokens: for_an_hour.unwrap_or(0).min(written),
            cache_read_tokens: self.cache_read_input_tokens.unwrap_or(0),
            web_searches: self.server_tool_use.as_ref().and_then(|tools| tools.web_search_requests).unwrap_or(0),
            fast: text(&self.speed) == Some("fast"),
            us_only: text(&self.inference_geo) == Some("us"),
        }
    }

    /// The client adds these to a response's own counts, and no other kind of iteration.
    fn advice(&self) -> impl Iterator<Item = (&str, Used)> {
        let advice = self.iterations.iter().flatten().filter(|iteration| iteration["type"] == "advisor_message");
        advice.filter_map(|iteration| Some((iteration["model"].as_str()?, Usage::deserialize(iteration).ok()?.used())))
    }
}

/// A response, as one line gives it.
#[derive(Clone, Copy)]
pub(super) struct Found<'a> {
    pub id: Fingerprint,
    pub at: Timestamp,
    pub session: &'a str,
    pub kind: ResponseKind,
    pub model: &'a str,
    pub branch: Option<&'a str>,
    pub used: Used,
}

pub(super) enum Understood {
    /// It is a response, whether or not it counts.
    Yes,
    /// It is a response in a form that we do not know.
    No,
    NoResponse,
}

/// Gives `keep` the responses in a line of an agent's transcript. `session` serves if the line names none.
pub(super) fn read_response(bytes: &[u8], session: &str, keep: impl FnMut(Found)) -> Understood {
    let line = Line::parse(bytes).filter(|line| text(&line.kind) == Some("assistant"));
    match line.and_then(|line| line.responses(session, keep)) {
        Some(()) => Understood::Yes,
        None if looks_like_a_response(bytes) => Understood::No,
        None => Understood::NoResponse,
    }
}

fn looks_like_a_response(bytes: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Outline {
        #[serde(rename = "type")]
        kind: Option<String>,
        message: Option<MessageOutline>,
    }
    #[derive(Deserialize)]
    struct MessageOutline {
        usage: Option<IgnoredAny>,
    }
    let Ok(line) = serde_json::from_slice::<Outline>(bytes) else { return false };
    line.kind.as_deref() == Some("assistant") || line.message.is_some_and(|message| message.usage.is_some())
}

/// Like `read_response`, for the record of compactions. `model` carries over from one line to the next.
pub(super) fn read_compaction(bytes: &[u8], session: &str, model: &mut Option<String>, keep: impl FnOnce(Found)) {
    let Some(line) = Line::parse(bytes) else { return };
    let Some(call) = line.attachment.as_ref().filter(|call| text(&call.source) == Some("compact")) else { return };
    if let Some(sent) = &call.sent {
        *model = text(&sent.model).map(|spelling| model_name(spelling).to_owned());
    }
    let found = || {
        let id = fingerprint(text(&line.uuid)?, "");
        let used = call.came.as_ref()?.usage.as_ref()?.used();
        line.found(id, session, ResponseKind::Compaction, model.as_deref()?, used)
    };
    if let Some(found) = found() {
        keep(found);
    }
}

impl Line<'_> {
    fn parse(bytes: &[u8]) -> Option<Line<'_>> {
        // Checking the encoding of the whole line is quicker than of each key in it.
        serde_json::from_str(str::from_utf8(bytes).ok()?).ok()
    }

    /// `None` if something is missing.
    fn responses(&self, session: &str, mut keep: impl FnMut(Found)) -> Option<()> {
        let message = self.message.as_ref()?;
        let answered_by = text(&message.model)?;
        let session = text(&self.session_id).unwrap_or(session);
        let is_copy = text(&self.request_session_id).is_some_and(|original| original != session);
        if answered_by == SYNTHETIC || is_copy {
            return Some(());
        }
        let usage = message.usage.as_ref()?;
        // Some gateways give no request id, and use a message id again in other sessions.
        let id = fingerprint(text(&message.id)?, text(&self.request_id).unwrap_or(session));
        // The client prices the model that it asked for, but a cloud's alias for one says nothing.
        let model = text(&self.requested_model).filter(|model| model.contains(FAMILY)).unwrap_or(answered_by);
        let kind = if self.is_sidechain == Some(true) { ResponseKind::Subagent } else { ResponseKind::Main };
        let found = self.found(id, session, kind, model_name(model), usage.used())?;
        keep(found);
        for (index, (model, used)) in usage.advice().enumerate() {
            let id = fingerprint(&id.to_string(), &index.to_string());
            keep(Found { id, kind: ResponseKind::Advisor, model: model_name(model), used, ..found });
        }
        Some(())
    }

    fn found<'a>(
        &'a self,
        id: Fingerprint,
        session: &'a str,
        kind: ResponseKind,
        model: &'a str,
        used: Used,
    ) -> Option<Found<'a>> {
        let at = text(&self.timestamp)?.parse().ok()?;
        let session = text(&self.session_id).unwrap_or(session);
        let branch = text(&self.git_branch).filter(|branch| *branch != "HEAD");
        Some(Found { id, at, session, kind, model, branch, used })
    }
}

fn fingerprint(id: &str, scope: &str) -> Fingerprint {
    Fingerprint::of([id, scope].join("\n").as_bytes())
}
