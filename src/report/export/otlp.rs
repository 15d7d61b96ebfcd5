//! A run as one OTLP/JSON trace, under OpenTelemetry's CI/CD names. Ids derive from the run's, so they never change.

use std::borrow::Cow;

use serde::Serialize;

use crate::model::id::Fingerprint;
use crate::model::run::{Attempt, EXPIRED, Metadata, Run, RunStatus, StepStatus};
use crate::model::time::{Millis, Timestamp};
use crate::model::usage::UsageTotals;
use crate::model::verdict::{CheckRecord, Outcome};
use crate::store::query::Filter;

/// Of the conventions' actions (BUILD, RUN and SYNC), the one that fits every pipeline.
const ACTION: &str = "RUN";
const KIND_INTERNAL: u8 = 1;
const KIND_SERVER: u8 = 2;
const STATUS_ERROR: u8 = 2;
/// OpenTelemetry's `error.type` for an error that has no class.
const OTHER_ERROR: &str = "_OTHER";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Request<'a> {
    resource_spans: [ResourceSpans<'a>; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ResourceSpans<'a> {
    resource: Resource<'a>,
    scope_spans: [ScopeSpans<'a>; 1],
}

#[derive(Serialize)]
struct Resource<'a> {
    attributes: Attributes<'a>,
}

#[derive(Serialize)]
struct ScopeSpans<'a> {
    scope: Scope,
    spans: Vec<Span<'a>>,
}

#[derive(Serialize)]
struct Scope {
    name: &'static str,
    version: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Span<'a> {
    trace_id: uuid::fmt::Simple,
    span_id: Fingerprint,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_span_id: Option<Fingerprint>,
    name: Cow<'a, str>,
    kind: u8,
    start_time_unix_nano: String,
    end_time_unix_nano: String,
    attributes: Attributes<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    events: Vec<SpanEvent<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SpanEvent<'a> {
    time_unix_nano: String,
    name: &'a str,
    attributes: Attributes<'a>,
}

#[derive(Serialize)]
struct Status<'a> {
    code: u8,
    message: &'a str,
}

#[derive(Serialize, Default)]
struct Attributes<'a>(Vec<Attribute<'a>>);

#[derive(Serialize)]
struct Attribute<'a> {
    key: &'static str,
    value: Value<'a>,
}

#[derive(Serialize)]
enum Value<'a> {
    #[serde(rename = "stringValue")]
    Text(Cow<'a, str>),
    /// Protobuf's JSON writes 64-bit numbers as strings.
    #[serde(rename = "intValue")]
    Integer(String),
    #[serde(rename = "doubleValue")]
    Real(f64),
}

impl<'a> Attributes<'a> {
    fn text(mut self, key: &'static str, text: Option<impl Into<Cow<'a, str>>>) -> Self {
        self.0.extend(text.map(|text| Attribute { key, value: Value::Text(text.into()) }));
        self
    }

    fn integer(mut self, key: &'static str, number: Option<impl Into<i64>>) -> Self {
        self.0.extend(number.map(|number| Attribute { key, value: Value::Integer(number.into().to_string()) }));
        self
    }

    fn millis(self, key: &'static str, length: Option<Millis>) -> Self {
        self.integer(key, length.map(|length| length.0))
    }

    fn metadata(self, metadata: &Metadata) -> Self {
        self.text("pipeline.metadata", serde_json::to_string(metadata).ok().filter(|_| !metadata.is_empty()))
    }

    /// Not under the `gen_ai` names: those are for one request, and a backend would count a run and its attempts twice.
    fn usage(mut self, usage: Option<&'a UsageTotals>) -> Self {
        let Some(usage) = usage else { return self };
        self.0.extend(usage.cost_usd.map(|cost| Attribute { key: "pipeline.cost_usd", value: Value::Real(cost) }));
        self.text("pipeline.model", Some(&usage.model))
            .integer("pipeline.input_tokens", Some(usage.input_tokens))
            .integer("pipeline.output_tokens", Some(usage.output_tokens))
            .integer("pipeline.cache_write_tokens", Some(usage.cache_write_tokens))
            .integer("pipeline.cache_read_tokens", Some(usage.cache_read_tokens))
    }
}

