//! Moving history in and out of the database, and looking after it.

mod audit;
mod backup;
mod console;
mod functions;
mod merge;
mod prune;
mod salvage;
mod scan;

pub use audit::Audit;
pub use console::{Console, VIEWS, Value};
pub use merge::Edition;
pub use prune::{PruneOrder, PrunePlan};
pub use scan::{ColumnType, ExportTable};
