//! Tests of the real binary against a real database. They link into one program, which keeps builds short.

#[cfg(target_os = "linux")]
mod binary;
mod checks;
mod docs;
mod evidence;
mod layout;
mod looking;
mod proof;
mod query;
mod replies;
mod run;
mod setup;
mod sharing;
mod stored;
mod support;
mod transfer;
mod usage;
