//! `history`, `show`, `durations`, `failures`, `flaky`, `compare` and `report`.

mod compare;
mod filters;
mod fixture;
mod long;
pub mod measured;
mod naive;
mod report;
mod report_in_browser;
mod show;
mod statistics;
mod tables;
mod whole_steps;