/// Appends one line, which is a whole `ExportTraceServiceRequest`.
pub fn push(buffer: &mut Vec<u8>, mut run: Run, filter: &Filter) {
    run.apply_expiry(filter.now);
    let mut spans = vec![run_span(&run)];
    for (position, step) in run.steps.iter().enumerate().filter(|(_, step)| filter.keeps_step(&step.name)) {
        spans.extend(
            step.attempts.iter().enumerate().map(|(index, attempt)| attempt_span(&run, position, index, attempt)),
        );
    }
    let wanted = |record: &CheckRecord| run.steps.get(record.step).is_some_and(|step| filter.keeps_step(&step.name));
    let checks = run.checks.iter().enumerate().filter(|(_, record)| wanted(record));
    spans.extend(checks.map(|(index, record)| check_span(&run, index, record)));

    let attributes = Attributes::default().text("service.name", run.project.as_deref().or(Some("pipeline")));
    let scope = Scope { name: env!("CARGO_PKG_NAME"), version: env!("CARGO_PKG_VERSION") };
    let resource_spans =
        [ResourceSpans { resource: Resource { attributes }, scope_spans: [ScopeSpans { scope, spans }] }];
    // These types cannot fail to go into memory.
    let _ = serde_json::to_writer(&mut *buffer, &Request { resource_spans });
    buffer.push(b'\n');
}

fn run_span(run: &Run) -> Span<'_> {
    let result = match run.status {
        RunStatus::Running | RunStatus::Paused => None,
        RunStatus::Succeeded => Some("success"),
        RunStatus::Failed => Some("failure"),
        RunStatus::Abandoned if run.reason.as_deref() == Some(EXPIRED) => Some("timeout"),
        RunStatus::Abandoned | RunStatus::Cancelled => Some("cancellation"),
    };
    let attributes = about(run)
        .text("cicd.pipeline.action.name", Some(ACTION))
        .text("cicd.pipeline.result", result)
        .text("vcs.ref.head.name", run.branch.as_ref())
        .text("vcs.ref.head.revision", run.commit.as_ref())
        .text("user.name", run.user.as_ref())
        .text("session.id", run.session_id.as_ref())
        .text("pipeline.kind", Some(run.kind.as_str()))
        .text("pipeline.status", Some(run.status.as_str()))
        .text("pipeline.label", run.label.as_ref())
        .text("pipeline.project_type", run.project_type.as_ref())
        .text("pipeline.reason", run.reason.as_ref())
        .metadata(&run.metadata)
        .millis("pipeline.duration_ms", run.duration())
        .millis("pipeline.waiting_ms", run.waiting_ms)
        .usage(run.usage.as_ref());
    let events = run.events.iter().filter(|event| !event.kind.as_str().starts_with("step_")).map(|event| SpanEvent {
        time_unix_nano: nanos(event.at),
        name: event.kind.as_str(),
        attributes: Attributes::default().text("pipeline.detail", event.detail.as_ref()),
    });
    let times = (run.started_at, run.ended_at.unwrap_or(run.updated_at));
    let span = Span {
        name: format!("{ACTION} {}", run.pipeline).into(),
        kind: KIND_SERVER,
        events: events.collect(),
        ..Span::new(run, Part::Run, None, &run.pipeline, times, attributes)
    };
    match result {
        Some("failure") => span.failed(OTHER_ERROR, run.reason.as_deref()),
        Some("timeout") => span.failed("timeout", run.reason.as_deref()),
        _ => span,
    }
}

fn attempt_span<'a>(run: &'a Run, position: usize, index: usize, attempt: &'a Attempt) -> Span<'a> {
    let part = Part::Attempt(position, index);
    let name = &run.steps[position].name;
    let result = match attempt.status {
        StepStatus::Completed => Some("success"),
        StepStatus::Failed => Some("failure"),
        StepStatus::Skipped => Some("skip"),
        StepStatus::Pending | StepStatus::InProgress => run.ended_at.map(|_| "cancellation"),
    };
    let attributes = about_task(run, part, name, result)
        .integer("pipeline.attempt", attempt.number)
        .text("pipeline.evidence", attempt.evidence.map(|evidence| evidence.as_str()))
        .text("pipeline.reason", attempt.reason.as_ref())
        .metadata(&attempt.metadata)
        .millis("pipeline.duration_ms", attempt.duration_ms)
        .millis("pipeline.waiting_ms", attempt.waiting_ms)
        .millis("pipeline.check_ms", attempt.check_ms)
        .integer("pipeline.tests_only", attempt.tests_only.then_some(1))
        .usage(attempt.usage.as_ref());
    // A span must have both ends. With no start seen it is an instant, and has no `pipeline.duration_ms`.
    let end = attempt.ended_at.or(run.ended_at).unwrap_or(run.updated_at);
    let span = Span::new(run, part, Some(Part::Run), name, (attempt.started_at.unwrap_or(end), end), attributes);
    if attempt.status != StepStatus::Failed {
        return span;
    }
    let error = attempt.errors.last();
    let message = error.map(|error| &*error.message).or(attempt.reason.as_deref());
    span.failed(error.and_then(|error| error.code.as_deref()).unwrap_or(OTHER_ERROR), message)
}

