//! Moving history in and out of the database, and looking after it.

mod audit;
mod backup;
mod bulk;
mod console;
mod log;
mod merge;
mod parcel;
mod prune;
mod salvage;
mod scan;

pub use audit::Audit;
pub use bulk::LongJob;
pub use console::{Console, VIEWS, Value};
pub use merge::Merge;
pub use parcel::Parcel;
pub use prune::{Doomed, PruneOrder};
pub use scan::{AttemptRow, CheckRow, EventRow};
