//! The current-run file's shape: writing it from a run, and reading one that somebody wrote by hand.

use serde::Serialize;
use serde_json::Value;
use strum::VariantNames;
use uuid::Uuid;

use super::event::{EventKind, Source, Stamp};
use super::id::RunId;
use super::run::{Evidence, Metadata, Run, RunKind, RunStatus, Step, StepError, StepStatus};
use super::secrets::{mask, mask_name};
use super::settings::{DEFAULT_PIPELINE, Settings};
use super::time::{Millis, Timestamp};
use super::transition::{Action, Notes};
use crate::error::{Error, Result};

const MOST_STEPS: usize = 1000;

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StateFile {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<RunId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<RunStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pipeline: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_time: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_type: Option<String>,
    #[serde(serialize_with = "by_name")]
    pub steps: Vec<StepState>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StepState {
    #[serde(skip)]
    pub name: String,
    pub status: StepStatus,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_time: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_time: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<Millis>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub errors: Option<Vec<StepError>>,
    #[serde(skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
}

fn by_name<S: serde::Serializer>(steps: &[StepState], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(steps.iter().map(|step| (&step.name, step)))
}

impl StateFile {
    pub fn of(run: &Run) -> Self {
        let state = |step: &Step| {
            let attempt = step.attempts.last().filter(|_| step.status != StepStatus::Pending);
            StepState {
                name: step.name.clone(),
                status: step.status,
                optional: step.optional,
                start_time: attempt.and_then(|attempt| attempt.started_at),
                end_time: attempt.and_then(|attempt| attempt.ended_at),
                duration_ms: attempt.and_then(|attempt| attempt.duration_ms),
                errors: attempt.map(|attempt| attempt.errors.clone()),
                metadata: attempt.map(|attempt| attempt.metadata.clone()).unwrap_or_default(),
            }
        };
        Self {
            id: Some(run.run_id),
            status: Some(run.status),
            pipeline: Some(run.pipeline.clone()),
            start_time: Some(run.started_at),
            project_type: run.project_type.clone(),
            steps: run.steps.iter().map(state).collect(),
        }
    }

    pub fn text(&self) -> String {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Whole<'a> {
            current_run: &'a StateFile,
        }
        serde_json::to_string_pretty(&Whole { current_run: self }).unwrap_or_default() + "\n"
    }

    /// `None` if there is no `currentRun`. A time that cannot be read is an error.
    pub fn from_value(value: Value) -> Result<Option<Self>> {
        let mut doubts = Vec::new();
        let file = Self::read(&value, &mut doubts)?;
        doubts.into_iter().next().map_or(Ok(file), Err)
    }

    /// Like `from_value`, but a time that cannot be read is left out and noted in `doubts`: the statuses still hold.
    pub fn read(value: &Value, doubts: &mut Vec<Error>) -> Result<Option<Self>> {
        let Some(run) = value.get("currentRun") else {
            return Ok(None);
        };
        let steps =
            run["steps"].as_object().filter(|steps| (1..=MOST_STEPS).contains(&steps.len())).ok_or_else(|| {
                Error::new(format!("currentRun.steps must be an object that holds 1 to {MOST_STEPS} steps"))
                    .hint(r#"write it like {"validation": {"status": "pending"}}"#)
            })?;
        Ok(Some(Self {
            id: run["id"].as_str().and_then(|id| id.parse().ok()).map(RunId),
            status: word(&run["status"]),
            pipeline: text(&run["pipeline"]),
            start_time: time(run, "startTime", "currentRun", doubts),
            project_type: text(&run["projectType"]),
            steps: steps.iter().map(|(name, step)| StepState::read(name, step, doubts)).collect::<Result<_>>()?,
        }))
    }

    fn times(&self) -> impl Iterator<Item = Timestamp> {
        self.steps.iter().flat_map(|step| [step.start_time, step.end_time]).flatten()
    }

    pub fn started_at(&self) -> Option<Timestamp> {
        self.start_time.or_else(|| self.times().min())
    }

    /// An observed run whose steps are all pending, ready for `absorb`.
    pub fn begin(&self, id: RunId, stamp: Stamp) -> Run {
        let steps = self.steps.iter().map(|step| Step::pending(&step.name, step.optional)).collect();
        let mut run =
            Run::begin(id, RunKind::Steps, self.pipeline.as_deref().unwrap_or(DEFAULT_PIPELINE), steps, stamp);
        run.observed = true;
        run.started_at = self.started_at().unwrap_or(stamp.at);
        // Agents write local time with a Z, so the start can lie ahead of us. The run must not end before it.
        run.updated_at = run.updated_at.max(run.started_at);
        run
    }

    /// The file as a run of its own. The same run always gets the same id.
    pub fn to_run(&self, now: Timestamp) -> Run {
        let names: std::collections::BTreeSet<_> = self.steps.iter().map(|step| &step.name).collect();
        let identity = match self.start_time {
            Some(start) => format!("{start} {:?} {names:?}", self.project_type),
            None => self.text(),
        };
        let id = self.id.unwrap_or_else(|| RunId(Uuid::new_v5(&Uuid::NAMESPACE_OID, identity.as_bytes())));
        let stamp = Stamp { at: self.started_at().unwrap_or(now), source: Source::File, session: None };
        let mut run = self.begin(id, stamp);
        self.absorb(&mut run, stamp, now);
        // These three cannot be told from the steps.
        if let Some(status @ (RunStatus::Paused | RunStatus::Abandoned | RunStatus::Cancelled)) = self.status {
            run.set_status(status, None, stamp);
        }
        let open = matches!(run.status, RunStatus::Running | RunStatus::Failed);
        run.expires_at = open.then(|| run.updated_at + Settings::default().lifetime());
        run
    }

    /// Brings `run` into line with the file. Attempts get the file's times or none; events lie between `stamp` and `now`.
    pub fn absorb(&self, run: &mut Run, stamp: Stamp, now: Timestamp) {
        run.project_type = self.project_type.clone().or(run.project_type.take());
        for state in &self.steps {
            let position = run.position(&state.name).unwrap_or_else(|| {
                run.steps.push(Step::pending(&state.name, state.optional));
                run.log(EventKind::StepAdded, Some(run.steps.len() - 1), None, stamp);
                run.steps.len() - 1
            });
            let at = state.end_time.or(state.start_time).map_or(stamp.at, |time| time.min(now).max(stamp.at));
            state.absorb(run, position, Stamp { at, ..stamp });
        }
        run.settle(stamp);
        if run.ended_at.is_some() {
            run.ended_at =
                self.steps.iter().filter_map(|step| step.end_time).max().filter(|end| *end >= run.started_at);
        }
    }
}

impl StepState {
    fn read(name: &str, step: &Value, doubts: &mut Vec<Error>) -> Result<Self> {
        let given = if step.is_string() { step } else { &step["status"] };
        let status = word(given).ok_or_else(|| {
            Error::new(format!("step \"{name}\" has the status {}", super::text::shorten(&given.to_string(), 40)))
                .hint(format!("use one of {}", StepStatus::VARIANTS.join(", ")))
        })?;
        let error = |error: &Value| StepError {
            message: text(&error["message"]).or_else(|| text(error)).unwrap_or_default(),
            code: text(&error["code"]),
            severity: word(&error["severity"]).unwrap_or_default(),
        };
        let duration = step["durationMs"].as_f64().or_else(|| step["durationMs"].as_str()?.trim().parse().ok());
        let place = format!("step \"{name}\"");
        Ok(Self {
            name: mask_name(name).into_owned(),
            status,
            optional: step["optional"] == true,
            start_time: time(step, "startTime", &place, doubts),
            end_time: time(step, "endTime", &place, doubts),
            duration_ms: duration.filter(|ms| (0.0..1e12).contains(ms)).map(|ms| Millis(ms.round() as i64)),
            errors: step["errors"].as_array().map(|errors| errors.iter().map(error).collect()),
            metadata: super::metadata::clean(step["metadata"].clone()).map_err(|error| error.at(&place))?,
        })
    }

    fn absorb(&self, run: &mut Run, position: usize, stamp: Stamp) {
        let step = &run.steps[position];
        let Some(action) = Action::leading_to(self.status) else {
            if step.status != StepStatus::Pending {
                run.reset(position, "the file says pending", stamp);
            }
            return;
        };
        let last_end = step.attempts.last().and_then(|attempt| attempt.ended_at);
        let retried = self.start_time.zip(last_end).is_some_and(|(start, last_end)| start > last_end);
        if retried && step.status == self.status {
            run.force(position, Action::Start, Evidence::Claimed, Notes::default(), stamp);
        }
        let known_start = run.steps[position]
            .attempts
            .last()
            .filter(|last| last.status == StepStatus::InProgress && !retried)
            .and_then(|last| last.started_at);
        let notes =
            Notes { metadata: self.metadata.clone(), errors: self.errors.clone().unwrap_or_default(), reason: None };
        run.force(position, action, Evidence::Claimed, notes, stamp);
        if let Some(attempt) = run.steps[position].attempts.last_mut() {
            attempt.started_at = self.start_time.or(known_start);
            if action != Action::Start {
                let between = self.end_time.zip(attempt.started_at).map(|(end, start)| end - start);
                attempt.ended_at = self.end_time.filter(|_| between.is_none_or(|length| length.0 >= 0));
                attempt.duration_ms = self.duration_ms.or(between.filter(|length| length.0 >= 0));
            }
        }
    }
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(mask(text).into_owned()),
        other => Some(mask(&other.to_string()).into_owned()),
    }
}

/// One of an enum's names, however it was capitalised or joined.
fn word<T: std::str::FromStr>(value: &Value) -> Option<T> {
    value.as_str()?.trim().replace(['-', ' '], "_").parse().ok()
}

fn time(object: &Value, key: &str, place: &str, doubts: &mut Vec<Error>) -> Option<Timestamp> {
    let given = text(&object[key]).filter(|given| !given.trim().is_empty())?;
    given.parse().map_err(|error: Error| doubts.push(error.at(format_args!("{key} of {place}")))).ok()
}
