//! Two-sided tests of a difference between two samples of equal size.

use statrs::distribution::{ContinuousCDF, Normal};

use crate::statistics::{Moments, critical_t};

/// Up to this size the rank-sum test is exact.
const MOST_EXACT: usize = 50;

/// A test on the groups' means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    /// Student's t. With equal sizes, unequal variances hardly affect it.
    Student,
    /// Mann and Whitney's rank sum. Ties count half, which makes it conservative.
    RankSum,
}

impl Test {
    pub(super) const ALL: [Self; 2] = [Self::Student, Self::RankSum];

    /// `t` or `mann-whitney`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Student => "t",
            Self::RankSum => "mann-whitney",
        }
    }

    /// The size of the statistic above which it rejects.
    pub(super) fn critical(self, size: usize, alpha: f64) -> f64 {
        let pairs = (size * size) as f64;
        match self {
            Self::Student => critical_t(2 * size - 2, alpha),
            Self::RankSum if size > MOST_EXACT => {
                Normal::standard().inverse_cdf(1.0 - alpha / 2.0)
                    * (pairs * (2 * size + 1) as f64 / 12.0).sqrt()
            }
            Self::RankSum => {
                let mut tail = 0.0;
                let rejected = wins(size).into_iter().take_while(|chance| {
                    tail += 2.0 * chance;
                    tail <= alpha * (1.0 + 1e-9)
                });
                pairs / 2.0 - rejected.count() as f64 + 0.75
            }
        }
    }

    /// The size of the statistic.
    pub(super) fn statistic(self, one: &[f64], other: &[f64]) -> f64 {
        match self {
            Self::Student => {
                let [one, other] = [one, other].map(|sample| Moments::of(sample).estimate());
                // Samples that differ only by rounding are equal.
                let error = libm::hypot(one.error.unwrap_or(0.0), other.error.unwrap_or(0.0));
                (one.mean - other.mean).abs() / (error + 1e-12 * one.mean.abs() + f64::MIN_POSITIVE)
            }
            Self::RankSum => {
                let mut sorted = other.to_vec();
                sorted.sort_by(f64::total_cmp);
                let twice_won = |value: &f64| {
                    let slack = 1e-12 * value.abs();
                    sorted.partition_point(|each| *each < value - slack)
                        + sorted.partition_point(|each| *each <= value + slack)
                };
                (one.iter().map(twice_won).sum::<usize>() as f64 - (one.len() * other.len()) as f64)
                    .abs()
                    / 2.0
            }
        }
    }
}

/// The chance of each number of pairs that the first sample wins, if the samples are alike. It is the
/// Gaussian binomial coefficient, built factor by factor in whole numbers.
fn wins(size: usize) -> Vec<f64> {
    let mut ways = vec![0i128; size * size + 1];
    ways[0] = 1;
    for factor in 1..=size {
        (size + factor..ways.len())
            .rev()
            .for_each(|count| ways[count] -= ways[count - size - factor]);
        (factor..ways.len()).for_each(|count| ways[count] += ways[count - factor]);
    }
    let total = ways.iter().sum::<i128>() as f64;
    ways.into_iter().map(|ways| ways as f64 / total).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rank_sum_test_rejects_as_many_arrangements_as_its_level_allows() {
        for (size, rejected) in [(3, 0), (4, 2), (5, 8), (8, 642)] {
            let arrangements =
                (0u32..1 << (2 * size)).filter(|bits| bits.count_ones() as usize == size);
            let rejects = |bits: &u32| {
                let side = |bit| {
                    Vec::from_iter(
                        (0..2 * size)
                            .filter(|rank| bits >> rank & 1 == bit)
                            .map(|rank| rank as f64),
                    )
                };
                Test::RankSum.statistic(&side(0), &side(1)) > Test::RankSum.critical(size, 0.05)
            };
            assert_eq!(arrangements.filter(rejects).count(), rejected);
        }
    }

    #[test]
    fn student_has_its_textbook_values() {
        assert!(
            (Test::Student.statistic(&[1.0, 2.0, 3.0], &[3.0, 5.0, 7.0])
                - 3.0 / (5.0f64 / 3.0).sqrt())
            .abs()
                < 1e-9
        );
        assert!((Test::Student.critical(6, 0.05) - 2.2281).abs() < 1e-4);
    }
}
