//! Cournot (1838): firms choose quantities, and the price falls with their total.
//!
//! A firm earns `quantity * (max(0, intercept - slope * total) - cost)`.

use sbn_core::lanes::Real;

use super::Kind;
use crate::document::Node;
use crate::file::on_interval;
use crate::{Amounts, Game, GameError};

pub(super) const KIND: Kind = Kind {
    name: "cournot",
    keys: &["players", "intercept", "slope", "cost", "capacity", "cells", "noise", "lottery"],
    read,
};

fn read(file: &Node) -> Result<Game, GameError> {
    let (intercept, slope) =
        (file.require("intercept")?.positive()?, file.read_or("slope", 1.0, Node::positive)?);
    let game = Cournot {
        players: file.require("players")?.whole(2, Game::MOST_PEOPLE)?,
        intercept,
        slope,
        cost: file.read_or("cost", 0.0, Node::not_negative)?,
        capacity: file.read_or("capacity", intercept / slope, Node::positive)?,
    };
    on_interval(game, file)
}

#[derive(Debug)]
struct Cournot {
    players: usize,
    intercept: f64,
    slope: f64,
    cost: f64,
    capacity: f64,
}

impl Cournot {
    /// What each of some firms makes in equilibrium.
    fn quantity(&self, firms: usize) -> f64 {
        ((self.intercept - self.cost) / (self.slope * (firms + 1) as f64)).clamp(0.0, self.capacity)
    }
}

impl Amounts for Cournot {
    fn players(&self) -> usize {
        self.players
    }

    fn bounds(&self) -> (f64, f64) {
        (0.0, self.capacity)
    }

    fn payoff_range(&self) -> (f64, f64) {
        (f64::min(self.pays(self.capacity, self.capacity), 0.0), self.pays(self.quantity(1), 0.0))
    }

    #[inline(always)]
    fn pays<R: Real>(&self, own: R, others: R) -> R {
        let total = own + others * (self.players - 1) as f64;
        own * ((total * -self.slope + self.intercept).max(R::zero()) - self.cost)
    }

    fn nash(&self) -> Option<f64> {
        Some(self.quantity(self.players))
    }
}
