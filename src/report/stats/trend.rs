//! Small trend lines for the rows of a table.

use foldhash::HashMap;

use super::{By, Grouping};
use crate::error::Result;
use crate::model::time::{Millis, Timestamp};
use crate::store::query::{Dimension, Label, Need, Selection, Survey, Tally};

const SLICES: usize = 12;

#[derive(Clone, Copy)]
pub enum Trend {
    Median,
    FailureRate,
}

impl Trend {
    /// A line for each of these groups, over equal slices of the time from the first matching run to the last.
    pub fn lines<'a>(
        self,
        survey: &'a Survey,
        selection: &Selection,
        grouping: &Grouping,
        groups: &[&[Label<'a>]],
    ) -> Result<Vec<String>> {
        let Some(starts) = survey.starts(selection)? else { return Ok(Vec::new()) };
        let first = *starts.start();
        let length = (*starts.end() - first).0 / SLICES as i64 + 1;
        let slice_of = |time: Timestamp| {
            let start = time - Millis((time - first).0.rem_euclid(length));
            start..start + Millis(length)
        };
        let mut dimensions = grouping.dimensions();
        dimensions.push(Dimension::Period(&slice_of));
        // Task lists bring far more steps than a table shows.
        let narrowed = grouping.place_of(By::Step).filter(|_| groups.len() <= 100).map(|place| {
            selection.only_steps(groups.iter().filter_map(|labels| labels[place].name().map(str::to_owned)).collect())
        });
        let need = match self {
            Self::Median => Need::Durations,
            Self::FailureRate => Need::Counts,
        };
        let mut points: HashMap<_, _> = groups.iter().map(|labels| (labels.to_vec(), [None; SLICES])).collect();
        let slices = survey.groups(narrowed.as_ref().unwrap_or(selection), grouping.subject(), &dimensions, need)?;
        slices.each(|labels, tally| {
            if let [group @ .., Label::Period(start)] = labels
                && let Some(point) =
                    points.get_mut(group).and_then(|line| line.get_mut(((*start - first).0 / length) as usize))
            {
                *point = self.value(tally);
            }
        });
        Ok(groups.iter().map(|&labels| sparkline(&points[labels])).collect())
    }

    fn value(self, tally: &Tally) -> Option<f64> {
        match self {
            Self::Median => tally.durations.percentile(50),
            Self::FailureRate => tally.counts.failure_rate(),
        }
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
