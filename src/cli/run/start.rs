use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::app::Tracker;
use crate::cli::{print, remark};
use crate::engine::start;
use crate::error::{Error, Result};
use crate::model::check::has_extension;
use crate::model::metadata;
use crate::model::secrets::mask_given;
use crate::model::settings::{DEFAULT_PIPELINE, Settings};
use crate::model::text::shell_word;

/// Start a run of a pipeline, or a loop over a task list, and print its id
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  pipeline start --type code-features\n  pipeline start release --loop\n  pipeline start --tasks specs/login/tasks.md"
)]
pub struct Start {
    /// A pipeline from .claude/pipeline/config.yaml
    #[arg(default_value = DEFAULT_PIPELINE, conflicts_with = "tasks")]
    pipeline: String,
    /// Loop over this task list, or carry on with its open run
    #[arg(long, value_name = "FILE")]
    tasks: Option<PathBuf>,
    /// The kind of project, to filter and group by later
    #[arg(long = "type", value_name = "TYPE")]
    project_type: Option<String>,
    /// A few words to know the run by
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    label: Option<String>,
    /// Attach a value to the run; numbers and true/false keep their type
    #[arg(long, value_name = "KEY=VALUE")]
    meta: Vec<String>,
    /// Keep the agent working until the run succeeds
    #[arg(long = "loop")]
    looping: bool,
}

impl Start {
    pub fn run(&self, tracker: &mut Tracker) -> Result<ExitCode> {
        let start = start::Start {
            project_type: mask_given(self.project_type.as_deref()),
            label: mask_given(self.label.as_deref()),
            looping: self.looping,
            metadata: metadata::parse(None, &self.meta)?,
        };
        let started = match &self.tasks {
            Some(file) => tracker.start_tasks(file, &start)?,
            None => tracker.start(&self.pipeline, &start).map_err(|error| self.suggest_tasks(error))?,
        };
        remark(started.headline());
        super::step::explain(&started.live, &started.failures);
        started.remarks.iter().for_each(remark);
        print(started.live.run.run_id)?;
        Ok(ExitCode::SUCCESS)
    }

    fn suggest_tasks(&self, error: Error) -> Error {
        let path = Path::new(&self.pipeline);
        let looks_like_a_list = path.is_file() || has_extension(path, "md json");
        if looks_like_a_list && error.message == Settings::no_such_pipeline(&self.pipeline) {
            return error.hint(format!("for a task list, run `pipeline start --tasks {}`", shell_word(&self.pipeline)));
        }
        error
    }
}
