//! Playing out one round for many groups at once.

use std::fmt::Debug;

use sbn_core::lanes::{Kernel, Pack, Vector, dispatch};
use sbn_core::play::{Others, PayoffTable, others_means};

use crate::Rules;

/// One round at some tables, with a group in each lane of each.
///
/// The players' slices run player by player, and for each player table by table. An output that is
/// not wanted is left empty.
#[derive(Debug, Default)]
pub struct Tables<'a> {
    /// If it is not empty, there are no tables, and each pack is eight people of one large group. It has
    /// how many of the group took each action, or the sum of their amounts. `chance` is then for each
    /// pack, and `others_payoffs` must be empty.
    pub market: &'a [f64],
    /// Each player's action.
    pub actions: &'a [Pack],
    /// For each table, [`Game::draws`](crate::Game::draws) uniform draws.
    pub chance: &'a [Pack],
    /// For each table, [`Game::spare_draws`](crate::Game::spare_draws) more, for `forgone`.
    pub spare_chance: &'a [Pack],
    /// Gets each player's payoff.
    pub payoffs: &'a mut [Pack],
    /// Gets, for each player, what each of that player's actions would have paid.
    pub forgone: &'a mut [Pack],
    /// Gets the number of the profile that each player faced.
    pub others_actions: &'a mut [Pack],
    /// Gets the mean payoff of each player's others.
    pub others_payoffs: &'a mut [Pack],
}

/// [`Rules`] with their type erased.
pub(crate) trait Stage: Debug + Send + Sync {
    /// `actions` is how many each role has. Forgone payoffs are `realised` or else expected.
    fn resolve(&self, actions: &[usize], realised: bool, tables: Tables);
    fn tabulate(&self, player: usize, actions: usize, others: Others) -> PayoffTable;
}

impl<T: Rules> Stage for T {
    fn resolve(&self, actions: &[usize], realised: bool, tables: Tables) {
        dispatch(Resolve { rules: self, actions, realised, tables });
    }

    fn tabulate(&self, player: usize, actions: usize, others: Others) -> PayoffTable {
        PayoffTable::new(actions, others, |profile, counts, payoffs| {
            let others: Vec<f64> = if T::COUNTED {
                // A lone player has one count, of nobody.
                (0..actions)
                    .map(|action| counts.get(action).map_or(0.0, |&count| count as f64))
                    .collect()
            } else {
                vec![profile as f64]
            };
            for (action, payoff) in payoffs.iter_mut().enumerate() {
                *payoff = self.expected(player, action, &others);
            }
        })
    }
}

struct Resolve<'a, T> {
    rules: &'a T,
    actions: &'a [usize],
    realised: bool,
    tables: Tables<'a>,
}

/// Head counts of up to this many actions stay off the heap.
const FEW_ACTIONS: usize = 4;

impl<T: Rules> Kernel for Resolve<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let Self { rules, actions: options, realised, tables } = self;
        let players = if tables.market.is_empty() { rules.players() } else { 1 };
        let (actions, chance) = (V::view(tables.actions), V::view(tables.chance));
        let (payoffs, forgone) = (V::view_mut(tables.payoffs), V::view_mut(tables.forgone));
        let (spare, profiles) = (V::view(tables.spare_chance), V::view_mut(tables.others_actions));
        let width = actions.len() / players;
        let (draws, spares) = (chance.len() / width, spare.len() / width);

        let kinds = if T::COUNTED { options[0] } else { 1 };
        let (mut few, mut many) = ([V::zero(); 2 * FEW_ACTIONS], Vec::new());
        let memory = if kinds <= FEW_ACTIONS {
            &mut few[..2 * kinds]
        } else {
            many.resize(2 * kinds, V::zero());
            &mut many[..]
        };
        let (totals, others) = memory.split_at_mut(kinds);

        for table in 0..width {
            let chance = &chance[table * draws..][..draws];
            if !tables.market.is_empty() {
                for (total, &count) in totals.iter_mut().zip(tables.market) {
                    *total = V::splat(count);
                }
            } else if T::COUNTED {
                for (kind, total) in totals.iter_mut().enumerate() {
                    let mut count = V::zero();
                    for player in 0..players {
                        count += V::one().only_if(actions[player * width + table].is(kind));
                    }
                    *total = count;
                }
            }
            let mut forgone_before = 0;
            for player in 0..players {
                let options = options[player.min(options.len() - 1)];
                let seat = player * width + table;
                let action = actions[seat];
                if T::COUNTED {
                    for (kind, (count, &total)) in others.iter_mut().zip(&*totals).enumerate() {
                        *count = total - V::one().only_if(action.is(kind));
                    }
                } else if players == 2 {
                    others[0] = actions[(1 - player) * width + table];
                }
                let payoff = rules.obtained(player, action, options, others, chance);
                payoffs[seat] = payoff;
                if let Some(profile) = profiles.get_mut(seat) {
                    *profile = if T::COUNTED { Others::profile(others) } else { others[0] };
                }
                if forgone.is_empty() {
                    continue;
                }
                let row = &mut forgone[forgone_before + table * options..][..options];
                for (each, would_pay) in row.iter_mut().enumerate() {
                    *would_pay = if realised {
                        let luck = if T::LUCK_BY_ACTION {
                            &spare[table * spares + each * draws..][..draws]
                        } else {
                            chance
                        };
                        V::select(
                            action.is(each),
                            payoff,
                            rules.realised(player, each, others, luck),
                        )
                    } else {
                        rules.expected(player, each, others)
                    };
                }
                forgone_before += width * options;
            }
        }
        others_means(payoffs, players, V::view_mut(tables.others_payoffs));
    }
}
