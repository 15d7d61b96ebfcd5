//! What the client sends, and the event that it amounts to.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::engine::session::Prompter;

/// How the prompts begin that the client sends by itself.
const CLIENTS_PROMPTS: [(&str, Prompter); 2] =
    [("<task-notification>", Prompter::Notification), ("Your claude.ai usage limit has reset.", Prompter::LimitReset)];

/// Only the fields that we use. Any may be missing, and one of an unexpected type counts as missing.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Payload {
    #[serde(deserialize_with = "lenient")]
    pub hook_event_name: Option<String>,
    #[serde(deserialize_with = "lenient")]
    session_id: Option<String>,
    #[serde(deserialize_with = "lenient")]
    cwd: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub transcript_path: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub agent_id: Option<String>,
    #[serde(deserialize_with = "lenient")]
    agent_type: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub agent_transcript_path: Option<String>,
    #[serde(deserialize_with = "lenient")]
    pub stop_hook_active: bool,
    #[serde(deserialize_with = "lenient")]
    pub last_assistant_message: Option<String>,
    #[serde(deserialize_with = "lenient")]
    background_tasks: Vec<BackgroundTask>,
    #[serde(deserialize_with = "lenient")]
    session_crons: Vec<WakeUp>,
    #[serde(deserialize_with = "lenient")]
    permission_mode: Option<String>,
    /// Why the session started.
    #[serde(deserialize_with = "lenient")]
    source: Option<String>,
    #[serde(deserialize_with = "lenient")]
    command_args: Option<String>,
    /// Not lenient, which would read the tools' output twice.
    tool_calls: Option<Vec<ToolCall>>,
    /// The tool's own time.
    #[serde(deserialize_with = "lenient")]
    pub duration_ms: u32,
    #[serde(deserialize_with = "lenient")]
    prompt: Option<String>,
    #[serde(deserialize_with = "lenient")]
    command_name: Option<String>,
    #[serde(deserialize_with = "lenient")]
    tool_name: Option<String>,
    #[serde(deserialize_with = "lenient")]
    tool_input: ToolInput,
    #[serde(deserialize_with = "tool_response")]
    pub tool_response: ToolResponse,
    /// Why the session ended.
    #[serde(deserialize_with = "lenient")]
    pub reason: Option<String>,
    /// The kind of API error that ended the turn.
    #[serde(deserialize_with = "lenient")]
    pub error: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
struct BackgroundTask {
    #[serde(rename = "type")]
    kind: Option<String>,
    status: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
struct WakeUp {
    recurring: Option<bool>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct ToolCall {
    #[serde(deserialize_with = "lenient")]
    tool_name: Option<String>,
    #[serde(deserialize_with = "lenient")]
    tool_input: ToolInput,
}

#[derive(Debug, Default, Deserialize)]
struct ToolInput {
    skill: Option<String>,
    args: Option<String>,
    file_path: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolResponse {
    /// Set when a skill was forked.
    pub agent_id: Option<String>,
    success: Option<bool>,
}

fn lenient<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(deserializer: D) -> Result<T, D::Error> {
    Ok(serde_json::from_str(<&RawValue>::deserialize(deserializer)?.get()).unwrap_or_default())
}

/// As `lenient`, but a tool's output can be huge, so it is read a second time only if it may have one of our fields.
fn tool_response<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ToolResponse, D::Error> {
    let text = <&RawValue>::deserialize(deserializer)?.get();
    let may_have = |key: &str| memchr::memmem::find(text.as_bytes(), key.as_bytes()).is_some();
    let parsed = ["\"agentId\"", "\"success\""].into_iter().any(may_have).then(|| serde_json::from_str(text).ok());
    Ok(parsed.flatten().unwrap_or_default())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Event<'a> {
    SessionStart {
        after_compaction: bool,
    },
    Prompt(Prompter),
    /// The agent is about to load a skill.
    SkillRequested {
        name: &'a str,
    },
    SkillLoaded {
        name: &'a str,
    },
    /// A person typed `/name`; no other event will tell of it.
    SkillTyped {
        name: &'a str,
    },
    /// A permission prompt, or a question of the agent's.
    DialogOpened,
    ToolEnded,
    /// All the tools of one response have run.
    BatchEnded,
    Interrupt,
    Stop,
    SubagentStop {
        agent: &'a str,
    },
    StopFailure,
    SessionEnd,
}

impl Payload {
    /// `None` for anything that is not a JSON object with a directory.
    pub fn parse(text: &str) -> Option<Self> {
        let payload: Self = serde_json::from_str(text).ok().filter(|_| text.trim_start().starts_with('{'))?;
        payload.directory().is_absolute().then_some(payload)
    }

