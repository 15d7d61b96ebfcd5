//! What one group of attempts or check results adds up to.

use std::hint::black_box;
use std::ops::Range;

use super::Sample;
use super::digest::{Block, Column, Ledger, RunPart, Subject, Text};
use super::select::Mask;
use crate::error::Result;
use crate::model::time::Timestamp;
use crate::store::RunKey;

/// What is wanted of each group. The rest of its tally stays empty, and those columns are not read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Counts,
    Durations,
    CountsAndDurations,
    /// Counts, and a record of each failure.
    Failures,
    /// Counts, and a record of each failure and each pass.
    Records,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    pub passes: u32,
    pub failures: u32,
    pub first_passes: u32,
    pub first_failures: u32,
    /// 0 for never, which keeps a row of statistics small.
    last_failed_at: i64,
}

impl Counts {
    pub fn total(&self) -> u32 {
        self.passes + self.failures
    }

    pub fn last_failed_at(&self) -> Option<Timestamp> {
        (self.last_failed_at > 0).then_some(Timestamp(self.last_failed_at))
    }

    pub fn failure_rate(&self) -> Option<f64> {
        share(self.failures, self.total())
    }

    pub fn first_pass_rate(&self) -> Option<f64> {
        share(self.first_passes, self.first_passes + self.first_failures)
    }

    /// The same attempts, of which only `failures` count as failed.
    pub fn blaming(self, failures: &[Record]) -> Self {
        Self {
            passes: self.total() - failures.len() as u32,
            failures: failures.len() as u32,
            last_failed_at: failures.iter().map(|failure| failure.failed_at.0).max().unwrap_or(0),
            ..self
        }
    }
}

fn share(part: u32, whole: u32) -> Option<f64> {
    (whole > 0).then(|| f64::from(part) / f64::from(whole))
}

/// One attempt or check result.
#[derive(Debug, Clone, Copy)]
pub struct Record<'a> {
    pub run: RunKey,
    pub passed: bool,
    pub failed_at: Timestamp,
    pub code: Option<&'a str>,
    /// Equal for attempts with the same last error, and for results of the same check on the same files. 0 for none.
    pub identity: i64,
}

#[derive(Default)]
pub struct Tally<'a> {
    pub counts: Counts,
    pub durations: Sample<'a>,
    pub records: Vec<Record<'a>>,
}

/// The slot of a run that is in no group.
pub(super) const LEFT_OUT: u32 = u32::MAX;

const LOOKED_AHEAD: usize = 64;

/// The tallies of the groups that runs make, by slot. There may be far more slots than are in use at once.
pub(super) struct Tallies<'a> {
    /// By slot, its place in `pool` from 1, or 0 for none.
    places: Vec<u32>,
    in_use: Vec<usize>,
    pool: Vec<Tally<'a>>,
}

impl<'a> Tallies<'a> {
    pub fn new(slots: usize) -> Self {
        Self { places: vec![0; slots], in_use: Vec::new(), pool: Vec::new() }
    }

    #[inline]
    pub fn at(&mut self, slot: usize) -> &mut Tally<'a> {
        if self.places[slot] == 0 {
            self.in_use.push(slot);
            self.places[slot] = self.in_use.len() as u32;
            if self.pool.len() < self.in_use.len() {
                self.pool.push(Tally::default());
            }
        }
        &mut self.pool[self.places[slot] as usize - 1]
    }

    /// The tally of the run that a ledger's row came from, unless that is left out.
    #[inline]
    fn of_origin(&mut self, origin: usize, slots: &[u32]) -> Option<&mut Tally<'a>> {
        slots.get(origin / 2).filter(|&&slot| slot != LEFT_OUT).map(|&slot| self.at(slot as usize))
    }

    /// Visits those that have something in them, in the order of their slots, and empties them for the next groups.
    #[inline]
    pub fn drain(&mut self, mut visit: impl FnMut(usize, &mut Tally<'a>)) {
        self.in_use.sort_unstable();
        for slots in self.in_use.chunks(LOOKED_AHEAD) {
            if slots.len() == LOOKED_AHEAD {
                // Many tallies lie far apart in memory. A glance at several lets the waits for them overlap.
                let glance = |&slot: &usize| &self.pool[self.places[slot] as usize - 1];
                black_box(
                    slots.iter().map(glance).fold(0, |all, tally| {
                        all ^ tally.durations.min().unwrap_or(0) ^ i64::from(tally.counts.total())
                    }),
                );
            }
            for &slot in slots {
                let tally = &mut self.pool[std::mem::take(&mut self.places[slot]) as usize - 1];
                if tally.counts.total() > 0 || tally.durations.count() > 0 {
                    tally.durations.settle();
                    visit(slot, tally);
                }
                tally.counts = Counts::default();
                tally.durations.clear();
                tally.records.clear();
            }
        }
        self.in_use.clear();
    }
}

/// The columns of one block's ledger that a query needs.
pub(super) struct Reader<'a> {
    need: Need,
    passes: &'a Column,
    failures: &'a Column,
    untimed: &'a Column,
    total_duration: &'a Column,
    first_passes: &'a Column,
    first_failures: &'a Column,
    last_failed_at: &'a Column,
    duration: &'a Column,
    pass_origin: &'a Column,
    pass_identity: &'a Column,
    failure_origin: &'a Column,
    failure_identity: &'a Column,
    failed_at: &'a Column,
    code: &'a Column,
    run_key: &'a Column,
    codes: Vec<&'a str>,
}

impl Need {
    fn counts(self) -> bool {
        self != Self::Durations
    }

    fn durations(self) -> bool {
        matches!(self, Self::Durations | Self::CountsAndDurations)
    }

