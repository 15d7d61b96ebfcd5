//! `pipeline demo`. It plays the agent and the client, and everything that it records goes through this same binary.

mod story;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use serde_json::Value;

use crate::cli::environment::variable;
use crate::cli::query::output::screen;
use crate::cli::{print, say};
use crate::error::{Error, Result};
use crate::model::text::shell_word;
use crate::model::wrap::fill;
use crate::os;

/// Watch a failing test, a task list and `verify` in a scratch project
///
/// Needs only git and a shell, and touches nothing outside the scratch project.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  pipeline demo\n  pipeline demo playground && cd playground && pipeline show")]
pub struct Args {
    /// Keep the project in this new or empty directory; otherwise it is deleted afterwards
    #[arg(value_name = "DIR")]
    directory: Option<PathBuf>,
}

/// All that the demo's processes get of the caller's environment.
const INHERITED: [&str; 6] = ["PATH", "TZ", "TERM", "COLUMNS", "NO_COLOR", "LANG"];
const USER: &str = "user-01@example.com";

pub fn run(args: Args) -> Result<ExitCode> {
    let home = tempfile::Builder::new().prefix("pipeline-demo-").tempdir()?;
    let root = args.directory.clone().unwrap_or_else(|| home.path().join("demo"));
    if root.exists() && fs_err::read_dir(&root)?.next().is_some() {
        return Err(Error::new(format!("{} is not empty", root.display()))
            .hint("name a new directory, or none for a temporary one"));
    }
    fs_err::create_dir_all(&root)?;
    let demo = Demo {
        binary: std::env::current_exe()?,
        root: os::real_path(root)?,
        home: home.path(),
        session: uuid::Uuid::new_v4().to_string(),
    };
    demo.play()?;
    say(match args.directory {
        Some(directory) => {
            format!("\nThe project stays. Try: cd {} && pipeline show", shell_word(&directory.to_string_lossy()))
        }
        None => {
            "\nTo keep such a project and explore it: pipeline demo DIR\nTo use this in your own: pipeline init".into()
        }
    })?;
    Ok(ExitCode::SUCCESS)
}

struct Demo<'a> {
    binary: PathBuf,
    root: PathBuf,
    home: &'a Path,
    session: String,
}

impl Demo<'_> {
    fn quote(&self, story: &str, text: &str) -> Result<()> {
        say(story)?;
        let text = fill(text, screen().width.map_or(80, usize::from).saturating_sub(4));
        text.lines().try_for_each(|line| print(format!("  | {line}").trim_end()))
    }

    fn hook(&self, event: &str, mut payload: Value) -> Result<Value> {
        payload["hook_event_name"] = event.into();
        payload["session_id"] = self.session.as_str().into();
        payload["cwd"] = self.root.to_string_lossy().into();
        Ok(serde_json::from_str(&self.as_agent(&["hook"], &payload.to_string())?).unwrap_or_default())
    }

    fn agent_runs(&self, arguments: &[&str]) -> Result<()> {
        say(format_args!("The agent runs `{}`.", typed(arguments)))?;
        self.as_agent(arguments, "").map(drop)
    }

    /// Straight to the terminal, so that what it prints fits.
    fn person_runs(&self, arguments: &[&str]) -> Result<()> {
        say(format_args!("\n$ {}", typed(arguments)))?;
        let status =
            self.command(&self.binary).args(arguments).stdin(Stdio::null()).stderr(std::io::stdout()).status()?;
        if status.success() { Ok(()) } else { Err(went_wrong(&arguments.join(" "))) }
    }

    /// Runs `pipeline`, which must succeed, and returns its results.
    fn as_agent(&self, arguments: &[&str], input: &str) -> Result<String> {
        let mut command = self.command(&self.binary);
        command.env("CLAUDE_CODE_SESSION_ID", &self.session);
        let mut child =
            command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            stdin.write_all(input.as_bytes()).map_err(|_| went_wrong(&arguments.join(" ")))?;
        }
        let output = child.wait_with_output()?;
        match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
            false => Err(went_wrong(&arguments.join(" ")).detail(String::from_utf8_lossy(&output.stderr))),
        }
    }

    fn git(&self, arguments: &[&str]) -> Result<()> {
        let output = self.command("git".as_ref()).args(arguments).output().map_err(|error| {
            Error::new(format!("the demo needs git, which could not be run: {error}")).hint("install git")
        })?;
        match output.status.success() {
            true => Ok(()),
            false => Err(Error::new(format!("git failed: {}", String::from_utf8_lossy(&output.stderr).trim()))),
        }
    }

    fn commit(&self, message: &str) -> Result<()> {
        self.git(&["add", "-A"])?;
        self.git(&["-c", "user.name=Demo", "-c", &format!("user.email={USER}"), "commit", "-qm", message])
    }

    fn write(&self, file: &str, content: &str) -> Result<()> {
        let path = self.root.join(file);
        fs_err::create_dir_all(path.parent().unwrap_or(&self.root))?;
        Ok(fs_err::write(path, content)?)
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear();
        command.envs(INHERITED.iter().chain(os::SYSTEM_VARIABLES).filter_map(|name| Some((name, variable(name)?))));
        command.envs(os::HOME_VARIABLES.map(|name| (name, self.home)));
        command.env("PIPELINE_USER", USER);
        // Should `git init` have failed, git must not go on to a repository further up.
        command.env("GIT_CEILING_DIRECTORIES", self.root.parent().unwrap_or(&self.root));
        command
    }
}

fn typed(arguments: &[&str]) -> String {
    format!("pipeline {}", arguments.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" "))
}

fn went_wrong(arguments: &str) -> Error {
    Error::new(format!("the demo stopped at `pipeline {arguments}`")).hint("check that git and sh are on PATH")
}
