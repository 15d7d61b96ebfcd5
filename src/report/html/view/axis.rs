//! The periods along a chart, and which of them have too little in them to go by.

use std::ops::Range;

use crate::model::time::{Millis, Timestamp};
use crate::report::calendar::Period;
use crate::report::html::history::RunEntry;
use crate::report::stats::Sample;

/// A stray date may make more, and then the latest are drawn.
const MOST_PERIODS: usize = 60;
const FEWEST_TO_GO_BY: usize = 5;

pub struct Axis {
    pub unit: Period,
    /// One after another, with those that have no run.
    pub slots: Vec<Slot>,
}

pub struct Slot {
    pub time: Range<Timestamp>,
    pub name: String,
    pub is_unfinished: bool,
}

impl Axis {
    /// The earliest of `runs` is first.
    pub fn of(runs: &[&RunEntry], now: Timestamp) -> Self {
        let [first, last] = [runs.first(), runs.last()].map(|run| run.map_or(now, |run| run.figures.started_at));
        let unit = unit_for(runs.len(), last - first);
        let (mut slots, mut within) = (Vec::<Slot>::new(), last);
        while slots.len() < MOST_PERIODS && within >= first {
            let around = unit.around(within);
            // Where clocks change, periods of a fixed length could otherwise overlap.
            let time =
                around.start.min(within)..slots.last().map_or(around.end.max(last + Millis(1)), |next| next.time.start);
            within = time.start - Millis(1);
            slots.push(Slot { name: unit.name(time.start), is_unfinished: time.contains(&now), time });
        }
        slots.reverse();
        let mut axis = Self { unit, slots };
        let empty = axis.split(runs).iter().take_while(|runs| runs.is_empty()).count();
        axis.slots.drain(..empty.min(axis.slots.len() - 1));
        axis
    }

    /// The runs of each slot.
    pub fn split<'s, 'h>(&self, runs: &'s [&'h RunEntry]) -> Vec<&'s [&'h RunEntry]> {
        let place = |time: Timestamp| runs.partition_point(|run| run.figures.started_at < time);
        self.slots.iter().map(|slot| &runs[place(slot.time.start)..place(slot.time.end)]).collect()
    }
}

/// The shortest that leaves a few runs to each period, and the periods wide enough to see.
fn unit_for(runs: usize, span: Millis) -> Period {
    let most = (runs as i64 / 5).clamp(16, MOST_PERIODS as i64 - 2);
    let lengths = [
        (Period::Minute, 60_000),
        (Period::Hour, Millis::HOUR.0),
        (Period::Day, Millis::DAY.0),
        (Period::Week, 7 * Millis::DAY.0),
    ];
    lengths.into_iter().find(|(_, length)| span.0 / length < most).map_or(Period::Month, |(unit, _)| unit)
}

/// The size below which a period is thin: five, or a quarter of the usual size if that is more.
pub fn thin_below(sizes: impl Iterator<Item = usize>) -> usize {
    let sizes = Sample::of(sizes.filter(|&size| size > 0).map(|size| size as i64).collect());
    FEWEST_TO_GO_BY.max(sizes.percentile(50).unwrap_or_default() as usize / 4)
}