    pub fn directory(&self) -> &Path {
        Path::new(self.cwd.as_deref().unwrap_or_default())
    }

    pub fn session(&self) -> Option<&str> {
        self.session_id.as_deref().filter(|id| !id.is_empty())
    }

    /// A background shell, such as a dev server, is not something that the agent waits for.
    pub fn waits_for(&self) -> Option<&'static str> {
        let live =
            |task: &BackgroundTask| task.status.as_deref().is_none_or(|status| matches!(status, "running" | "pending"));
        self.background_tasks.iter().filter(|task| live(task)).find_map(|task| match task.kind.as_deref()? {
            "subagent" | "teammate" | "cloud session" => Some("a background subagent"),
            "workflow" => Some("a workflow"),
            _ => None,
        })
    }

    pub fn is_planning(&self) -> bool {
        self.permission_mode.as_deref() == Some("plan")
    }

    /// A recurring wake-up is always set, so it cannot be what the agent stopped for.
    pub fn will_wake(&self) -> bool {
        self.session_crons.iter().any(|wake_up| wake_up.recurring == Some(false))
    }

    pub fn skill_arguments(&self) -> &str {
        self.command_args.as_deref().or(self.tool_input.args.as_deref()).unwrap_or_default()
    }

    /// The files that the main agent's tools have edited, and that may be task lists.
    /// A subagent's tick is seen when the main agent takes over again.
    pub fn edited_lists(&self) -> impl Iterator<Item = &Path> {
        let batch = self.tool_calls.iter().flatten().map(|call| (&call.tool_name, &call.tool_input));
        let calls = batch.chain([(&self.tool_name, &self.tool_input)]).filter(|_| self.agent_id.is_none());
        let edits = calls.filter(|(tool, _)| matches!(tool.as_deref(), Some("Edit" | "Write" | "MultiEdit")));
        edits.filter_map(|(_, input)| input.file_path.as_deref()).map(Path::new).filter(|path| may_be_task_list(path))
    }

    /// `None` for whatever does not concern us.
    pub fn event(&self) -> Option<Event<'_>> {
        let tool = self.tool_name.as_deref().unwrap_or_default();
        // smart-ralph's own callers send Stop payloads with no name.
        Some(match (self.hook_event_name.as_deref().unwrap_or("Stop"), tool) {
            ("SessionStart", _) => Event::SessionStart { after_compaction: self.source.as_deref() == Some("compact") },
            ("UserPromptSubmit", _) => {
                let prompt = self.prompt.as_deref().unwrap_or_default().trim_start();
                let clients = CLIENTS_PROMPTS.into_iter().find(|(start, _)| prompt.starts_with(start));
                Event::Prompt(clients.map_or(Prompter::Person, |(_, by)| by))
            }
            ("UserPromptExpansion", _) => Event::SkillTyped { name: self.command_name.as_deref()? },
            ("PreToolUse", "Skill") => Event::SkillRequested { name: self.tool_input.skill.as_deref()? },
            ("PostToolUse", "Skill") if self.tool_response.success != Some(false) => {
                Event::SkillLoaded { name: self.tool_input.skill.as_deref()? }
            }
            ("PermissionRequest", _) => Event::DialogOpened,
            ("PostToolUse" | "PostToolUseFailure", _) => Event::ToolEnded,
            ("PostToolBatch", _) => Event::BatchEnded,
            ("Interrupt", _) => Event::Interrupt,
            ("Stop", _) => Event::Stop,
            // Compaction ends with a SubagentStop of no type.
            ("SubagentStop", _) if self.agent_type.as_deref() != Some("") => {
                Event::SubagentStop { agent: self.agent_id.as_deref()? }
            }
            ("StopFailure", _) => Event::StopFailure,
            ("SessionEnd", _) => Event::SessionEnd,
            _ => return None,
        })
    }
}

/// Spares every edit of source code the cost of opening the database. A list named otherwise is still read at Stop.
fn may_be_task_list(path: &Path) -> bool {
    path.extension().is_none_or(|extension| {
        ["md", "markdown", "mdx", "txt", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
    })
}
