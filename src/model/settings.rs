//! What `.claude/pipeline/config.yaml` can say, and the defaults.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::check::Check;
use super::time::Millis;
use crate::error::{Error, Result};

pub const DEFAULT_PIPELINE: &str = "default";

#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    /// Always holds `default`.
    pub pipelines: BTreeMap<String, Pipeline>,
    pub tasks: TaskSettings,
    pub limits: Limits,
    pub skills: SkillSettings,
    /// Relative to the project root.
    pub state_file: PathBuf,
    pub expire_after_hours: u32,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Pipeline {
    pub looping: bool,
    pub steps: Vec<StepSettings>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct StepSettings {
    pub name: String,
    pub skill: Option<String>,
    pub optional: bool,
    pub checks: Vec<Check>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct TaskSettings {
    pub checks: Vec<Check>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Limits {
    pub max_iterations: u32,
    pub max_stalls: u32,
    pub max_attempts: u32,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct SkillSettings {
    pub validation: ValidationSettings,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ValidationSettings {
    pub enabled: bool,
    pub default_max_retries: u32,
    pub require_tests_for_code_gen: bool,
    pub auto_fix_lint: bool,
    pub block_on_type_errors: bool,
}

impl Settings {
    pub fn pipeline(&self, name: &str) -> Result<&Pipeline> {
        self.pipelines.get(name).ok_or_else(|| {
            let names = || self.pipelines.keys().map(String::as_str);
            Error::new(format!("there is no pipeline named \"{name}\""))
                .detail(format!("pipelines: {}", names().collect::<Vec<_>>().join(", ")))
                .hint("define it under `pipelines` in .claude/pipeline/config.yaml")
                .suggest(name, names())
        })
    }

    pub fn step(&self, pipeline: &str, name: &str) -> Option<&StepSettings> {
        self.pipelines.get(pipeline)?.steps.iter().find(|step| step.name == name)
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
            tasks: TaskSettings::default(),
            limits: Limits::default(),
            skills: SkillSettings::default(),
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
            optional: false,
            checks: Vec::new(),
        };
        Self { looping: false, steps: steps.map(step).into() }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_iterations: 100, max_stalls: 3, max_attempts: 5 }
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
