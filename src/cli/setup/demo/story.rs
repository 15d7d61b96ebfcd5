//! What the demo plays: a turn that breaks a test, a task list, and what a person sees afterwards.

use serde_json::json;

use super::Demo;
use crate::cli::say;
use crate::error::Result;

const TEST_RUNNER: &str = "# Each file in tests/ has a name on its first line, and the greeting for it on its second.
for test in tests/*; do
  { read -r name; read -r expected; } < \"$test\"
  got=$(sh greet.sh \"$name\")
  [ \"$got\" = \"$expected\" ] || { echo \"FAIL $test: expected '$expected', got '$got'\"; exit 1; }
done
";
const TASKS: &str = "- [ ] 1. Greet a stranger who gives no name
- [ ] 2. End the greeting with an exclamation mark
- [ ] 3. Greet in the visitor's own language
";
const GREET: &str = "greet.sh";

impl Demo<'_> {
    pub(super) fn play(&self) -> Result<()> {
        self.set_up()?;
        self.everyday_gate()?;
        self.task_list()?;
        self.morning()
    }

    fn set_up(&self) -> Result<()> {
        self.git(&["init", "-q"])?;
        self.git(&["symbolic-ref", "HEAD", "refs/heads/main"])?;
        self.write(GREET, "echo \"Hello, $1\"\n")?;
        self.write("test.sh", TEST_RUNNER)?;
        self.write("tests/name.txt", "Ada\nHello, Ada\n")?;
        self.write("tasks.md", TASKS)?;
        say("# A small project, and one rule: never stop with failing tests.\n")?;
        say("$ pipeline init --check 'sh test.sh'")?;
        self.as_agent(&["init", "--check", "sh test.sh"], "")?;
        self.commit("Set up the demo")
    }

    fn everyday_gate(&self) -> Result<()> {
        say("\n# An ordinary prompt. A failing test sends the agent back.\n")?;
        self.prompt("Tidy greet.sh")?;
        self.edit(GREET, "name=$1\necho \"Hello, $nmae\"\n", "edits greet.sh, and mistypes a variable")?;
        self.stop()?;
        self.edit(GREET, "name=$1\necho \"Hello, $name\"\n", "mends it")?;
        self.stop()
    }

    fn task_list(&self) -> Result<()> {
        say("\n# A task list. Each task is checked when it is ticked.\n")?;
        self.prompt("Work through tasks.md")?;
        self.agent_runs(&["start", "--tasks", "tasks.md"])?;

        self.write("tests/stranger.txt", "\nHello, stranger\n")?;
        self.edit(GREET, "name=${1:-stranger}\necho \"Hello, $name\"\n", "does task 1, with a test for it")?;
        self.tick(1)?;

        self.edit(GREET, "name=${1:-stranger}\necho \"Hello, $name!\"\n", "does task 2, and forgets the tests")?;
        self.tick(2)?;
        self.write("tests/stranger.txt", "\nHello, stranger!\n")?;
        self.edit("tests/name.txt", "Ada\nHello, Ada!\n", "changes what the tests expect")?;
        self.agent_runs(&["step", "complete", "2"])?;

        self.agent_runs(&["step", "defer", "3", "--reason", "which languages do we need?"])?;
        self.stop()
    }

    fn morning(&self) -> Result<()> {
        say("\n# You come back. One task waits for you, and one passed by changing tests.")?;
        self.person_runs(&["status"])?;
        self.person_runs(&["diff", "--step", "2", "--stat"])?;
        self.person_runs(&["step", "skip", "3", "--reason", "English will do"])?;
        say("\n# You commit. Was exactly this code checked?\n\n$ git add -A && git commit -m 'Greet strangers'")?;
        self.commit("Greet strangers")?;
        self.person_runs(&["verify"])
    }

    fn prompt(&self, text: &str) -> Result<()> {
        say(format_args!("You: {text}"))?;
        self.hook("UserPromptSubmit", json!({"prompt": text})).map(drop)
    }

    fn edit(&self, file: &str, content: &str, story: &str) -> Result<()> {
        say(format_args!("The agent {story}."))?;
        self.write(file, content)
    }

    fn tick(&self, number: usize) -> Result<()> {
        self.write("tasks.md", &TASKS.replacen("[ ]", "[x]", number))?;
        let reply = self.hook("PostToolBatch", json!({"tool_calls": [{"tool_name": "Edit", "tool_input": {}}]}))?;
        let text = reply["hookSpecificOutput"]["additionalContext"].as_str();
        self.quote("It ticks the box, and the hook tells it:", text.unwrap_or_default())
    }

    fn stop(&self) -> Result<()> {
        let reply = self.hook("Stop", json!({}))?;
        match reply["reason"].as_str() {
            Some(reason) => self.quote("It stops, and the hook sends it back:", reason),
            None => {
                self.quote("It stops, and the hook tells you:", reply["systemMessage"].as_str().unwrap_or_default())
            }
        }
    }
}
