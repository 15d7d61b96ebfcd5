//! Where Claude Code keeps its files, and where it is at work.

use std::path::PathBuf;

#[derive(Debug, Clone, Default)]
pub struct ClientPaths {
    /// The personal settings and skills: `CLAUDE_CONFIG_DIR`, or `~/.claude`.
    pub config: Option<PathBuf>,
    /// `CLAUDE_CODE_PLUGIN_CACHE_DIR`, which takes the place of `plugins` in `config`.
    pub plugin_cache: Option<PathBuf>,
    /// Where the client was started. Only hooks are told.
    pub start: Option<PathBuf>,
    /// Where the agent or the person is now.
    pub cwd: Option<PathBuf>,
    /// The session's transcript. Only hooks are told.
    pub transcript: Option<PathBuf>,
}
