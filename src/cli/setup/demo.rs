//! `pipeline demo`. It plays the agent and the client, and everything that it records goes through this same binary.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use serde_json::{Value, json};

use crate::cli::environment::variable;
use crate::cli::print;
use crate::error::{Error, Result};
use crate::model::text::shell_word;
use crate::os;

/// Make a few real runs in a scratch project, then show their history
///
/// Needs neither Claude Code nor a network, and touches nothing outside the scratch project.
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

const SKILL: &str = "---
name: write-note
description: Writes a note for whoever does the shopping
validation:
  pre:
    - { type: file_exists, path: list.txt }
  post:
    - { type: custom_command, name: polite, command: grep -qi please note.txt, message: The note must say please }
---
Write note.txt, asking for what is in list.txt.
";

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
    demo.set_up()?;
    demo.steps()?;
    demo.task_loop()?;
    demo.checked_skill()?;
    demo.commit("Record the demo's work")?;
    demo.questions()?;
    print(match args.directory {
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
    fn set_up(&self) -> Result<()> {
        self.git(&["init", "-q"])?;
        self.git(&["symbolic-ref", "HEAD", "refs/heads/main"])?;
        self.quietly(&["init", "--skills"], "", 0)?;
        self.write("request.txt", "pears\napples\n")?;
        self.write(".claude/skills/write-note/SKILL.md", SKILL)?;
        self.commit("Set up the demo")?;
        Ok(())
    }

    fn steps(&self) -> Result<()> {
        print("# A run of four steps. The hook reports on it whenever the agent stops.\n")?;
        self.shown(&["start", "--type", "docs", "--label", "shopping list"], 0)?;
        self.shown(&["step", "start", "validation"], 0)?;
        self.shown(&["step", "complete", "validation", "--meta", "items=2"], 0)?;
        self.shown(&["exec", "generation", "--", "cp", "request.txt", "list.txt"], 0)?;
        self.stop()?;
        self.shown(&["exec", "formatting", "--", "sort", "-o", "list.txt", "list.txt"], 0)?;
        self.shown(&["exec", "verification", "--", "grep", "-q", "pears", "list.txt"], 0)?;
        self.stop()?;

        print("\n# A second run, in which verification fails and is tried again.\n")?;
        self.shown(&["start", "--type", "code", "--label", "add plums"], 0)?;
        self.shown(&["exec", "validation", "--", "test", "-s", "request.txt"], 0)?;
        self.shown(&["exec", "generation", "--", "cp", "request.txt", "list.txt"], 0)?;
        self.shown(&["exec", "formatting", "--", "sort", "-o", "list.txt", "list.txt"], 0)?;
        self.shown(&["exec", "verification", "--", "grep", "-q", "plums", "list.txt"], 1)?;
        self.edit("list.txt", "apples\npears\nplums\n", "adds plums to list.txt")?;
        self.shown(&["exec", "verification", "--", "grep", "-q", "plums", "list.txt"], 0)?;
        self.stop()
    }

    fn task_loop(&self) -> Result<()> {
        print("\n# A task list. The agent is sent back until every box is ticked.\n")?;
        let mut list = "- [ ] Count the apples\n- [ ] Count the pears\n".to_owned();
        self.write("chores.md", &list)?;
        self.shown(&["start", "--tasks", "chores.md"], 0)?;
        while list.contains("[ ]") {
            list = list.replacen("[ ]", "[x]", 1);
            self.edit("chores.md", &list, "ticks a box in chores.md")?;
            self.stop()?;
        }
        Ok(())
    }

    fn checked_skill(&self) -> Result<()> {
        print("\n# A skill with a check in its frontmatter. It is not done until the check passes.\n")?;
        print("The agent loads the skill write-note.")?;
        let call = json!({"tool_name": "Skill", "tool_input": {"skill": "write-note"}});
        self.hook("PreToolUse", call.clone())?;
        self.hook("PostToolUse", call)?;
        self.edit("note.txt", "Buy fruit.\n", "writes a curt note")?;
        self.stop()?;
        self.edit("note.txt", "Please buy fruit.\n", "adds a please")?;
        self.stop()
    }

    fn questions(&self) -> Result<()> {
        print("\n# All of that is now history.")?;
        for query in ["history", "durations"] {
            print(format_args!("\n$ pipeline {query}"))?;
            // Straight to the terminal, so that the table fits it.
            if !self.command(&self.binary).arg(query).status()?.success() {
                return Err(went_wrong(query));
            }
        }
        print("\n$ pipeline export steps | head -n 4")?;
        self.quietly(&["export", "steps"], "", 0)?.lines().take(4).try_for_each(print)
    }

    fn edit(&self, file: &str, content: &str, story: &str) -> Result<()> {
        print(format_args!("The agent {story}."))?;
        self.write(file, content)?;
        let call = json!({"tool_name": "Write", "tool_input": {"file_path": self.root.join(file).to_string_lossy()}});
        self.hook("PostToolUse", call).map(drop)
    }

    fn stop(&self) -> Result<()> {
        let reply = self.hook("Stop", json!({}))?;
        let (story, text) = match reply["reason"].as_str() {
            Some(reason) => ("The agent stops, and the hook sends it back:", reason),
            None => ("The agent stops, and the hook says:", reply["systemMessage"].as_str().unwrap_or_default()),
        };
        print(story)?;
        text.lines().try_for_each(|line| print(format!("  | {line}").trim_end()))
    }

    fn hook(&self, event: &str, mut payload: Value) -> Result<Value> {
        payload["hook_event_name"] = event.into();
        payload["session_id"] = self.session.as_str().into();
        payload["cwd"] = self.root.to_string_lossy().into();
        Ok(serde_json::from_str(&self.quietly(&["hook"], &payload.to_string(), 0)?).unwrap_or_default())
    }

    fn shown(&self, arguments: &[&str], status: i32) -> Result<()> {
        let words: Vec<_> = arguments.iter().map(|word| shell_word(word)).collect();
        let outcome = if status == 0 { String::new() } else { format!("    # exits {status}") };
        print(format_args!("$ pipeline {}{outcome}", words.join(" ")))?;
        self.quietly(arguments, "", status)?.lines().try_for_each(print)
    }

    /// Runs `pipeline`, which must exit with `status`, and returns its results.
    fn quietly(&self, arguments: &[&str], input: &str, status: i32) -> Result<String> {
        let mut command = self.command(&self.binary);
        let mut child =
            command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            stdin.write_all(input.as_bytes()).map_err(|_| went_wrong(&arguments.join(" ")))?;
        }
        let output = child.wait_with_output()?;
        match output.status.code() == Some(status) {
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
        command.env("PIPELINE_USER", USER).env("CLAUDE_CODE_SESSION_ID", &self.session);
        // Should `git init` have failed, git must not go on to a repository further up.
        command.env("GIT_CEILING_DIRECTORIES", self.root.parent().unwrap_or(&self.root));
        command
    }
}

fn went_wrong(arguments: &str) -> Error {
    Error::new(format!("the demo stopped at `pipeline {arguments}`"))
        .hint("check that sh, test, cp, sort and grep are on PATH")
}
