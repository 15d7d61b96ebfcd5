//! Runs the real client against a scripted model, with a throwaway home, a dummy key and no network.

mod isolation;
pub mod model;
pub mod terminal;

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Call, Sandbox};
use isolation::Isolated;
use model::{MAIN, Model, Reply};

const DUMMY_KEY: &str = "dummy-key-for-the-mock";
/// Only a test that has gone wrong waits this long.
const PATIENCE: Duration = Duration::from_secs(120);
/// The scripted agent may edit the project. Any other permission has to come from `init`.
const PERMISSIONS: &[&str] = &["--permission-mode", "acceptEdits"];

/// A trusted git project that holds what `pipeline init --skills` wrote, and nothing else.
pub struct Client {
    pub project: Sandbox,
    pub model: Model,
    isolated: Isolated,
}

pub fn with_client(test: impl FnOnce(&Client)) {
    let Some(isolated) = isolation::enter() else { return };
    let project = Sandbox::new();
    let state = json!({
        "hasCompletedOnboarding": true,
        "customApiKeyResponses": {"approved": [DUMMY_KEY[DUMMY_KEY.len() - 20..]]},
        "projects": {project.root.to_str().unwrap(): {"hasTrustDialogAccepted": true}},
    });
    project.write("../.claude/.claude.json", state.to_string());
    project.write("../tmp/.keep", "");
    project.pipeline(&["init", "--skills"]).ok();
    test(&Client { project, model: Model::start(), isolated });
}

impl Client {
    /// One `claude -p`, in which the model gives exactly these replies.
    #[track_caller]
    pub fn converse(&self, prompt: &str, arguments: &[&str], replies: impl IntoIterator<Item = Reply>) -> Turn {
        let replies: Vec<_> = replies.into_iter().collect();
        let (earlier, expected) = (self.model.heard(MAIN).len(), replies.len());
        self.model.script(MAIN, replies);
        let output = ["--output-format", "stream-json", "--verbose", "--include-hook-events"];
        let finished = self.claude(&[&["-p", prompt], PERMISSIONS, &output, arguments].concat()).run();
        let lines = finished.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        let turn = Turn { lines, heard: self.model.heard(MAIN).split_off(earlier) };

        let story = || format!("{}\n{}", turn.story(), finished.stderr);
        let result = turn.lines.iter().rfind(|line| line["type"] == "result").unwrap_or_else(|| panic!("{}", story()));
        assert_eq!(turn.heard.len(), expected, "the number of requests to the model\n{}", story());
        let denials = result["permission_denials"].as_array().into_iter().flatten();
        let unapproved: Vec<_> = denials.filter(|denial| denial["tool_name"] == "Bash").collect();
        assert!(unapproved.is_empty() || arguments.contains(&"--permission-mode"), "{unapproved:?}\n{}", story());
        assert!(turn.hooks().all(|hook| hook["outcome"] == "success"), "a hook failed\n{}", story());
        turn
    }

    pub fn claude(&self, arguments: &[&str]) -> Call {
        let (seconds, binary) = (PATIENCE.as_secs().to_string(), self.isolated.client.to_str().unwrap());
        self.call("timeout", &[&["--signal=KILL", &seconds, binary], arguments].concat())
    }

    /// The rows of a query command.
    #[track_caller]
    pub fn rows(&self, arguments: &[&str]) -> Vec<Value> {
        serde_json::from_value(self.project.pipeline(&[arguments, &["--format", "json"]].concat()).ok().json()).unwrap()
    }

    #[track_caller]
    pub fn only_run(&self) -> Value {
        let mut runs = self.rows(&["history"]);
        assert_eq!(runs.len(), 1, "{runs:#?}");
        runs.remove(0)
    }

    /// The given columns of every attempt, separated by spaces.
    pub fn attempts(&self, columns: &[&str]) -> Vec<String> {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let line = |row: &Value| columns.iter().map(|column| text(&row[column])).collect::<Vec<_>>().join(" ");
        self.rows(&["sql", "SELECT * FROM steps ORDER BY started_at"]).iter().map(line).collect()
    }

    pub fn events(&self, kind: &str) -> usize {
        self.rows(&["sql", &format!("SELECT 1 FROM events WHERE event = '{kind}'")]).len()
    }

    fn call(&self, program: &str, arguments: &[&str]) -> Call {
        let scratch = self.project.home.join("tmp");
        (self.project.program(program, arguments))
            .env("CLAUDE_CONFIG_DIR", self.project.home.join(".claude"))
            .env("SHELL", "/bin/bash")
            .env("LANG", "C.UTF-8")
            .env("TMPDIR", &scratch)
            .env("CLAUDE_CODE_TMPDIR", &scratch)
            .env("XDG_RUNTIME_DIR", &scratch)
            .env("ANTHROPIC_API_KEY", DUMMY_KEY)
            .env("ANTHROPIC_BASE_URL", format!("http://127.0.0.1:{}", self.model.port))
            .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
            .env("DISABLE_AUTOUPDATER", "1")
    }
}

/// What happened in one headless call.
pub struct Turn {
    lines: Vec<Value>,
    /// What the model was told before each of its replies.
    pub heard: Vec<String>,
}

impl Turn {
    /// What the hook printed for each such event; null where it printed nothing.
    pub fn replies(&self, event: &str) -> Vec<Value> {
        let parsed = |hook: &Value| serde_json::from_str(hook["stdout"].as_str()?).ok();
        self.hooks().filter(|hook| hook["hook_event"] == event).map(|hook| parsed(hook).unwrap_or_default()).collect()
    }

    /// What the person was shown when the agent was at last allowed to stop.
    #[track_caller]
    pub fn parting_message(&self) -> String {
        let reply = self.replies("Stop").pop().unwrap_or_default();
        assert_eq!(reply.get("decision"), None, "{}", self.story());
        reply["systemMessage"].as_str().unwrap_or_else(|| panic!("no message\n{}", self.story())).to_owned()
    }

    pub fn blocks(&self, event: &str) -> usize {
        self.replies(event).iter().filter(|reply| reply["decision"] == "block").count()
    }

    /// The client's last account of the call, with its totals.
    pub fn result(&self) -> &Value {
        self.lines.iter().rfind(|line| line["type"] == "result").unwrap()
    }

    /// Everything that the client printed.
    pub fn output(&self) -> String {
        self.lines.iter().map(Value::to_string).collect()
    }

    fn hooks(&self) -> impl Iterator<Item = &Value> {
        self.lines.iter().filter(|line| line["subtype"] == "hook_response")
    }

    /// The conversation and the hook's replies, for a failure message.
    fn story(&self) -> String {
        let tell = |line: &Value| match (line["type"].as_str()?, line["subtype"].as_str()) {
            (speaker @ ("assistant" | "user"), _) => {
                Some(format!("{speaker}: {:.500}\n", line["message"]["content"].to_string()))
            }
            (_, Some("hook_response")) => Some(format!("hook {}: {}\n", line["hook_name"], line["output"])),
            _ => None,
        };
        self.lines.iter().filter_map(tell).collect()
    }
}
