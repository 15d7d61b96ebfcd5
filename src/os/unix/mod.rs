//! Linux and macOS.

pub mod files;
pub mod names;
pub mod process;
pub mod programs;
pub mod signals;
pub mod suspend;
