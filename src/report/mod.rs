//! Statistics, and their output as tables, CSV, JSON, OTLP and HTML.

pub mod export;
