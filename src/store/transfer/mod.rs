//! Moving history in and out of the database, and looking after it.

mod audit;
mod backup;
mod console;
mod foreign;
mod functions;
mod merge;
mod prune;
mod salvage;
mod scan;
mod sharing;

pub use audit::Audit;
pub use console::{Console, VIEWS, Value};
pub use merge::{Edition, StoredRun};
pub use prune::{PruneOrder, PrunePlan};
pub use scan::{ColumnType, ExportTable};
pub use sharing::Epoch;
