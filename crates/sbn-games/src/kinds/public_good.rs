//! The linear public good (Isaac and Walker, 1988): each gives any part of an endowment.
//!
//! A player earns `endowment - gift + share * total`.

use sbn_core::lanes::Real;

use super::Kind;
use crate::document::Node;
use crate::file::on_interval;
use crate::{Amounts, Game, GameError};

pub(super) const KIND: Kind = Kind {
    name: "public-good",
    keys: &["players", "endowment", "share", "cells", "noise", "lottery"],
    read,
};

fn read(file: &Node) -> Result<Game, GameError> {
    let game = PublicGood {
        players: file.require("players")?.whole(2, Game::MOST_PEOPLE)?,
        endowment: file.require("endowment")?.positive()?,
        share: file.require("share")?.not_negative()?,
    };
    on_interval(game, file)
}

#[derive(Debug)]
struct PublicGood {
    players: usize,
    endowment: f64,
    /// The marginal return per head.
    share: f64,
}

impl PublicGood {
    fn best_gift(&self) -> f64 {
        if self.share > 1.0 { self.endowment } else { 0.0 }
    }
}

impl Amounts for PublicGood {
    fn players(&self) -> usize {
        self.players
    }

    fn bounds(&self) -> (f64, f64) {
        (0.0, self.endowment)
    }

    fn payoff_range(&self) -> (f64, f64) {
        (
            self.pays(self.endowment - self.best_gift(), 0.0),
            self.pays(self.best_gift(), self.endowment),
        )
    }

    #[inline(always)]
    fn pays<R: Real>(&self, own: R, others: R) -> R {
        (own + others * (self.players - 1) as f64) * self.share - own + self.endowment
    }

    fn nash(&self) -> Option<f64> {
        Some(self.best_gift())
    }
}
