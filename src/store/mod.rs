//! All SQL: open, migrate, write, query.

mod evidence;
mod failure;
mod journal;
mod live;
mod load;
mod lock;
mod migrate;
mod open;
mod proof;
pub mod query;
mod relocate;
mod save;
pub mod transfer;
mod usage;
mod values;

pub use live::{LiveRow, StateFileRecord, TreeNames};
pub use load::Detail;
pub use migrate::SCHEMA_VERSION;
pub use open::{Store, Writer};
pub use relocate::relocate;
pub use usage::UsageSlice;

/// A run's row number. It means nothing outside one database.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RunKey(pub i64);
