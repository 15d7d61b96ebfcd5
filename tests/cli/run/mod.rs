//! Recording runs, the hook, loops and gates.

mod current_file;
mod exec;
mod faults;
mod gates;
mod hook;
mod loops;
mod ownership;
mod places;
mod properties;
mod ralph;
mod skills;
mod steps;
mod systems;
mod task_formats;
mod task_lists;
mod ticks;
mod time;
mod turns;

use serde_json::{Value, json};

use crate::support::{Finished, Sandbox};

const STEPS: [&str; 4] = ["validation", "generation", "formatting", "verification"];
const STATE_FILE: &str = ".claude/pipeline-state.json";
const COMPLETE: &str = "✓ Pipeline complete: All steps passed validation";

/// A time on one fixed day.
fn at(clock: &str) -> String {
    format!("2027-01-05T{clock}Z")
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

/// The hook's reply.
pub struct Answer(pub Value);

impl Answer {
    pub fn of(finished: Finished) -> Self {
        Self(finished.json())
    }

    pub fn blocks(&self) -> bool {
        self.0["decision"] == "block"
    }

    #[track_caller]
    pub fn reason(&self) -> &str {
        assert!(self.blocks(), "expected a block: {}", self.0);
        self.0["reason"].as_str().unwrap()
    }

    /// What the person reads about a Stop that was allowed.
    #[track_caller]
    pub fn allowed(&self) -> &str {
        assert!(!self.blocks(), "expected no block: {}", self.0);
        self.0["systemMessage"].as_str().unwrap_or_default()
    }

    #[track_caller]
    pub fn silent(&self) {
        assert_eq!(self.0, Value::Null);
    }
}

impl Sandbox {
    /// A command in a plain terminal, which must succeed.
    #[track_caller]
    pub fn person(&self, line: &str) -> Finished {
        self.pipeline(&words(line)).ok()
    }

    #[track_caller]
    pub fn agent(&self, session: &str, line: &str) -> Finished {
        self.pipeline(&words(line)).session(session).ok()
    }

    #[track_caller]
    pub fn event(&self, name: &str, session: &str, extra: Value) -> Answer {
        Answer::of(self.hook(name, session, extra).ok())
    }

    #[track_caller]
    pub fn stop(&self, session: &str) -> Answer {
        self.event("Stop", session, json!({"stop_hook_active": true, "last_assistant_message": "done"}))
    }

    /// Each row of a query over the public views, as its values with spaces between.
    #[track_caller]
    pub fn lines(&self, query: &str) -> Vec<String> {
        let shown = |value: &Value| value.as_str().map_or(value.to_string(), str::to_owned);
        let rows = self.pipeline(&["sql", "--format", "json", query]).ok().json();
        let rows = rows.as_array().cloned().unwrap_or_default();
        rows.iter().map(|row| row.as_object().unwrap().values().map(shown).collect::<Vec<_>>().join(" ")).collect()
    }

    #[track_caller]
    pub fn statuses(&self) -> Vec<String> {
        self.lines("SELECT status FROM runs ORDER BY started_at")
    }

    fn exported(&self) -> Value {
        serde_json::from_str::<Value>(&self.read(STATE_FILE)).unwrap()["currentRun"].clone()
    }

    pub fn write_tasks(&self, count: usize) {
        self.write("tasks.md", (1..=count).map(|number| format!("- [ ] {number}. Job {number}\n")).collect::<String>());
    }

    /// Ticks the first open box, as a shell command would: no hook hears of it.
    pub fn tick_next(&self, file: &str) {
        self.write(file, self.read(file).replacen("[ ]", "[x]", 1));
    }

    fn edit_event(&self, session: &str, file: &str) -> crate::support::Call {
        self.hook("PostToolUse", session, json!({"tool_name": "Edit", "tool_input": {"file_path": self.path(file)}}))
    }
}
