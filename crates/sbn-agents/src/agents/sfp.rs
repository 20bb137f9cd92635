//! Eqs. 18 and 10: a logit response to the frequencies of the others' actions.

use sbn_core::lanes::Real;
use sbn_core::play::Setting;

use crate::network::{Estimate, Expected, Logit, Network, OthersFrequencies, PRIOR};
use crate::{Card, Parameter, Rule, Values};

const PRECISION: Parameter = Parameter::precision(1.0);

/// Stochastic fictitious play.
#[derive(Default)]
pub struct Sfp;

impl Rule for Sfp {
    const CARD: Card = Card {
        name: "sfp",
        title: "Stochastic fictitious play",
        rule: "Responds by logit to how often the others have taken each action.",
        source: "Fudenberg and Levine (1998); Chen, Chen and Levine (2015), section 5.2",
        parameters: &[PRECISION, PRIOR],
    };
    type Agent<R: Real> = Network<OthersFrequencies<R>, Estimate, Expected, Logit<R>>;

    fn starter<R: Real>(&self, setting: &Setting) -> impl FnMut(Values<'_, R>) -> Self::Agent<R> {
        |values| {
            let belief = OthersFrequencies::new(values.of(&PRIOR), setting);
            Network::new(belief, Estimate, Expected, Logit(values.of(&PRECISION)))
        }
    }
}
