//! What `.claude/pipeline/config.yaml` can say, and the defaults.
//!
//! A field is a setting, and its comment is the description in the published schema.

#[cfg(test)]
pub(crate) mod schema;
mod values;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
pub use values::{MAX_COUNT, checked_name};
pub(super) use values::{expected, parsed};

use super::check::Check;
use super::time::Millis;
use super::usage::Price;
use crate::error::{Error, Result};

pub const DEFAULT_PIPELINE: &str = "default";

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    /// Must pass after every turn that changes files, before any run succeeds, and for every ticked task.
    pub checks: Vec<Check>,
    /// Pipelines by name. There is always one named `default`.
    #[cfg_attr(test, schemars(schema_with = "schema::pipelines"))]
    pub pipelines: BTreeMap<String, Pipeline>,
    pub tasks: TaskSettings,
    #[serde(rename = "loop")]
    pub limits: Limits,
    pub skills: SkillSettings,
    /// Prices by model, in place of the list prices that are built in.
    pub prices: BTreeMap<String, Price>,
    /// The current-run file, from the project root.
    #[serde(deserialize_with = "values::state_file")]
    pub state_file: PathBuf,
    /// A run with no event for this long is closed, unless it is paused.
    pub expire_after_hours: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Pipeline {
    /// Keep the agent working until the run succeeds.
    #[serde(rename = "loop")]
    pub looping: bool,
    #[cfg_attr(test, schemars(schema_with = "schema::steps"))]
    pub steps: Vec<StepSettings>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, rename = "step")]
pub struct StepSettings {
    #[serde(deserialize_with = "values::name")]
    #[cfg_attr(test, schemars(schema_with = "schema::name"))]
    pub name: String,
    /// The skill whose loading starts this step.
    #[serde(default, deserialize_with = "values::skill")]
    pub skill: Option<String>,
    /// The run can succeed without it.
    #[serde(default)]
    pub optional: bool,
    /// Must pass before the step completes.
    #[serde(default)]
    pub checks: Vec<Check>,
    /// The steps that must have completed, and still hold, before this one.
    #[serde(default, deserialize_with = "values::names")]
    #[cfg_attr(test, schemars(schema_with = "schema::patterns"))]
    pub needs: Vec<String>,
    /// Only a person completes it, with `pipeline approve` or `/approve`.
    #[serde(default)]
    pub approval: bool,
    /// Once it has completed it holds for good, whatever happens to the files.
    #[serde(default)]
    pub once: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct TaskSettings {
    /// Must pass before a ticked task counts, in place of the project's checks.
    pub checks: Option<Vec<Check>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Limits {
    /// Blocks per run, and per session since a person's last prompt. The default is 100 more than the run's tasks.
    pub max_iterations: Option<u32>,
    /// Blocks in a row with no progress.
    pub max_stalls: u32,
    /// Failures of one step.
    pub max_attempts: u32,
    /// What one run may cost, in US dollars at list price.
    #[serde(deserialize_with = "values::dollars")]
    #[cfg_attr(test, schemars(schema_with = "schema::dollars"))]
    pub max_cost_usd: Option<f64>,
    /// The working time of one run.
    pub max_minutes: Option<u32>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct SkillSettings {
    pub validation: ValidationSettings,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ValidationSettings {
    /// Run the checks that skills declare.
    pub enabled: bool,
    /// Attempts in all, for a skill with no `max_retries`.
    pub default_max_retries: u32,
    /// Fail a skill that changes source files and declares no `tests_pass`.
    pub require_tests_for_code_gen: bool,
    /// Run a failed `lint_pass` check's `fix`.
    pub auto_fix_lint: bool,
    /// If false, a failed `type_check` is only a warning.
    pub block_on_type_errors: bool,
}

impl Settings {
    pub fn pipeline(&self, name: &str) -> Result<&Pipeline> {
        self.pipelines.get(name).ok_or_else(|| {
            let names = || self.pipelines.keys().map(String::as_str);
            Error::new(Self::no_such_pipeline(name))
                .detail(format!("pipelines: {}", names().collect::<Vec<_>>().join(", ")))
                .hint("define it under `pipelines` in .claude/pipeline/config.yaml")
                .suggest(name, names())
        })
    }

    pub fn no_such_pipeline(name: &str) -> String {
        format!("there is no pipeline named \"{name}\"")
    }

    pub fn step(&self, pipeline: &str, name: &str) -> Option<&StepSettings> {
        self.pipelines.get(pipeline)?.steps.iter().find(|step| step.name == name)
    }

    pub fn all_checks(&self) -> impl Iterator<Item = &Check> {
        let steps = self.pipelines.values().flat_map(|pipeline| &pipeline.steps);
        steps.flat_map(|step| &step.checks).chain(self.tasks.checks.iter().flatten()).chain(&self.checks)
    }

    /// How long an open run lasts without an event.
    pub fn lifetime(&self) -> Millis {
        Millis(Millis::HOUR.0 * i64::from(self.expire_after_hours))
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            pipelines: BTreeMap::from([(DEFAULT_PIPELINE.to_owned(), Pipeline::built_in())]),
            checks: Vec::new(),
            tasks: TaskSettings::default(),
            limits: Limits::default(),
            skills: SkillSettings::default(),
            prices: BTreeMap::new(),
            state_file: PathBuf::from(".claude/pipeline-state.json"),
            expire_after_hours: 24,
        }
    }
}

impl Pipeline {
    pub fn built_in() -> Self {
        let steps = [
            ("validation", "validate-requirements"),
            ("generation", "generate-output"),
            ("formatting", "format-standardize"),
            ("verification", "quality-verify"),
        ];
        let step = |(name, skill): (&str, &str)| StepSettings {
            name: name.to_owned(),
            skill: Some(skill.to_owned()),
            ..StepSettings::default()
        };
        Self { looping: false, steps: steps.map(step).into() }
    }

    /// Whether its runs take snapshots, without which no step is tied to a commit.
    pub fn can_be_proven(&self) -> bool {
        self.steps.iter().any(|step| step.approval || !step.needs.is_empty() || !step.checks.is_empty())
    }
}

impl Limits {
    /// An agent may end its turn after every task, so a long list needs more than a short one.
    pub fn iterations(&self, tasks: u32) -> u32 {
        self.max_iterations.unwrap_or(100 + tasks)
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_iterations: None, max_stalls: 3, max_attempts: 5, max_cost_usd: None, max_minutes: None }
    }
}

impl Default for ValidationSettings {
    fn default() -> Self {
        Self {
            enabled: true,
            default_max_retries: 3,
            require_tests_for_code_gen: false,
            auto_fix_lint: true,
            block_on_type_errors: true,
        }
    }
}
