//! Naming a run, the same way in every command.

use super::environment::variable;

const HELP: &str = "The run: any unambiguous start of its id, or `latest` [env: PIPELINE_RUN]";

// For a command whose first argument is something else. A doc comment here would replace the command's help.
#[derive(clap::Args)]
pub struct RunChoice {
    #[arg(long, value_name = "RUN", help = HELP)]
    run: Option<String>,
}

impl RunChoice {
    pub fn id(&self) -> Option<String> {
        self.run.clone().or_else(|| variable("PIPELINE_RUN"))
    }
}

// For a command that is about a whole run.
#[derive(clap::Args)]
pub struct RunArgument {
    /// The same as --run
    #[arg(value_name = "RUN", conflicts_with = "run")]
    named: Option<String>,
    #[command(flatten)]
    choice: RunChoice,
}

impl RunArgument {
    pub fn id(&self) -> Option<String> {
        self.named.clone().or_else(|| self.choice.id())
    }
}
