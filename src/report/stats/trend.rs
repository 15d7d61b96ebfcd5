//! Small trend lines for the rows of a table.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Counts, Grouping, Sample};
use crate::error::Result;
use crate::model::time::{Millis, Timestamp};
use crate::store::query::{Group, Key, Label, Per, Records, Selection, Timings};

const SLICES: usize = 12;

#[derive(Clone, Copy)]
pub enum Trend {
    Median(Per),
    FailureRate,
}

impl Trend {
    /// A line for each of these groups, over equal slices of the time from the first matching run to the last.
    /// The grouping must have no period of its own.
    pub fn lines(self, selection: Selection, grouping: &Grouping, groups: &[&[Label]]) -> Result<Vec<String>> {
        let Some(starts) = selection.store.starts(selection.filter)? else { return Ok(Vec::new()) };
        let first = *starts.start();
        let length = (*starts.end() - first).0 / SLICES as i64 + 1;
        let slice_of = move |time: Timestamp| {
            let start = time - Millis((time - first).0.rem_euclid(length));
            start..start + Millis(length)
        };
        let keys = [grouping.keys(), vec![Key::Period(Arc::new(slice_of))]].concat();
        let mut lines: HashMap<_, _> = groups.iter().map(|&labels| (labels.to_vec(), [None; SLICES])).collect();
        for (labels, value) in self.values(selection, grouping, &keys)? {
            if let [group @ .., Label::Period(start)] = &labels[..]
                && let Some(line) = lines.get_mut(group)
            {
                line[((*start - first).0 / length) as usize] = value;
            }
        }
        Ok(groups.iter().map(|&labels| sparkline(&lines[labels])).collect())
    }

    fn values(self, selection: Selection, grouping: &Grouping, by: &[Key]) -> Result<Vec<(Vec<Label>, Option<f64>)>> {
        Ok(match self {
            Self::Median(per) => {
                let median = |group: Group<Timings>| (group.labels, Sample::of(group.records.durations).percentile(50));
                selection.groups(&Records::durations(per), by)?.into_iter().map(median).collect()
            }
            Self::FailureRate => {
                let rate = |group: Group<Counts>| (group.labels, group.records.failure_rate());
                selection.groups(&grouping.outcomes(), by)?.into_iter().map(rate).collect()
            }
        })
    }
}

/// Heights are measured from zero, so that noise looks flat. A dot is a slice with no data. One point makes no line.
fn sparkline(points: &[Option<f64>]) -> String {
    // A full block would touch the row above.
    const BARS: [char; 7] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇'];
    if points.iter().flatten().count() < 2 {
        return String::new();
    }
    let top = points.iter().flatten().copied().fold(f64::MIN_POSITIVE, f64::max);
    points.iter().map(|point| point.map_or('·', |value| BARS[(value / top * 6.0).round() as usize])).collect()
}
