//! Statistics, and their output as tables, CSV, JSON, OTLP and HTML.

pub mod calendar;
pub mod export;
pub mod runs;
pub mod table;
