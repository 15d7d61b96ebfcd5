//! Order, approval, and whether a commit was checked.

mod approval;
mod content;
mod needs;
mod pipelines;
mod verify;

use crate::evidence::{commit, repository, shell};
use crate::support::{Finished, Sandbox};

const CHECKS: &str = "checks:\n  - {type: tests_pass, name: unit, command: '! grep -H broken app.js'}\n";
const RELEASE: &str = "pipelines:
  release:
    steps:
      - {name: test, checks: [{type: tests_pass, name: unit, command: '! grep -H broken app.js'}]}
      - {name: sign-off, approval: true, needs: [test]}
      - {name: deploy, needs: sign-off}
";

/// A command that must exit 1, as session A's agent runs it.
#[track_caller]
fn refused(project: &Sandbox, line: &str) -> String {
    project.pipeline(&line.split(' ').collect::<Vec<_>>()).session("A").exits(1).stderr
}

#[track_caller]
fn unverified(project: &Sandbox, arguments: &[&str]) -> Finished {
    project.pipeline(&[&["verify"], arguments].concat()).exits(1)
}
