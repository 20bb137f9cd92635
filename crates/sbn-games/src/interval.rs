//! Games in which everybody chooses an amount, and a payoff depends on it and on the others' mean.

use std::fmt::Debug;

use sbn_core::distribution::sample_normal;
use sbn_core::lanes::{Kernel, Real, Vector, dispatch};
use sbn_core::play::{Actions, Others, PayoffTable, others_means};

use crate::resolve::{Stage, Tables};

/// The payoffs of a game on an interval. Mark the generic method `#[inline(always)]`.
pub trait Amounts: Debug + Send + Sync + 'static {
    /// The players in a group.
    fn players(&self) -> usize;
    /// The smallest and the largest amount.
    fn bounds(&self) -> (f64, f64);
    /// The lowest and the highest payoff, without noise.
    fn payoff_range(&self) -> (f64, f64);
    /// What an amount pays when the others choose `others` on average.
    fn pays<R: Real>(&self, own: R, others: R) -> R;
    /// The amount of a symmetric Nash equilibrium, if one is known.
    fn nash(&self) -> Option<f64> {
        None
    }
}

/// How chance enters the payoffs of a game on an interval. Each player has luck of their own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Luck {
    /// Not at all.
    None,
    /// A normal shock with this standard deviation is added.
    Noise(f64),
    /// A lottery between the lowest and the highest payoff, with the same mean, is paid instead.
    Lottery,
}

impl Luck {
    /// The uniform draws of one player.
    pub(crate) fn draws(self) -> usize {
        if self == Self::None { 0 } else { 2 }
    }
}

#[derive(Debug)]
pub(crate) struct IntervalStage<T> {
    pub rules: T,
    pub actions: Actions,
    pub luck: Luck,
}

impl<T: Amounts> Stage for IntervalStage<T> {
    fn resolve(&self, _: &[usize], realised: bool, tables: Tables) {
        dispatch(Resolve { stage: self, realised, tables });
    }

    /// The others' profile is the cell of their mean, and a cell stands for its middle.
    fn tabulate(&self, _: usize, cells: usize, others: Others) -> PayoffTable {
        PayoffTable::new(cells, others, |profile, _, payoffs| {
            for (cell, payoff) in payoffs.iter_mut().enumerate() {
                *payoff = self
                    .rules
                    .pays(self.actions.middle(cell as f64), self.actions.middle(profile as f64));
            }
        })
    }
}

struct Resolve<'a, T> {
    stage: &'a IntervalStage<T>,
    realised: bool,
    tables: Tables<'a>,
}

impl<T: Amounts> Kernel for Resolve<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let Self { stage: &IntervalStage { ref rules, actions, luck }, realised, tables } = self;
        let (amounts, chance, players) = (
            V::view(tables.actions),
            V::view(tables.chance),
            if tables.market.is_empty() { rules.players() } else { 1 },
        );
        let (payoffs, profiles) = (V::view_mut(tables.payoffs), V::view_mut(tables.others_actions));
        let mut forgone = V::view_mut(tables.forgone).chunks_exact_mut(actions.count());
        let (width, range) = (amounts.len() / players, rules.payoff_range());
        // Each payoff's place first holds the mean that it is worked out from.
        if let [total] = tables.market {
            for (mean, &amount) in payoffs.iter_mut().zip(amounts) {
                *mean = (-amount + *total) / (rules.players() - 1) as f64;
            }
        } else {
            others_means(amounts, players, payoffs);
        }
        for (seat, (payoff, &amount)) in payoffs.iter_mut().zip(amounts).enumerate() {
            let (others, draws) =
                (*payoff, &chance[luck.draws() * (seat % width * players + seat / width)..]);
            let draw = match luck {
                Luck::None => V::zero(),
                Luck::Noise(sd) => sample_normal(draws[0], draws[1]) * sd,
                Luck::Lottery => draws[0] * (range.1 - range.0) + range.0,
            };
            *payoff = realise(luck, range, rules.pays(amount, others), draw);
            if let Some(profile) = profiles.get_mut(seat) {
                *profile = actions.option(others);
            }
            let Some(row) = forgone.next() else { continue };
            let (taken, by_table) =
                (actions.option(amount), actions.middle(actions.option(others)));
            for (cell, would_pay) in row.iter_mut().enumerate() {
                let middle = V::splat(actions.middle(cell as f64));
                *would_pay = if realised {
                    V::select(
                        taken.is(cell),
                        *payoff,
                        realise(luck, range, rules.pays(middle, others), draw),
                    )
                } else {
                    rules.pays(middle, by_table)
                };
            }
        }
        others_means(payoffs, players, V::view_mut(tables.others_payoffs));
    }
}

#[inline(always)]
fn realise<R: Real>(luck: Luck, (lowest, highest): (f64, f64), mean: R, draw: R) -> R {
    match luck {
        Luck::Lottery => R::select(draw.below(mean), R::splat(highest), R::splat(lowest)),
        _ => mean + draw,
    }
}
