//! Tests inside the real Claude Code client, with only what `init` wrote.
//!
//! They need Linux, `unshare`, `ip`, tmux and the client, so plain `cargo test` ignores them. `.ci/run` runs them, as does
//! `PIPELINE_TEST_CLIENT=/path/to/claude cargo test --test client -- --ignored`.
//! `PIPELINE_TEST_BINARY=/path/to/pipeline` tests an installed binary in place of this build's.

mod approval;
mod everyday;
mod harness;
mod loops;
mod skills;
mod steps;
#[allow(dead_code, reason = "shared with the other test program, which uses all of it")]
#[path = "../cli/support/mod.rs"]
mod support;
mod terminal;
mod usage;
