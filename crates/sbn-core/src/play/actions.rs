use crate::distribution::sample_categorical;
use crate::lanes::{Real, pick};

/// What a player chooses from.
///
/// A policy is always a probability for each of [`count`](Self::count) options. On an interval
/// the options are equal cells and the density is flat inside each, so every agent can play there.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Actions {
    /// This many actions, numbered from 0.
    Finite(usize),
    /// Any amount from `low` to `high`.
    Interval {
        /// The smallest amount.
        low: f64,
        /// The largest amount.
        high: f64,
        /// How many cells a density has.
        cells: usize,
    },
}

impl Actions {
    /// The length of a policy.
    #[inline(always)]
    pub fn count(self) -> usize {
        match self {
            Self::Finite(count) | Self::Interval { cells: count, .. } => count,
        }
    }

    /// Calls `work` with these actions, as [`unrolled`](crate::lanes::unrolled) does.
    #[inline(always)]
    pub fn unrolled<T>(self, work: impl FnOnce(Self) -> T) -> T {
        if matches!(self, Self::Finite(2)) { work(Self::Finite(2)) } else { work(self) }
    }

    /// The choice that a uniform draw selects: an action's number, or an amount.
    #[inline(always)]
    pub fn sample<R: Real>(self, policy: &[R], uniform: R) -> R {
        let option = sample_categorical(policy, uniform);
        let Self::Interval { low, high, cells } = self else { return option };
        let mut before = R::zero();
        for (cell, &mass) in policy.iter().enumerate() {
            before += mass.only_if(R::splat(cell as f64).below(option));
        }
        let inside = (uniform - before).over_or_zero(pick(policy, option)).min(R::one());
        (option + inside) * ((high - low) / cells as f64) + low
    }

    /// The option that a choice falls in.
    #[inline(always)]
    pub fn option<R: Real>(self, choice: R) -> R {
        let Self::Interval { low, high, cells } = self else { return choice };
        let position = (choice - low) * (cells as f64 / (high - low));
        R::from_fn(|lane| position.lane(lane).floor().min(cells as f64 - 1.0).max(0.0))
    }

    /// The choice that stands for an option: on an interval, the middle of its cell.
    #[inline(always)]
    pub fn middle<R: Real>(self, option: R) -> R {
        let Self::Interval { low, high, cells } = self else { return option };
        (option + 0.5) * ((high - low) / cells as f64) + low
    }

    /// Whether a choice is an amount.
    pub fn is_interval(self) -> bool {
        matches!(self, Self::Interval { .. })
    }
}
