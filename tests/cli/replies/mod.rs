//! All that an agent or a person reads from the hook and the run commands, as whole conversations.
//!
//! After a change of wording, run these with `INSTA_UPDATE=always` and read the difference in `snapshots/`.

mod commands;
mod loops;
mod ralph;
mod sessions;
mod skills;
mod tasks;
mod transcript;
mod turns;

use serde_json::json;
use transcript::Transcript;

/// A check that fails while `code.txt` says BUG.
const TESTS: &str = "{type: tests_pass, name: tests, command: '! grep -n BUG code.txt'}";

/// The pipeline `release`, in which `test` has a check and `ship` has none.
fn release(more_settings: &str) -> Transcript {
    let steps = format!("[{{name: test, checks: [{TESTS}]}}, {{name: ship}}]");
    Transcript::new(&format!("pipelines: {{release: {{steps: {steps}}}}}\n{more_settings}"))
}

fn with_list(settings: &str) -> Transcript {
    let mut story = Transcript::new(settings);
    story.write("tasks.md", "- [ ] 1. Parser\n  - Verify: it reads a file\n- [ ] 2. Printer\n- [ ] 3. Manual\n");
    story
}
