//! A Claude Code transcript. It can be huge, so it is never held whole.

mod files;
mod line;
mod reader;
mod repetition;

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

pub use files::{TranscriptFile, of_project, of_session};
use serde_json::Value;

use crate::model::time::Timestamp;

const WINDOW: u64 = 512 << 10;
const PLAIN_LINES: usize = 500;
const SKILL_HEADING: &str = "Base directory for this skill:";

fn window(path: &Path, from_end: bool) -> Option<String> {
    let length = path.metadata().ok().filter(|metadata| metadata.is_file())?.len();
    let mut file = File::open(path).ok()?;
    file.seek(SeekFrom::Start(if from_end { length.saturating_sub(WINDOW) } else { 0 })).ok()?;
    let mut bytes = Vec::new();
    file.take(WINDOW).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// The text of the last assistant message, or the last lines of a transcript that is plain text.
pub fn last_words(path: &Path) -> Option<String> {
    let tail = window(path, true)?;
    let mut entries = tail
        .lines()
        .rev()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter(Value::is_object)
        .peekable();
    if entries.peek().is_none() {
        return Some(tail.lines().rev().take(PLAIN_LINES).collect::<Vec<_>>().join("\n"));
    }
    let mut messages = entries
        .filter(|entry| {
            entry["type"] == "assistant" || entry["role"] == "assistant" || entry["message"]["role"] == "assistant"
        })
        .map(|entry| entry.get("message").cloned().unwrap_or(entry));
    let last = messages.next()?;
    // One response takes several lines, which share its id.
    let earlier = messages.take_while(|message| !last["id"].is_null() && message["id"] == last["id"]);
    Some(earlier.chain([last.clone()]).map(|message| words(&message)).collect::<Vec<_>>().join("\n"))
}

/// When the usage limit resets, if the last thing that the model's side said is that one has been reached.
pub fn usage_limit_reset(path: &Path) -> Option<Timestamp> {
    let tail = window(path, true)?;
    let mut entries = tail.lines().rev().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let last = entries.find(|entry| entry["type"] == "assistant" || entry["subtype"] == "api_error")?;
    let reset = if last["apiError"] == "usage_limit_reached" {
        let detailed = &last["apiErrorParams"]["rate_limit_info"]["resetsAt"];
        last["quotaLimits"]["resetsAt"].as_u64().or(detailed.as_u64())
    } else {
        // The client is waiting for the reset by itself.
        last["error"]["usageLimitResetsAt"].as_u64()
    };
    let seconds = u32::try_from(reset?).ok()?;
    Some(Timestamp(i64::from(seconds) * 1000))
}

fn words(message: &Value) -> String {
    match &message["content"] {
        Value::Array(blocks) => blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n"),
        content => content.as_str().or(message.as_str()).unwrap_or_default().to_owned(),
    }
}

/// The directory of the skill that a subagent was forked for, which the client puts in its first message.
pub fn forked_skill_directory(path: &Path) -> Option<String> {
    let head = window(path, false)?;
    let first = head
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .find(|entry| entry["type"] == "user")?;
    words(&first["message"]).lines().find_map(|line| Some(line.split_once(SKILL_HEADING)?.1.trim().to_owned()))
}

/// Where a session has met skills, earliest first.
#[derive(Default)]
pub struct SkillPaths {
    /// The skills directories that the client found beside files that the agent read.
    pub discovered: Vec<PathBuf>,
    /// The directory of each skill that was loaded. The client writes it only after that tool call's hooks have run.
    pub loaded: Vec<PathBuf>,
}

pub fn skill_paths(path: &Path) -> SkillPaths {
    let mut paths = SkillPaths::default();
    let Some(file) = path.is_file().then(|| File::open(path).ok()).flatten() else { return paths };
    let lines = BufReader::new(file).lines().map_while(Result::ok);
    let relevant = lines.filter(|line| line.contains("dynamic_skill") || line.contains(SKILL_HEADING));
    for entry in relevant.filter_map(|line| serde_json::from_str::<Value>(&line).ok()) {
        if entry["attachment"]["type"] == "dynamic_skill" {
            paths.discovered.extend(entry["attachment"]["skillDir"].as_str().map(PathBuf::from));
        } else if entry["isMeta"] == true {
            let text = words(&entry["message"]);
            let directory = text.lines().next().and_then(|line| line.strip_prefix(SKILL_HEADING));
            paths.loaded.extend(directory.map(|directory| PathBuf::from(directory.trim())));
        }
    }
    paths
}