fn check_span<'a>(run: &'a Run, index: usize, record: &'a CheckRecord) -> Span<'a> {
    let part = Part::Check(index);
    let check = &record.result;
    let step = &run.steps[record.step];
    let result = match check.outcome {
        // A warning lets its step complete, so it must not count towards a failure rate.
        Outcome::Passed | Outcome::Warning => "success",
        Outcome::Failed => "failure",
        Outcome::Skipped => "skip",
        Outcome::Timeout => "timeout",
        Outcome::Error => "error",
    };
    let attributes = about_task(run, part, &check.name, Some(result))
        .text("pipeline.step", Some(&step.name))
        .text("pipeline.check.type", Some(check.check_type.as_str()))
        .text("pipeline.check.phase", Some(check.phase.as_str()))
        .text("pipeline.check.outcome", Some(check.outcome.as_str()))
        .text("process.command_line", check.command.as_ref())
        .integer("process.exit.code", check.exit_code);
    let attempt =
        record.attempt.and_then(|number| step.attempts.iter().position(|attempt| attempt.number == Some(number)));
    let parent = attempt.map_or(Part::Run, |index| Part::Attempt(record.step, index));
    let times = (check.started_at, check.started_at + check.duration_ms);
    let span = Span::new(run, part, Some(parent), &check.name, times, attributes);
    if check.outcome.blocks() { span.failed(check.outcome.as_str(), check.message.as_deref()) } else { span }
}

fn about(run: &Run) -> Attributes<'_> {
    Attributes::default()
        .text("cicd.pipeline.name", Some(&run.pipeline))
        .text("cicd.pipeline.run.id", Some(run.run_id.to_string()))
}

fn about_task<'a>(run: &'a Run, part: Part, name: &'a str, result: Option<&'a str>) -> Attributes<'a> {
    about(run)
        .text("cicd.pipeline.task.name", Some(name))
        .text("cicd.pipeline.task.run.id", Some(part.span_id(run).to_string()))
        .text("cicd.pipeline.task.run.result", result)
}

/// What a span stands for, by its place in the run.
#[derive(Clone, Copy)]
enum Part {
    Run,
    Attempt(usize, usize),
    Check(usize),
}

impl Part {
    fn span_id(self, run: &Run) -> Fingerprint {
        let place = match self {
            Self::Run => [0, 0, 0],
            Self::Attempt(position, index) => [1, position, index],
            Self::Check(index) => [2, index, 0],
        };
        Fingerprint::of(
            &[run.run_id.0.as_bytes(), place.map(|part| (part as u32).to_be_bytes()).as_flattened()].concat(),
        )
    }
}

impl<'a> Span<'a> {
    fn new(
        run: &Run,
        part: Part,
        parent: Option<Part>,
        name: &'a str,
        (start, end): (Timestamp, Timestamp),
        attributes: Attributes<'a>,
    ) -> Self {
        Self {
            trace_id: run.run_id.0.simple(),
            span_id: part.span_id(run),
            parent_span_id: parent.map(|parent| parent.span_id(run)),
            name: name.into(),
            kind: KIND_INTERNAL,
            start_time_unix_nano: nanos(start),
            end_time_unix_nano: nanos(end.max(start)),
            attributes,
            events: Vec::new(),
            status: None,
        }
    }

    fn failed(self, class: &'a str, message: Option<&'a str>) -> Self {
        let status = Some(Status { code: STATUS_ERROR, message: message.unwrap_or_default() });
        Self { attributes: self.attributes.text("error.type", Some(class)), status, ..self }
    }
}

fn nanos(time: Timestamp) -> String {
    time.0.cast_unsigned().saturating_mul(1_000_000).to_string()
}
