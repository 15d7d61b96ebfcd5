//! Exact order statistics.

/// Durations in milliseconds, or costs, from the least.
#[derive(Default)]
pub struct Sample(Vec<i64>);

impl Sample {
    pub fn of(mut values: Vec<i64>) -> Self {
        // The stable sort notices parts that are in order already.
        values.sort();
        Self(values)
    }

    pub fn values(&self) -> &[i64] {
        &self.0
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn total(&self) -> i64 {
        self.0.iter().copied().fold(0, i64::saturating_add)
    }

    /// Interpolated between the two nearest values, as by Excel's PERCENTILE.INC.
    pub fn percentile(&self, percent: usize) -> Option<f64> {
        let place = self.count().checked_sub(1)? * percent;
        let lower = self.0[place / 100];
        let upper = self.0.get(place / 100 + 1).copied().unwrap_or(lower);
        // Whole hundredths until the one division, so that 12.35 is not printed as 12.350000000000001.
        let hundredths = (place % 100) as f64;
        Some((lower as f64 * (100.0 - hundredths) + upper as f64 * hundredths) / 100.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_interpolated() {
        let sample = Sample::of(vec![40, 10, 30, 20]);
        assert_eq!([50, 95, 99, 100].map(|percent| sample.percentile(percent).unwrap()), [25.0, 38.5, 39.7, 40.0]);
        assert_eq!(Sample::default().percentile(50), None);
    }
}
