//! Tests of the real binary against a real database. They link into one program, which keeps builds short.

mod checks;
mod query;
mod run;
mod setup;
mod support;
mod transfer;
