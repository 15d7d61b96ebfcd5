//! The current-run file's shape: writing it from a run, and reading one that somebody wrote by hand.

use serde::Serialize;
use serde_json::Value;
use strum::VariantNames;

use super::id::RunId;
use super::run::{Metadata, Run, RunStatus, Step, StepError, StepStatus};
use super::secrets::{mask, mask_name};
use super::time::{Millis, Timestamp};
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
