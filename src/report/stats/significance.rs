//! Two-sided tests: the chance of a difference this large between two samples of the same distribution.

/// The Mann-Whitney test on two sorted samples, by the normal approximation with corrections for ties and continuity.
/// Also returns whether the second tends to be the greater.
pub fn rank_sum(mut first: &[i64], mut second: &[i64]) -> (f64, bool) {
    let (m, n) = (first.len() as f64, second.len() as f64);
    let (mut wins, mut first_below, mut ties) = (0.0, 0.0, 0.0);
    while let Some(&value) = first.first().into_iter().chain(second.first()).min() {
        let take = |sample: &mut &[i64]| {
            let equal = sample.iter().take_while(|&&other| other == value).count();
            *sample = &sample[equal..];
            equal as f64
        };
        let (in_first, in_second) = (take(&mut first), take(&mut second));
        wins += in_second * (first_below + in_first / 2.0);
        first_below += in_first;
        ties += (in_first + in_second).powi(3) - (in_first + in_second);
    }
    let variance = m * n / 12.0 * (m + n + 1.0 - ties / ((m + n) * (m + n - 1.0)));
    let excess = wins - m * n / 2.0;
    let chance = if variance > 0.0 { normal_tails((excess.abs() - 0.5).max(0.0) / variance.sqrt()) } else { 1.0 };
    (chance, excess > 0.0)
}

/// The chance that a standard normal value is further than `z` from 0, from the power series of its integral.
fn normal_tails(z: f64) -> f64 {
    if z > 8.0 {
        return 0.0;
    }
    let (mut sum, mut term) = (z, z);
    for odd in (3..400).step_by(2) {
        term *= z * z / f64::from(odd);
        sum += term;
    }
    (1.0 - 2.0 * sum * (-z * z / 2.0).exp() / std::f64::consts::TAU.sqrt()).clamp(0.0, 1.0)
}

/// Fisher's exact test on two shares, each given as hits and size. The smaller tail is doubled.
pub fn shares(first: (usize, usize), second: (usize, usize)) -> f64 {
    let (hits, size) = (first.0 + second.0, first.1 + second.1);
    let (least, most) = (hits.saturating_sub(first.1), hits.min(second.1));
    let likeliest = ((hits + 1) * (second.1 + 1) / (size + 2)).clamp(least, most);
    // How much likelier k + 1 hits in the second sample are than k. Working outward from the peak cannot overflow.
    let ratio = |k: usize| ((hits - k) * (second.1 - k)) as f64 / ((k + 1) * (first.1 + k + 1 - hits)) as f64;
    let upward = (likeliest..most).scan(1.0, |weight, k| {
        *weight *= ratio(k);
        Some((k + 1, *weight))
    });
    let downward = (least..likeliest).rev().scan(1.0, |weight, k| {
        *weight /= ratio(k);
        Some((k, *weight))
    });
    let matters = |&(_, weight): &(usize, f64)| weight > 1e-30;
    let (mut all, mut at_most, mut at_least) = (0.0, 0.0, 0.0);
    for (k, weight) in upward.take_while(matters).chain(downward.take_while(matters)).chain([(likeliest, 1.0)]) {
        all += weight;
        at_most += if k <= second.0 { weight } else { 0.0 };
        at_least += if k >= second.0 { weight } else { 0.0 };
    }
    (2.0 * f64::min(at_most, at_least) / all).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn close(value: f64, expected: f64) -> bool {
        (value - expected).abs() < 1e-6
    }

    #[test]
    fn normal_tails_match_the_tables() {
        assert!(
            close(normal_tails(0.0), 1.0)
                && close(normal_tails(1.959_964), 0.05)
                && close(normal_tails(3.290_527), 0.001)
        );
    }

    #[test]
    fn shares_match_a_count_of_arrangements() {
        // Of the 70 ways to choose four of eight, 17 have at least three of a given four.
        assert!(close(shares((1, 4), (3, 4)), 2.0 * 17.0 / 70.0));
        assert!(close(shares((4, 4), (0, 4)), 2.0 / 70.0));
        assert!(close(shares((0, 50), (0, 9)), 1.0) && close(shares((50, 50), (9, 9)), 1.0));
        assert!(shares((10_000, 1_000_000), (12_000, 1_000_000)) < 1e-9);
    }

    #[test]
    fn rank_sum_knows_direction_and_ties() {
        let (low, high): (Vec<i64>, Vec<i64>) = ((0..10).collect(), (10..20).collect());
        assert_eq!(rank_sum(&low, &high), (normal_tails(49.5 / 175f64.sqrt()), true));
        assert!(!rank_sum(&high, &low).1);
        assert_eq!(rank_sum(&[5; 10], &[5; 12]), (1.0, false));
    }
}