    fn failures(self) -> bool {
        matches!(self, Self::Failures | Self::Records)
    }
}

impl<'a> Reader<'a> {
    /// `by_run` prepares for `add_by_run`, and otherwise for `add_whole`.
    pub fn new(block: Block<'a, '_>, subject: Subject, need: Need, by_run: bool) -> Result<Self> {
        let passes = block.ledger(subject, Ledger::Passes)?;
        // A column that is not wanted is never looked at, so any other can stand in for it.
        let column = |wanted: bool, part| if wanted { block.ledger(subject, part) } else { Ok(passes) };
        let (whole_counts, each_failure) = (need.counts() && !by_run, need.failures() || (need.counts() && by_run));
        Ok(Self {
            need,
            passes,
            failures: column(need.counts(), Ledger::Failures)?,
            untimed: column(need.durations(), Ledger::Untimed)?,
            total_duration: column(need.durations() && !by_run, Ledger::TotalDuration)?,
            first_passes: column(whole_counts, Ledger::FirstPasses)?,
            first_failures: column(whole_counts, Ledger::FirstFailures)?,
            last_failed_at: column(whole_counts, Ledger::LastFailedAt)?,
            duration: column(need.durations(), Ledger::Duration)?,
            pass_origin: column(by_run || need == Need::Records, Ledger::PassOrigin)?,
            pass_identity: column(need == Need::Records, Ledger::PassIdentity)?,
            failure_origin: column(each_failure, Ledger::FailureOrigin)?,
            failed_at: column(each_failure, Ledger::FailedAt)?,
            failure_identity: column(need.failures(), Ledger::FailureIdentity)?,
            code: column(need.failures(), Ledger::Code)?,
            run_key: if need.failures() { block.runs(RunPart::Key)? } else { passes },
            codes: if need.failures() { block.names(Text::Code)?.iter().collect() } else { Vec::new() },
        })
    }

    /// Adds these series from their totals, when all of their runs belong to one group.
    pub fn add_whole(&self, all_series: Range<usize>, tally: &mut Tally<'a>) {
        if self.need.durations() {
            for series in all_series.clone() {
                tally.durations.add_sorted(self.duration, self.timed(series), self.total_duration.get(series));
            }
        }
        if !self.need.counts() {
            return;
        }
        let rows = |offsets: &Column| offsets.index(all_series.start)..offsets.index(all_series.end);
        let counts = &mut tally.counts;
        counts.passes += rows(self.passes).len() as u32;
        counts.failures += rows(self.failures).len() as u32;
        for series in all_series.clone() {
            counts.first_passes += self.first_passes.get(series) as u32;
            counts.first_failures += self.first_failures.get(series) as u32;
            counts.last_failed_at = counts.last_failed_at.max(self.last_failed_at.get(series));
        }
        if self.need.failures() {
            tally.records.extend(rows(self.failures).map(|row| self.failure(row)));
        }
        if self.need == Need::Records {
            tally.records.extend(rows(self.passes).map(|row| self.pass(row)));
        }
    }

    /// Adds each row to the tally that `slots` names for its run, if there is one.
    pub fn add_by_run(&self, series: usize, slots: &[u32], tallies: &mut Tallies<'a>) {
        let passes = self.passes.span(series);
        let first_timed = if self.need.durations() { self.timed(series).start } else { passes.end };
        for row in if self.need.counts() { passes.start } else { first_timed }..passes.end {
            let origin = self.pass_origin.index(row);
            let Some(tally) = tallies.of_origin(origin, slots) else { continue };
            tally.counts.passes += 1;
            tally.counts.first_passes += origin as u32 % 2;
            if row >= first_timed {
                tally.durations.add(self.duration.get(row));
            }
            if self.need == Need::Records {
                tally.records.push(self.pass(row));
            }
        }
        for row in if self.need.counts() { self.failures.span(series) } else { 0..0 } {
            let origin = self.failure_origin.index(row);
            let Some(tally) = tallies.of_origin(origin, slots) else { continue };
            tally.counts.failures += 1;
            tally.counts.first_failures += origin as u32 % 2;
            tally.counts.last_failed_at = tally.counts.last_failed_at.max(self.failed_at.get(row));
            if self.need.failures() {
                tally.records.push(self.failure(row));
            }
        }
    }

    #[inline]
    pub fn passes_in(&self, series: Range<usize>) -> usize {
        self.passes.index(series.end).saturating_sub(self.passes.index(series.start))
    }

    pub fn failures(&self, series: Range<usize>, mask: &Mask) -> impl Iterator<Item = Record<'a>> {
        let rows = self.failures.index(series.start)..self.failures.index(series.end);
        rows.filter(|&row| mask.has(self.failure_origin.index(row) / 2)).map(|row| self.failure(row))
    }

    #[inline]
    fn timed(&self, series: usize) -> Range<usize> {
        let passes = self.passes.span(series);
        passes.start + self.untimed.index(series)..passes.end
    }

    fn pass(&self, row: usize) -> Record<'a> {
        let run = RunKey(self.run_key.get(self.pass_origin.index(row) / 2));
        Record { run, passed: true, failed_at: Timestamp(0), code: None, identity: self.pass_identity.get(row) }
    }

    fn failure(&self, row: usize) -> Record<'a> {
        Record {
            run: RunKey(self.run_key.get(self.failure_origin.index(row) / 2)),
            passed: false,
            failed_at: Timestamp(self.failed_at.get(row)),
            code: self.codes.get(self.code.index(row).wrapping_sub(1)).copied(),
            identity: self.failure_identity.get(row),
        }
    }
}
