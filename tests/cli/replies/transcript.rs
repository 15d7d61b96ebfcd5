//! Writes down what is done in a project and what the program says, with ids and paths made stable.

use std::fmt;

use serde_json::{Value, json};

use crate::support::{Call, Finished, Sandbox};

/// A reply's texts, with who reads each.
const TEXTS: [(&str, &str); 5] = [
    ("/stopReason", "halt"),
    ("/reason", "block"),
    ("/hookSpecificOutput/permissionDecisionReason", "deny"),
    ("/hookSpecificOutput/additionalContext", "agent"),
    ("/systemMessage", "person"),
];

pub struct Transcript {
    pub project: Sandbox,
    pub session: &'static str,
    /// The clock moves on by a second with each call.
    now: chrono::DateTime<chrono::Utc>,
    text: String,
    /// The first eight digits of each run's id, in the order of their appearance.
    ids: Vec<String>,
}

impl Transcript {
    pub fn new(settings: &str) -> Self {
        let project = Sandbox::new();
        project.configure(settings);
        project.write("code.txt", "fine\n");
        project.git(&["add", "-A"]);
        project.git(&["commit", "-qm", "code"]);
        let now = "2027-01-05T09:00:00Z".parse().unwrap();
        Self { project, session: "A", now, text: String::new(), ids: Vec::new() }
    }

    pub fn note(&mut self, what: &str) {
        self.text += &format!("\n# {what}\n");
    }

    pub fn write(&mut self, path: &str, content: &str) {
        self.project.write(path, content);
        self.text += &format!("(write {path}: {})\n", content.trim_end().replace('\n', " / "));
    }

    pub fn delete(&mut self, path: &str) {
        std::fs::remove_file(self.project.path(path)).unwrap();
        self.text += &format!("(delete {path})\n");
    }

    /// Ticks the first open box.
    pub fn tick(&mut self, list: &str) {
        self.project.write(list, self.project.read(list).replacen("[ ]", "[x]", 1));
        self.text += &format!("(tick the next box in {list})\n");
    }

    pub fn wait_hours(&mut self, hours: i64) {
        self.now += chrono::TimeDelta::hours(hours);
        self.text += &format!("({hours} hours pass)\n");
    }

    /// `line` has `|` for a space within a word, and may name a run as the transcript does.
    pub fn agent(&mut self, line: &str) {
        let call = self.command(line).session(self.session);
        self.record_command(&format!("agent {}", self.session), line, call);
    }

    pub fn person(&mut self, line: &str) {
        self.record_command("person", line, self.command(line));
    }

    pub fn stop(&mut self) {
        self.event("Stop", json!({}));
    }

    pub fn event(&mut self, name: &str, fields: Value) {
        let shown = if fields == json!({}) { String::new() } else { format!(" {fields}") };
        self.text += &format!("hook {}> {name}{shown}\n", self.session);
        let finished = self.finish(self.project.hook(name, self.session, fields));
        assert_eq!(finished.code, Some(0));
        let reply = finished.json();
        for (pointer, reader) in TEXTS {
            self.quote(reader, reply.pointer(pointer).and_then(Value::as_str).unwrap_or_default());
        }
        self.quote("stderr", &finished.stderr);
    }

    pub fn status_line(&mut self) {
        let payload = json!({"session_id": self.session, "cwd": self.project.root});
        self.record_command("client", "statusline", self.command("statusline").input(payload.to_string()));
    }

    fn command(&self, line: &str) -> Call {
        let real = |word: &str| {
            let known = (0..self.ids.len()).find(|&index| alias(index) == word);
            known.map_or_else(|| word.replace('|', " "), |index| self.ids[index].clone())
        };
        let words: Vec<_> = line.split(' ').map(real).collect();
        self.project.pipeline(&words.iter().map(String::as_str).collect::<Vec<_>>())
    }

    fn record_command(&mut self, who: &str, line: &str, call: Call) {
        let quoted =
            |word: &str| if word.contains('|') { format!("{:?}", word.replace('|', " ")) } else { word.into() };
        self.text += &format!("{who}$ pipeline {}\n", line.split(' ').map(quoted).collect::<Vec<_>>().join(" "));
        let Finished { code, stdout, stderr } = self.finish(call);
        self.quote("stderr", &stderr);
        self.quote("stdout", &if line.starts_with("check") { without_durations(&stdout) } else { stdout });
        self.quote("exit", &code.filter(|code| *code != 0).map(|code| code.to_string()).unwrap_or_default());
    }

    fn finish(&mut self, call: Call) -> Finished {
        self.now += chrono::TimeDelta::seconds(1);
        call.at(&self.now.to_rfc3339()).run()
    }

    fn quote(&mut self, label: &str, text: &str) {
        for (index, line) in text.lines().enumerate() {
            let line = format!("  {:>6} | {}", if index == 0 { label } else { "" }, self.without_ids(line));
            self.text += line.trim_end();
            self.text.push('\n');
        }
    }

    fn without_ids(&mut self, line: &str) -> String {
        if uuid::Uuid::try_parse(line).is_ok() {
            return self.without_ids(&line[..8]) + "-…";
        }
        let mut stable = line.to_owned();
        let is_id = |word: &&str| word.len() == 8 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        for id in line.split(|c: char| !c.is_alphanumeric()).filter(is_id) {
            let index = self.ids.iter().position(|known| known == id).unwrap_or_else(|| {
                self.ids.push(id.to_owned());
                self.ids.len() - 1
            });
            stable = stable.replace(id, &alias(index));
        }
        stable
    }
}

/// As wide as an id, so that tables keep their shape.
fn alias(index: usize) -> String {
    format!("RUN{:05}", index + 1)
}

/// A check's duration is measured by the real clock, and moves the columns around it.
fn without_durations(table: &str) -> String {
    let is_duration = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit()) && word.ends_with('s');
    let row = |line: &str| line.split_whitespace().filter(|word| !is_duration(word)).collect::<Vec<_>>().join(" ");
    table.lines().map(row).collect::<Vec<_>>().join("\n")
}

impl fmt::Display for Transcript {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.project.without_home(self.text.trim_start()))
    }
}
