//! The history by column, in blocks of consecutive runs: no scan of rows is quick enough for a million.
//!
//! Every statistic reads blocks, which are built from the tables. The table `digest` only saves building them again,
//! so an answer is the same with it, without it, or with any part of it.

mod block;

mod build;
mod cache;
mod column;

pub use block::{Block, Contents, Ledger, RunPart, Subject, Text};
pub use build::error_identity;
pub use column::{Column, Names};
