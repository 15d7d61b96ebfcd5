//! What the client sends, and the event that it amounts to.

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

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
    prompt: Option<String>,
    #[serde(deserialize_with = "lenient")]
    command_name: Option<String>,
    #[serde(deserialize_with = "lenient")]
    tool_name: Option<String>,
    #[serde(deserialize_with = "lenient")]
    tool_input: ToolInput,
    #[serde(deserialize_with = "lenient")]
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
struct ToolInput {
    skill: Option<String>,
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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Event<'a> {
    SessionStart,
    Prompt {
        from_person: bool,
    },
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
    Edited {
        path: &'a Path,
    },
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
        let is_subagent = |task: &BackgroundTask| task.kind.as_deref() == Some("subagent") && live(task);
        self.background_tasks.iter().any(is_subagent).then_some("a background subagent")
    }

    /// `None` for whatever does not concern us.
    pub fn event(&self) -> Option<Event<'_>> {
        let tool = self.tool_name.as_deref().unwrap_or_default();
        // smart-ralph's own callers send Stop payloads with no name.
        Some(match (self.hook_event_name.as_deref().unwrap_or("Stop"), tool) {
            ("SessionStart", _) => Event::SessionStart,
            ("UserPromptSubmit", _) => Event::Prompt {
                from_person: !self
                    .prompt
                    .as_deref()
                    .unwrap_or_default()
                    .trim_start()
                    .starts_with("<task-notification>"),
            },
            ("UserPromptExpansion", _) => Event::SkillTyped { name: self.command_name.as_deref()? },
            ("PreToolUse", "Skill") => Event::SkillRequested { name: self.tool_input.skill.as_deref()? },
            ("PostToolUse", "Skill") if self.tool_response.success != Some(false) => {
                Event::SkillLoaded { name: self.tool_input.skill.as_deref()? }
            }
            // A subagent's tick is seen when the main agent takes over again.
            ("PostToolUse", "Edit" | "Write" | "MultiEdit") if self.agent_id.is_none() => Event::Edited {
                path: Some(Path::new(self.tool_input.file_path.as_ref()?)).filter(|path| may_be_task_list(path))?,
            },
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
        ["md", "markdown", "mdx", "txt"].iter().any(|known| extension.eq_ignore_ascii_case(known))
    })
}
