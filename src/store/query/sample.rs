//! Exact order statistics of durations, most of which lie in blocks already sorted.

use std::ops::Range;

use super::digest::Column;

/// A shorter stretch is quicker to copy than to search.
const WORTH_SEARCHING: usize = 48;

/// Durations in milliseconds. Order statistics need `settle` after the last addition.
#[derive(Default)]
pub struct Sample<'a> {
    stretches: Vec<(&'a Column, Range<usize>)>,
    loose: Vec<i64>,
    count: usize,
    total: i64,
}

impl<'a> Sample<'a> {
    pub fn of(values: Vec<i64>) -> Self {
        let total = values.iter().copied().fold(0, i64::saturating_add);
        let mut sample = Self { stretches: Vec::new(), count: values.len(), loose: values, total };
        sample.settle();
        sample
    }

    #[inline]
    pub(super) fn add(&mut self, value: i64) {
        self.loose.push(value);
        self.count += 1;
        self.total = self.total.saturating_add(value);
    }

    #[inline]
    pub(super) fn add_sorted(&mut self, column: &'a Column, stretch: Range<usize>, total: i64) {
        self.count += stretch.len();
        self.total = self.total.saturating_add(total);
        if stretch.len() < WORTH_SEARCHING {
            self.loose.extend(stretch.map(|index| column.get(index)));
        } else {
            self.stretches.push((column, stretch));
        }
    }

    pub(super) fn settle(&mut self) {
        self.loose.sort_unstable();
    }

    /// Keeps the memory, for the next group.
    pub(super) fn clear(&mut self) {
        self.stretches.clear();
        self.loose.clear();
        (self.count, self.total) = (0, 0);
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn total(&self) -> i64 {
        self.total
    }

    pub fn min(&self) -> Option<i64> {
        let firsts = self.stretches.iter().map(|(column, stretch)| column.get(stretch.start));
        firsts.chain(self.loose.first().copied()).min()
    }

    pub fn max(&self) -> Option<i64> {
        let lasts = self.stretches.iter().map(|(column, stretch)| column.get(stretch.end - 1));
        lasts.chain(self.loose.last().copied()).max()
    }

    /// Interpolated between the two nearest values, as by Excel's PERCENTILE.INC.
    pub fn percentile(&self, percent: usize) -> Option<f64> {
        let place = self.count.checked_sub(1)? * percent;
        let (lower, upper) = self.neighbours(place / 100)?;
        // Whole hundredths until the one division, so that 12.35 is not printed as 12.350000000000001.
        let hundredths = (place % 100) as f64;
        Some((lower as f64 * (100.0 - hundredths) + upper as f64 * hundredths) / 100.0)
    }

    /// Every value, from the least.
    pub fn sorted(&self) -> Vec<i64> {
        let stretches =
            self.stretches.iter().flat_map(|(column, stretch)| stretch.clone().map(|index| column.get(index)));
        let mut values: Vec<i64> = self.loose.iter().copied().chain(stretches).collect();
        values.sort_unstable();
        values
    }

    /// The value at `rank` from 0, and the one after it or else itself again.
    fn neighbours(&self, rank: usize) -> Option<(i64, i64)> {
        if self.stretches.is_empty() {
            let value = *self.loose.get(rank)?;
            return Some((value, self.loose.get(rank + 1).copied().unwrap_or(value)));
        }
        // Halves the range of values, keeping of each stretch only the window that can still hold the answer.
        let (mut low, mut high) = (self.min()?, self.max()?);
        let before: usize = self.stretches.iter().map(|(_, stretch)| stretch.start).sum();
        let mut windows = self.stretches.clone();
        while low < high {
            let middle = low.wrapping_add_unsigned(high.abs_diff(low) / 2);
            let splits = first_above(&windows, middle);
            let loose = self.loose.partition_point(|&value| value <= middle);
            if loose + splits.iter().sum::<usize>() - before > rank {
                high = middle;
                windows.iter_mut().zip(splits).for_each(|((_, window), split)| window.end = split);
            } else {
                low = middle + 1;
                windows.iter_mut().zip(splits).for_each(|((_, window), split)| window.start = split);
            }
        }
        let loose_up_to = self.loose.partition_point(|&value| value <= low);
        let (mut up_to, mut next) = (loose_up_to, self.loose.get(loose_up_to).copied());
        for ((column, stretch), (_, window)) in self.stretches.iter().zip(&windows) {
            up_to += window.end - stretch.start;
            next = next.into_iter().chain((window.end < stretch.end).then(|| column.get(window.end))).min();
        }
        Some((low, next.filter(|_| up_to == rank + 1).unwrap_or(low)))
    }
}

/// Where each window's values pass `limit`. The searches take their steps in turn, so that their waits for memory overlap.
fn first_above(windows: &[(&Column, Range<usize>)], limit: i64) -> Vec<usize> {
    let mut found: Vec<usize> = windows.iter().map(|(_, window)| window.start).collect();
    let mut searches: Vec<_> =
        windows.iter().map(|(_, window)| window.len()).enumerate().filter(|&(_, left)| left > 0).collect();
    while !searches.is_empty() {
        for (index, left) in &mut searches {
            let step = left.div_ceil(2);
            found[*index] += step * usize::from(windows[*index].0.get(found[*index] + step - 1) <= limit);
            *left /= 2;
        }
        searches.retain(|&(_, left)| left > 0);
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_of_sorted_stretches_equal_those_of_one_sorted_list() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let spread = 1 << random.u32(0..50);
            let mut list = || Sample::of((0..random.usize(1..150)).map(|_| random.i64(-3..spread)).collect()).sorted();
            let lists = [list(), list(), list(), list()];
            let columns = lists.each_ref().map(|list| Column::decode(Column::encode(list.iter().copied())).unwrap());
            let mut sample = Sample::default();
            for (column, list) in columns.iter().zip(&lists) {
                sample.add_sorted(column, 0..list.len(), list.iter().sum());
            }
            sample.settle();
            let plain = Sample::of(lists.concat());
            for percent in [0, 1, 25, 50, 95, 99, 100] {
                assert_eq!(sample.percentile(percent), plain.percentile(percent));
            }

            assert_eq!((sample.sorted(), sample.total()), (plain.sorted(), plain.total()));
        }
    }

    #[test]
    fn percentiles_are_interpolated() {
        let sample = Sample::of(vec![40, 10, 30, 20]);
        assert_eq!([50, 95, 99].map(|percent| sample.percentile(percent).unwrap()), [25.0, 38.5, 39.7]);
        assert_eq!(Sample::of(Vec::new()).percentile(50), None);
    }
}
