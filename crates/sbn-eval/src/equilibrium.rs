//! Equilibria of one round, as predictions of every round.

use sbn_agents::{Card, Parameter};
use sbn_games::Game;
use sbn_qre::QreError;
use sbn_qre::logit::Branch;

use crate::{Experiment, Measure};

/// A static predictor. People know the expected payoffs whatever the game shows them, and those in
/// one role play alike, afresh each round.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concept {
    /// The logit equilibrium at a precision.
    Qre,
    /// Its limit.
    Nash,
}

const QRE: Card = Card {
    name: "qre",
    title: "Logit quantal response equilibrium",
    rule: "In every round, everybody plays the logit response to how the others play.",
    source: "McKelvey and Palfrey (1995)",
    parameters: &[Parameter {
        meaning: "how sharply choice follows the expected payoffs, per unit of payoff; 0 is random",
        // Nothing is simulated, so a fine grid is cheap.
        points: 14 * 16 + 1,
        ..Parameter::precision(1.0)
    }],
};

const NASH: Card = Card {
    name: "nash",
    title: "Nash equilibrium",
    rule: "In every round, everybody plays the Nash equilibrium that the logit equilibrium tends to.",
    source: "Nash (1950), selected as in McKelvey and Palfrey (1995)",
    parameters: &[],
};

impl Concept {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Qre, Self::Nash];

    /// The one of a name, in any letter case.
    pub fn find(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|each| each.card().name.eq_ignore_ascii_case(name.trim()))
    }

    /// Its rule, its source and its parameters.
    pub fn card(self) -> &'static Card {
        match self {
            Self::Qre => &QRE,
            Self::Nash => &NASH,
        }
    }

    /// For each precision, which Nash ignores, the prediction of each statistic.
    pub(crate) fn predict(
        self,
        experiment: &Experiment,
        precisions: &[f64],
    ) -> Result<Vec<Vec<f64>>, QreError> {
        let round = one_round(&experiment.game, &experiment.name)?;
        let mut branch = Branch::new(&round);
        let predict = |&precision: &f64| {
            let profile = match self {
                Self::Qre => branch.at(precision)?.profile,
                Self::Nash => branch.limit()?.profile,
            };
            let payoffs = round.expected_payoffs(&profile)?;
            let statistics = experiment.statistics.iter().map(|statistic| {
                let rates = &profile[round.infosets()[statistic.role].range()];
                match statistic.measure {
                    Measure::Rate(action) => rates[action],
                    Measure::Amount => f64::NAN,
                    Measure::Efficiency => payoffs[statistic.role],
                    Measure::Alternation => 1.0 - rates.iter().map(|rate| rate * rate).sum::<f64>(),
                }
            });
            Ok(statistics.collect())
        };
        precisions.iter().map(predict).collect()
    }
}

/// One round of a repeated game, with its expected payoffs.
pub fn one_round(game: &Game, title: &str) -> Result<sbn_qre::Game, QreError> {
    if game.actions(0).is_interval() {
        return Err(QreError::Invalid(format!(
            "{title}: an equilibrium needs a list of actions, and this game is on an interval"
        )));
    }
    let roles = game.roles().iter().enumerate();
    let roles = roles
        .map(|(place, role)| Some((role.name.as_str(), &role.actions[..], game.table(place)?)));
    let too_large = || {
        let most = Game::MOST_TABULATED;
        QreError::Invalid(format!(
            "{title}: an equilibrium needs the game's table, which would have over {most} payoffs"
        ))
    };
    sbn_qre::Game::from_roles(title, &roles.collect::<Option<Vec<_>>>().ok_or_else(too_large)?)
}
