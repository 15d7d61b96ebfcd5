//! Reading transcripts.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::measure::interleave;
use crate::workspace::{Project, SESSION, Workspace};
use crate::{peers, table};

const MEGABYTE: usize = 1_000_000;
const FIRST_SECOND: i64 = 1_796_400_000;
const MONTH: i64 = 28 * 86_400;

/// Writes transcripts with the shape and the proportions of the client's.
struct Author<'a> {
    project: &'a Path,
    random: Rng,
    text: String,
    responses: usize,
    output_tokens: u64,
}

impl<'a> Author<'a> {
    fn new(project: &'a Path) -> Self {
        let mut random = Rng::with_seed(1);
        let words = ["let ", "x = ", "\"a\"", "\n", "    ", "fn main() {", "}", "return ", "value "];
        let text = (0..60_000).filter_map(|_| random.choice(words)).collect();
        Self { project, random, text, responses: 0, output_tokens: 0 }
    }

    fn text(&mut self, length: usize) -> &str {
        &self.text[self.random.usize(..self.text.len() - length)..][..length]
    }

    /// Returns the file's size.
    fn write(&mut self, path: &Path, session: &str, responses: usize, is_subagent: bool) -> usize {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut file = BufWriter::new(File::create(path).unwrap());
        writeln!(file, "{}", json!({"type": "api-request-shape", "shape": {"system": self.text(38_000)}})).unwrap();
        let mut second = FIRST_SECOND + self.random.i64(0..MONTH);
        for _ in 0..responses {
            second += self.random.i64(2..30);
            let time = chrono::DateTime::from_timestamp(second, 0).unwrap();
            for mut line in self.exchange(if is_subagent { "claude-haiku-4-5" } else { "claude-opus-4-8" }) {
                line["isSidechain"] = json!(is_subagent);
                line["uuid"] = json!(uuid::Uuid::from_u128(self.random.u128(..)));
                line["timestamp"] = json!(time.format("%Y-%m-%dT%H:%M:%S.000Z").to_string());
                line["cwd"] = json!(self.project);
                line["sessionId"] = json!(session);
                line["version"] = json!("2.1.358");
                line["gitBranch"] = json!("main");
                writeln!(file, "{line}").unwrap();
            }
        }
        let file = file.into_inner().unwrap();
        // Otherwise it would be flushed while something is being timed.
        file.sync_all().unwrap();
        file.metadata().unwrap().len() as usize
    }

    /// A response, with a line for each of its blocks, and the result of its tool.
    fn exchange(&mut self, model: &str) -> Vec<Value> {
        self.responses += 1;
        let number = self.responses;
        let output = self.random.u64(20..2000);
        self.output_tokens += output;
        let written = self.random.u32(..5000);
        let usage = json!({
            "input_tokens": self.random.u32(1..50), "cache_creation_input_tokens": written,
            "cache_read_input_tokens": self.random.u32(10_000..150_000), "output_tokens": output,
            "output_tokens_details": {"thinking_tokens": 0},
            "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0}, "service_tier": "standard",
            "cache_creation": {"ephemeral_1h_input_tokens": written, "ephemeral_5m_input_tokens": 0},
            "inference_geo": "", "iterations": [], "speed": "standard",
        });
        let blocks = [
            json!({"type": "thinking", "thinking": self.text(400), "signature": "s".repeat(400)}),
            json!({"type": "text", "text": self.text(200)}),
            json!({"type": "tool_use", "id": format!("toolu_{number}"), "name": "Bash", "input": {"command": self.text(300)}}),
        ];
        let line = |block: &Value| {
            let message = json!({
                "id": format!("msg_{number:024}"), "type": "message", "role": "assistant", "model": model,
                "content": [block], "stop_reason": "tool_use", "usage": usage,
            });
            json!({"message": message, "requestId": format!("req_{number:024}"), "type": "assistant"})
        };
        let mut lines: Vec<_> = blocks[self.random.usize(..3)..].iter().map(line).collect();
        let length = 110 << self.random.usize(..8).min(self.random.usize(..24));
        let printed = self.text(length);
        let message = json!({"role": "user", "content": [{"type": "tool_result", "content": printed}]});
        lines.push(json!({"message": message, "toolUseResult": {"stdout": printed}, "type": "user"}));
        lines
    }

    fn write_sessions(&mut self, directory: &Path, size: usize) {
        let mut written = 0;
        while written < size {
            let session = uuid::Uuid::from_u128(self.random.u128(..)).to_string();
            let responses = self.random.usize(20..400);
            written += self.write(&directory.join(format!("{session}.jsonl")), &session, responses, false);
            for agent in 0..self.random.usize(..3) {
                let path = directory.join(format!("{session}/subagents/agent-a{agent}.jsonl"));
                let responses = self.random.usize(5..60);
                written += self.write(&path, &session, responses, true);
            }
        }
    }
}

pub fn beside_ccusage(workspace: &Workspace) -> Result<(), String> {
    let ccusage = peers::ccusage()?;
    let project = workspace.project();
    let config = project.root.with_file_name(".claude");
    let slug = project.root.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let megabytes = workspace.scaled(500);
    let mut author = Author::new(&project.root);
    author.write_sessions(&config.join("projects").join(slug), megabytes * MEGABYTE);

    let theirs = || project.program(&ccusage, &["claude", "daily", "--offline"]);
    let ours = || project.command("usage").printing("claude-opus-4-8");
    let history = project.root.join(".git/pipeline");
    let first = || {
        let history = history.clone();
        ours().after(move || drop(fs::remove_dir_all(&history)))
    };
    let work = format!("`usage`, first time, {megabytes} MB of transcripts");
    table::faster(&work, "`ccusage claude daily`", 4.0, interleave([first(), theirs()]));
    if let Some(peak) = first().peak_memory() {
        table::row(&work, "", "under 100 MB", &format!("{peak} MB"), peak < 100);
    }
    table::faster("`usage` again", "`ccusage claude daily`", 20.0, interleave([ours(), theirs()]));

    let mut total = project.pipeline(&["sql", "--format", "csv", "SELECT sum(output_tokens) FROM responses"]);
    total.run();
    assert_eq!(total.output().lines().last(), Some(&*author.output_tokens.to_string()));
    fs::remove_dir_all(config).map_err(|error| error.to_string())
}

pub fn long_transcript(workspace: &Workspace) -> Result<(), String> {
    let megabytes = workspace.scaled(1000);
    let projects = [(); 2].map(|()| workspace.project());
    let stop_after = |project: &Project, size: usize| {
        project.command("init").run();
        let path = project.root.join(".git/transcript.jsonl");
        Author::new(&project.root).write(&path, SESSION, 100, false);
        let part = fs::read(&path).unwrap();
        let mut file = File::options().append(true).open(&path).unwrap();
        (1..size / part.len()).for_each(|_| file.write_all(&part).unwrap());
        file.sync_all().unwrap();
        let payload =
            json!({"hook_event_name": "Stop", "session_id": SESSION, "cwd": project.root, "transcript_path": path});
        let mut stop = project.command("hook").input(&payload.to_string()).printing("");
        stop.run();
        stop
    };
    let times = interleave([stop_after(&projects[0], megabytes * MEGABYTE), stop_after(&projects[1], 0)]);
    table::within(&format!("Stop, {} MB of transcript already read", table::number(megabytes)), "1 MB", 1.2, times);
    projects.iter().try_for_each(|project| fs::remove_dir_all(&project.root)).map_err(|error| error.to_string())
}
