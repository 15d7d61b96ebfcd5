//! `history`, `show`, `durations`, `failures`, `flaky`, `compare` and `report`.

mod compare;
mod filters;
mod fixture;
mod long;
mod naive;
mod report;
mod show;
mod statistics;
mod tables;
