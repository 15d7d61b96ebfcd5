//! Statistics, and their output as tables, CSV, JSON, OTLP and HTML.

pub mod calendar;
pub mod export;
pub mod html;
pub mod patch;
pub mod proof;
pub mod runs;
pub mod scope;
pub mod show;
pub mod stats;
pub mod summary;
pub mod table;
pub mod usage;
