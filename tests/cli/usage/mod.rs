//! Tokens and cost, from transcripts shaped like the client's.

mod attempts;
mod pieces;
mod query;
mod reading;
mod transfer;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Call, Sandbox};

const OPUS: &str = "claude-opus-5-6";

/// That many seconds into the first of March.
fn time(second: u32) -> String {
    format!("2026-03-01T{:02}:{:02}:{:02}.000Z", second / 3600, second / 60 % 60, second % 60)
}

/// One session's files, where the client would put them.
struct Session<'a> {
    project: &'a Sandbox,
    id: &'a str,
    cwd: PathBuf,
    main: PathBuf,
}

impl<'a> Session<'a> {
    fn new(project: &'a Sandbox, id: &'a str) -> Self {
        Self::begun_in(&project.root, project, id)
    }

    fn begun_in(cwd: &Path, project: &'a Sandbox, id: &'a str) -> Self {
        let slug = cwd.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let main = project.home.join(format!(".claude/projects/{slug}/{id}.jsonl"));
        Self { project, id, cwd: cwd.to_owned(), main }
    }

    fn below(&self, name: &str) -> PathBuf {
        self.main.with_extension("").join("subagents").join(name)
    }

    /// The response of that second. It costs exactly one dollar.
    fn response(&self, second: u32) -> Value {
        let usage = json!({
            "input_tokens": 50_000, "output_tokens": 20_000,
            "cache_creation_input_tokens": 40_000, "cache_read_input_tokens": 1_000_000,
        });
        let content = json!([{"type": "text", "text": "private words"}]);
        json!({
            "isSidechain": false,
            "message": {"id": format!("msg_{second}"), "role": "assistant", "model": OPUS, "content": content, "usage": usage},
            "requestId": format!("req_{}_{second}", self.id), "type": "assistant", "timestamp": time(second),
            "cwd": self.cwd, "sessionId": self.id, "gitBranch": "main",
        })
    }

    fn respond(&self, seconds: impl IntoIterator<Item = u32>) {
        self.add(seconds.into_iter().map(|second| self.response(second)));
    }

    fn add(&self, lines: impl IntoIterator<Item = Value>) {
        append_lines(&self.main, lines);
    }

    fn hook(&self, event: &str, second: u32) -> Call {
        self.project.hook(event, self.id, json!({"transcript_path": self.main})).at(&time(second))
    }

    /// A command of the agent's, whose words have no spaces in them.
    #[track_caller]
    fn run(&self, second: u32, line: &str) {
        self.project.pipeline(&line.split(' ').collect::<Vec<_>>()).session(self.id).at(&time(second)).ok();
    }
}

fn append(path: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::File::options().append(true).create(true).open(path).unwrap().write_all(bytes.as_ref()).unwrap();
}

fn append_lines(path: &Path, lines: impl IntoIterator<Item = Value>) {
    append(path, lines.into_iter().map(|line| format!("{line}\n")).collect::<String>());
}

/// `line` with the values at these JSON pointers set.
fn with<const N: usize>(mut line: Value, changes: [(&str, Value); N]) -> Value {
    for (pointer, value) in changes {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        line.pointer_mut(parent).unwrap()[key] = value;
    }
    line
}

fn configured() -> Sandbox {
    let project = Sandbox::new();
    project.configure("pipelines: { default: { steps: [build, test] } }");
    project
}

/// The rows of a query, without reading any transcript.
#[track_caller]
fn sql(project: &Sandbox, query: &str) -> Vec<String> {
    let csv = project.pipeline(&["sql", "--format", "csv", query]).ok().stdout;
    csv.lines().skip(1).map(str::to_owned).collect()
}

/// The label, the number of responses and the cost in each row of `pipeline usage --by`.
#[track_caller]
fn usage(project: &Sandbox, by: &str, filters: &[&str]) -> Vec<String> {
    let rows = project.pipeline(&[&["usage", "--format", "json", "--by", by], filters].concat()).ok().json();
    let line = |row: &Value| {
        let label = row.as_object().unwrap().values().next().unwrap().as_str().unwrap_or("-");
        format!("{label} {} {}", row["responses"], row["cost_usd"])
    };
    rows.as_array().unwrap().iter().map(line).collect()
}
