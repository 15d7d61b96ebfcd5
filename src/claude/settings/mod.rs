//! Claude Code's settings files: where they are, and reading and writing one as it was saved.

mod document;
mod matcher;
pub mod wiring;

use std::path::{Path, PathBuf};

pub use document::Document;
use serde_json::Value;

use super::ClientPaths;
use crate::error::{Error, Result};
use crate::workspace::text;

const LIMIT: u64 = 1 << 20;
const MANAGED: [&str; 2] =
    ["/etc/claude-code/managed-settings.json", "/Library/Application Support/ClaudeCode/managed-settings.json"];

/// One entry that `init` puts in the settings.
pub struct Registration {
    pub name: &'static str,
    pub matcher: Option<&'static str>,
    /// Seconds, after which the client kills the hook and goes ahead.
    pub timeout: u64,
}

/// The file for this checkout alone, then the one that the team shares.
pub fn of_project(root: &Path) -> [PathBuf; 2] {
    [root.join(".claude/settings.local.json"), root.join(".claude/settings.json")]
}

pub(super) fn personal(client: &ClientPaths) -> Option<PathBuf> {
    client.config.as_ref().map(|directory| directory.join("settings.json"))
}

/// Every file that applies to a project, the strongest first. The organisation's and the person's are only ever read.
pub fn all(root: &Path, client: &ClientPaths) -> impl Iterator<Item = PathBuf> {
    MANAGED.map(PathBuf::from).into_iter().chain(of_project(root)).chain(personal(client))
}

/// The encodings that Claude Code reads.
#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    Utf8WithMark,
    Utf16,
}

impl Encoding {
    fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Self::Utf8 => text.into(),
            Self::Utf8WithMark => format!("\u{feff}{text}").into(),
            Self::Utf16 => [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect(),
        }
    }
}

pub struct SettingsFile {
    pub path: PathBuf,
    pub json: Document,
    /// As found on disk.
    text: Option<String>,
}

impl SettingsFile {
    /// An absent or blank file reads as an empty object.
    pub fn load(path: PathBuf, events: &[Registration]) -> Result<Self> {
        let text = text::read(&path, LIMIT)?;
        let content = text.as_deref().filter(|text| !text.trim().is_empty()).unwrap_or("{}\n");
        let json = Document::parse(content).and_then(|json| check_shape(json, events)).map_err(|error| {
            error
                .at(path.display())
                .detail("Claude Code ignores all of such a file, also when the cause is a comment or a trailing comma")
                .hint("correct the file, then try again")
        })?;
        Ok(Self { path, json, text })
    }

    /// The edited text, in the encoding that the file has.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        let Some(text) = &self.text else { return Ok(self.json.text().into()) };
        let saved = fs_err::read(&self.path)?;
        let encodings = [Encoding::Utf8, Encoding::Utf8WithMark, Encoding::Utf16];
        let encoding = encodings.into_iter().find(|encoding| encoding.encode(text) == saved).ok_or_else(|| {
            Error::new(format!("{} is not UTF-8, and editing it would damage its text", self.path.display()))
                .hint("save it as UTF-8, then try again")
        })?;
        Ok(encoding.encode(&self.json.text()))
    }
}

/// Refuses a file in which a part that we edit has the wrong type.
fn check_shape(json: Document, events: &[Registration]) -> Result<Document> {
    let expect = |path: &[&str], fits: fn(&Value) -> bool, shape: &str| match json.get(path) {
        Some(value) if !fits(value) && path.is_empty() => Err(Error::new(format!("the settings must be {shape}"))),
        Some(value) if !fits(value) => Err(Error::new(format!("\"{}\" must be {shape}", path.join(".")))),
        _ => Ok(()),
    };
    for path in [&[][..], &["hooks"], &["permissions"]] {
        expect(path, Value::is_object, "a JSON object")?;
    }
    expect(&["permissions", "allow"], Value::is_array, "a list")?;
    for event in events {
        expect(&["hooks", event.name], Value::is_array, "a list")?;
    }
    Ok(json)
}
