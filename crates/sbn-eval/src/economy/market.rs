//! Everybody in one group. What a person hears follows from their own choice and the totals.

use sbn_core::lanes::{Kernel, LANES, Pack, Vector, dispatch, unrolled};
use sbn_core::play::Feedback;
use sbn_core::random::Stream;
use sbn_games::{Game, Tables};

use super::blocks::{Dice, Scratch};

/// One round.
pub(super) struct Market<'a> {
    game: &'a Game,
    /// How many took each action, or the sum of the amounts.
    totals: Vec<f64>,
    /// If all who take an action fare alike: their payoff, each forgone one and the others' profile, as
    /// far as those are shown, each as a table by action.
    tables: Vec<Vec<f64>>,
    /// The sum of all payoffs, once it is known.
    pub paid: f64,
}

impl<'a> Market<'a> {
    pub fn new(game: &'a Game, shown: Feedback, totals: Vec<f64>, mut luck: Stream) -> Self {
        let (mut market, actions) =
            (Self { game, totals, tables: Vec::new(), paid: 0.0 }, game.actions(0));
        if game.private_draws() > 0 || actions.is_interval() {
            return market;
        }
        // An action that nobody took is played by somebody who took another, so that no count is negative.
        let (taken, mut scratch) =
            (market.totals.iter().position(|&count| count > 0.0).unwrap_or(0), Scratch::default());
        let choice = |action: usize| {
            if market.totals.get(action).is_some_and(|&count| count > 0.0) { action } else { taken }
        };
        let choices = Vec::from_iter(
            (0..actions.count())
                .step_by(LANES)
                .map(|first| Pack(std::array::from_fn(|lane| choice(first + lane) as f64))),
        );
        scratch.make_room(choices.len(), shown, actions.count());
        scratch.chance = Vec::from_iter((0..game.draws()).map(|_| Pack::splat(luck.uniform())))
            .repeat(choices.len());
        market.resolve(&choices, &mut scratch);
        for packs in [&scratch.payoffs, &scratch.forgone, &scratch.others_actions] {
            let length = packs.len() / choices.len();
            let table = |place: usize| {
                (0..actions.count())
                    .map(|action| packs[action / LANES * length + place].0[action % LANES])
                    .collect()
            };
            market.tables.extend((0..length).map(table));
        }
        market
    }

    fn resolve(&self, actions: &[Pack], scratch: &mut Scratch) {
        let Scratch { payoffs, forgone, others_actions, chance, .. } = scratch;
        self.game.resolve(Tables {
            market: &self.totals,
            actions,
            chance,
            payoffs,
            forgone,
            others_actions,
            ..Tables::default()
        });
    }

    /// What some people heard. Its outcomes in `scratch` have their lengths.
    pub fn tell(&self, choices: &[Pack], luck: impl FnOnce() -> Stream, scratch: &mut Scratch) {
        if self.tables.is_empty() {
            Dice::new(luck()).roll(self.game.private_draws() * choices.len(), &mut scratch.chance);
            self.resolve(choices, scratch);
        } else {
            dispatch(LookUp { tables: &self.tables, choices, scratch });
        }
        for (theirs, own) in scratch.others_payoffs.iter_mut().zip(&scratch.payoffs) {
            theirs.0 = own.0.map(|own| (self.paid - own) / (self.game.players() - 1) as f64);
        }
    }
}

struct LookUp<'a> {
    tables: &'a [Vec<f64>],
    choices: &'a [Pack],
    scratch: &'a mut Scratch,
}

impl Kernel for LookUp<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let (Scratch { payoffs, forgone, others_actions, .. }, mut tables) =
            (self.scratch, self.tables.iter());
        for packs in [payoffs, forgone, others_actions] {
            let (length, packs) = (packs.len() / self.choices.len(), V::view_mut(packs));
            for (place, table) in (0..length).zip(&mut tables) {
                unrolled(
                    table.len(),
                    #[inline(always)]
                    |actions| {
                        for (member, &choice) in V::view(self.choices).iter().enumerate() {
                            packs[member * length + place] = V::look_up(&table[..actions], choice);
                        }
                    },
                );
            }
        }
    }
}
