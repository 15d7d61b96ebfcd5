mod audit;
mod backup;
mod databases;
mod export;
#[cfg(target_os = "linux")]
mod full_disk;
mod import;
mod otlp;
mod parquet;
mod prune;
mod salvage;
pub mod sample;
mod sql;
#[cfg(target_os = "linux")]
mod suspend;
mod views;
