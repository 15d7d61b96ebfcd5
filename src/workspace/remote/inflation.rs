//! A bound on how much a pull reads for the bytes that it has fetched. Each batch has a limit of its own, but as
//! deltas, thousands of the largest fit in a megabyte.

use std::collections::HashSet;

use crate::error::{Error, Result};
use crate::model::snapshot::ObjectId;

/// Runs compress to about a tenth or a twentieth.
const FREE_RATIO: usize = 500;
/// For batches past that ratio, such as a long run that was sent again with one more event.
const ALLOWANCE: usize = 1 << 30;

#[derive(Debug, Default)]
pub struct Inflation {
    seen: HashSet<ObjectId>,
    used: usize,
}

impl Inflation {
    /// `stored` is the size in which git keeps the blob. A blob that comes again has cost its sender nothing.
    pub(super) fn admit(&mut self, blob: &ObjectId, size: usize, stored: usize) -> Result<()> {
        let free = if self.seen.insert(blob.clone()) { stored.saturating_mul(FREE_RATIO) } else { 0 };
        let used = self.used + size.saturating_sub(free);
        if used > ALLOWANCE {
            let limit = format!("{FREE_RATIO} times their size and {} GiB more", ALLOWANCE >> 30);
            return Err(Error::new(format!("the batches inflate past the limit of one pull, {limit}"))
                .detail("the next pull reads on from here"));
        }
        self.used = used;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blob(number: usize) -> ObjectId {
        format!("{number:040}").try_into().unwrap()
    }

    #[test]
    fn only_what_is_out_of_proportion_is_bounded() {
        const LARGEST: usize = 64 << 20;
        let admitted = |id: fn(usize) -> usize, stored| {
            let mut inflation = Inflation::default();
            let count =
                (0..1000).take_while(|&number| inflation.admit(&blob(id(number)), LARGEST, stored).is_ok()).count();
            assert!(inflation.admit(&blob(5000), 3 << 20, 100 << 10).is_ok(), "an ordinary batch still comes");
            count
        };
        assert_eq!(admitted(|number| number, LARGEST / 20), 1000);
        assert_eq!(admitted(|number| number, 50), 16);
        assert_eq!(admitted(|_| 0, LARGEST / 20), 17);
    }
}
