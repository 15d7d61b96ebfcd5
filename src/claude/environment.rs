//! What agents' clients put in the environment, and leave in the work tree.

use std::ffi::OsString;

use crate::model::secrets;

/// Set for hooks and in the agent's shell.
pub const SESSION: &str = "CLAUDE_CODE_SESSION_ID";
/// "0" when no person is at the client.
pub const ATTENDED: &str = "CLAUDE_CODE_SESSION_ATTENDED";
/// Other agents' shells have one of these. None of them is a person's terminal.
pub const OTHER_AGENTS: [&str; 4] =
    ["CODEX_SESSION_ID", "COPILOT_AGENT_SESSION_ID", "GEMINI_CLI", "CURSOR_CONVERSATION_ID"];
/// Other clients run the hooks in Claude Code's settings too, and set one of these. Their events mean other things.
pub const OTHER_CLIENTS: [&str; 1] = ["COPILOT_CLI"];

/// What the client writes in a project, which is no part of the work.
pub const TOOL_FILES: [&str; 2] = [".claude/settings.local.json", ".claude/worktrees"];

/// Whether a check must not get this variable: the client's credentials, and whatever would make a nested `pipeline`
/// or `claude` act as this session.
pub fn is_withheld(name: &str, all: &[(OsString, OsString)]) -> bool {
    let is_set = |wanted: &str| all.iter().any(|(name, value)| name == wanted && !value.is_empty());
    match name {
        "CLAUDECODE" | "CLAUDE_ENV_FILE" | "ANTHROPIC_CUSTOM_HEADERS" | "AWS_BEARER_TOKEN_BEDROCK" => true,
        "AWS_ACCESS_KEY_ID" | "AWS_SECRET_ACCESS_KEY" | "AWS_SESSION_TOKEN" => is_set("CLAUDE_CODE_USE_BEDROCK"),
        "GOOGLE_APPLICATION_CREDENTIALS" => is_set("CLAUDE_CODE_USE_VERTEX"),
        _ if name.starts_with("CLAUDE_CODE_") => true,
        _ => (name.starts_with("ANTHROPIC_") || name.starts_with("CLAUDE_")) && secrets::is_secret_name(name),
    }
}
