//! The market entry game of Erev, Ert and Roth (2010), in section 7.4 of the paper, which calls `k`
//! and `s` "r" and "W".
//!
//! Entering pays `10 - k E + G`, where `E` counts the player too. Staying out pays `+G/s` or `-G/s`
//! with equal chance. `G` is `high` with probability `-low / (high - low)`, else `low`.
//!
//! The paper shows no rounding of `G/s` and does not say whether `G` is shared. By default there is
//! no rounding, and a group shares one `G` and one sign a round.

use sbn_core::lanes::Real;

use super::Kind;
use crate::document::Node;
use crate::file::with_protocol;
use crate::rules::range_of;
use crate::{Game, GameError, Role, Rules};

pub(super) const KIND: Kind = Kind {
    name: "market-entry",
    keys: &["players", "k", "high", "low", "s", "shock", "round_outside"],
    read,
};

const BASE: f64 = 10.0;
const ENTER: usize = 1;

fn read(file: &Node) -> Result<Game, GameError> {
    let (high, low) = (file.require("high")?.positive()?, file.require("low")?.number()?);
    if low >= 0.0 {
        return Err(file
            .require("low")?
            .error(format!("must be below 0, not {low}, since the shock averages 0")));
    }
    let (s, rounded) =
        (file.require("s")?.positive()?, file.read_or("round_outside", false, Node::flag)?);
    let rules = MarketEntry {
        players: file.require("players")?.whole(1, Game::MOST_PEOPLE)?,
        k: file.require("k")?.number()?,
        shocks: [high, low],
        outside: [high / s, low / s].map(|payoff| if rounded { payoff.round() } else { payoff }),
        p_high: -low / (high - low),
        shared: file
            .read_or("shock", true, |name| Ok(name.choice(&["shared", "individual"])? == 0))?,
    };
    with_protocol(rules, file)
}

#[derive(Debug)]
struct MarketEntry {
    players: usize,
    k: f64,
    /// High, then low.
    shocks: [f64; 2],
    /// What staying out pays after each shock, before its sign is drawn.
    outside: [f64; 2],
    p_high: f64,
    shared: bool,
}

impl Rules for MarketEntry {
    const COUNTED: bool = true;
    const LUCK_BY_ACTION: bool = false;

    fn players(&self) -> usize {
        self.players
    }

    fn roles(&self) -> Vec<Role> {
        Role::player(vec!["out".into(), "enter".into()])
    }

    fn draws(&self) -> usize {
        if self.shared { 2 } else { 2 * self.players }
    }

    fn has_private_luck(&self) -> bool {
        !self.shared
    }

    fn payoff_range(&self, _: usize) -> (f64, f64) {
        let entering = [1, self.players]
            .map(|entrants| self.shocks.map(|shock| BASE - self.k * entrants as f64 + shock));
        range_of(
            [entering[0], entering[1], self.outside, self.outside.map(|payoff| -payoff)].concat(),
        )
    }

    #[inline(always)]
    fn expected<R: Real>(&self, _: usize, action: usize, others: &[R]) -> R {
        if action == ENTER { (others[ENTER] + 1.0) * -self.k + BASE } else { R::zero() }
    }

    #[inline(always)]
    fn realised<R: Real>(&self, player: usize, action: usize, others: &[R], chance: &[R]) -> R {
        let chance = if self.shared { chance } else { &chance[2 * player..] };
        let lucky = chance[0].below(R::splat(self.p_high));
        let [high, low] = if action == ENTER { self.shocks } else { self.outside };
        let shock = R::select(lucky, R::splat(high), R::splat(low));
        if action == ENTER {
            self.expected(player, action, others) + shock
        } else {
            R::select(chance[1].below(R::splat(0.5)), shock, R::zero() - shock)
        }
    }
}
