//! Eqs. 1 to 4: a best response to the frequencies of the others' actions. Theorem 2 at order 0.

use sbn_core::lanes::Real;
use sbn_core::play::Setting;

use crate::network::{
    BLUNT_PRIOR, BestResponse, Estimate, Expected, Network, OthersFrequencies, TREMBLE, Trembling,
};
use crate::{Card, Rule, Values};

/// Fictitious play.
#[derive(Default)]
pub struct Fp;

impl Rule for Fp {
    const CARD: Card = Card {
        name: "fp",
        title: "Fictitious play",
        rule: "Best responds to how often the others have taken each action.",
        source: "Fudenberg and Levine (1998); Chen, Chen and Levine (2015), eqs. 1 to 4",
        parameters: &[BLUNT_PRIOR, TREMBLE],
    };
    type Agent<R: Real> =
        Network<OthersFrequencies<R>, Estimate, Expected, Trembling<BestResponse, R>>;

    fn starter<R: Real>(&self, setting: &Setting) -> impl FnMut(Values<'_, R>) -> Self::Agent<R> {
        |values| {
            let belief = OthersFrequencies::new(values.of(&BLUNT_PRIOR), setting);
            Network::new(belief, Estimate, Expected, Trembling(BestResponse, values.of(&TREMBLE)))
        }
    }
}
