//! What a block holds, and reading its parts as they are needed.

use std::ops::{Deref, RangeInclusive};
use std::sync::OnceLock;

use strum::{EnumCount, VariantArray};

use super::build::{self, Built};
use super::{Column, Names};
use crate::error::Result;
use crate::model::time::Timestamp;
use crate::store::query::Field;
use crate::store::{Store, failure};

/// Raise this with any change to the parts or their meaning. Blocks in another format are built again.
const FORMAT: i64 = 3;

/// The dictionaries. Columns hold their codes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumCount, VariantArray)]
pub enum Text {
    Pipeline,
    Type,
    Step,
    Branch,
    User,
    Project,
    Check,
    Code,
}

impl From<Field> for Text {
    fn from(field: Field) -> Self {
        match field {
            Field::Pipeline => Self::Pipeline,
            Field::Type => Self::Type,
            Field::Step => Self::Step,
            Field::Branch => Self::Branch,
            Field::User => Self::User,
            Field::Project => Self::Project,
        }
    }
}

/// Columns with a value for each run, in the order of their ids.
#[derive(Debug, Clone, Copy, EnumCount, VariantArray)]
pub enum RunPart {
    Key,
    Kind,
    /// As last written.
    Status,
    StartedAt,
    HasEnded,
    /// The end or, without one, the latest event.
    LastSeenAt,
    /// When a running run lapses; 0 for never.
    LapsesAt,
    Paused,
    Pipeline,
    Type,
    Branch,
    User,
    Project,
}

/// What a ledger counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumCount)]
pub enum Subject {
    /// Completed and failed attempts.
    Attempts,
    /// Check results that were not skipped.
    Checks,
}

/// The columns of a ledger. Its passes and its failures are each sorted into series, which share the first five values.
#[derive(Debug, Clone, Copy, EnumCount, VariantArray)]
pub enum Ledger {
    // One value for each series.
    Kind,
    Pipeline,
    Type,
    Step,
    Check,
    /// Offsets of the series' passes.
    Passes,
    /// Offsets of the series' failures.
    Failures,
    /// How many of the passes have no duration. They come first, and then the rest from the shortest.
    Untimed,
    TotalDuration,
    FirstPasses,
    FirstFailures,
    LastFailedAt,
    // One value for each pass.
    Duration,
    /// Twice the run's place in the block, plus 1 in a first attempt.
    PassOrigin,
    PassIdentity,
    // One value for each failure.
    FailureOrigin,
    FailureIdentity,
    FailedAt,
    Code,
}

// Parts are numbered: the header, the dictionaries, the runs' columns, each ledger's, and the two of `Block::steps`.
const FIRST_COLUMN: usize = 1 + Text::COUNT;
const COLUMNS: usize = RunPart::COUNT + Subject::COUNT * Ledger::COUNT + 2;

#[derive(Debug, Clone)]
pub struct Header {
    pub runs: usize,
    pub starts: RangeInclusive<Timestamp>,
    /// The number of series in each subject's ledger.
    pub series: [usize; Subject::COUNT],
}

impl Header {
    pub(super) fn encode(&self) -> Vec<u8> {
        let (first, last) = (self.starts.start().0, self.starts.end().0);
        Column::encode([FORMAT, self.runs as i64, first, last].into_iter().chain(self.series.map(|count| count as i64)))
    }
}

/// What has been read so far of the runs with ids in one range. It must not outlive the snapshot in which it was found.
pub struct Contents {
    pub keys: RangeInclusive<i64>,
    pub header: Header,
    /// Set once the cache has turned out not to have a part.
    built: OnceLock<Built>,
    names: [OnceLock<Names>; Text::COUNT],
    columns: [OnceLock<Column>; COLUMNS],
}

impl Contents {
    /// `cached` is the header that the cache has for these runs, if any.
    pub(super) fn new(store: &Store, keys: RangeInclusive<i64>, cached: Option<Header>) -> Result<Self> {
        let built = OnceLock::new();
        let header = match cached {
            Some(header) => header,
            None => once(&built, || build::block(store, &keys))?.header.clone(),
        };
        Ok(Self { keys, header, built, names: Default::default(), columns: [const { OnceLock::new() }; _] })
    }

    /// A block that had to be built keeps its parts, as building is slow.
    pub fn release(&mut self) {
        if self.built.get().is_none() {
            (self.names, self.columns) = (Default::default(), [const { OnceLock::new() }; _]);
        }
    }
}

/// A block's contents, with this thread's connection to read more of them.
#[derive(Clone, Copy)]
pub struct Block<'a, 's> {
    pub contents: &'a Contents,
    pub store: &'s Store,
}

impl Deref for Block<'_, '_> {
    type Target = Contents;

    fn deref(&self) -> &Contents {
        self.contents
    }
}

impl<'a> Block<'a, '_> {
    pub fn names(self, text: Text) -> Result<&'a Names> {
        once(&self.contents.names[text as usize], || self.read(1 + text as usize, Names::decode))
    }

    pub fn runs(self, part: RunPart) -> Result<&'a Column> {
        self.column(part as usize)
    }

    pub fn ledger(self, subject: Subject, part: Ledger) -> Result<&'a Column> {
        self.column(RunPart::COUNT + subject as usize * Ledger::COUNT + part as usize)
    }

    /// Offsets for each run, and the codes of its steps' names.
    pub fn steps(self) -> Result<(&'a Column, &'a Column)> {
        Ok((self.column(COLUMNS - 2)?, self.column(COLUMNS - 1)?))
    }

    fn column(self, index: usize) -> Result<&'a Column> {
        once(&self.contents.columns[index], || self.read(FIRST_COLUMN + index, Column::decode))
    }

    fn read<T>(self, part: usize, decode: fn(Vec<u8>) -> Option<T>) -> Result<T> {
        let built = once(&self.built, || build::block(self.store, &self.keys))?;
        let bytes = built.parts[part].lock().map(|mut bytes| std::mem::take(&mut *bytes));
        bytes.ok().and_then(decode).ok_or_else(|| failure::damaged("its statistics cannot be worked out"))
    }
}

fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}
