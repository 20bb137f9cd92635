//! The paper's 64 settings, and the games on an interval.

mod common;

use std::sync::Arc;

use common::{example, players};
use sbn_agents::channel::{Outcome, Own};
use sbn_agents::{Agent, Card, Player, Scalar, ScalarRule, Spec, Values};
use sbn_core::lanes::Real;
use sbn_core::play::{Feedback, Information, Setting};
use sbn_eval::{Breakdown, Monitor, Simulation};
use sbn_games::{Amounts, Game, Luck, Protocol};

/// Takes its first option four times in five, and otherwise any.
struct Stubborn;

impl ScalarRule for Stubborn {
    const CARD: Card = Card { name: "stubborn", title: "", rule: "", source: "", parameters: &[] };
    type Agent = Self;

    fn start(&self, _: Values<'_, f64>, _: &Setting) -> Self {
        Self
    }
}

impl Agent<f64> for Stubborn {
    type Sees = Own;

    fn policy(&mut self, probabilities: &mut [f64]) {
        probabilities.fill(0.2 / probabilities.len() as f64);
        probabilities[0] += 0.8;
    }

    fn learn(&mut self, _: Outcome<f64>) {}
}

/// Rock, paper, scissors on a circle: being up to half a turn ahead wins. No amount is better than
/// another against random play.
#[derive(Debug)]
struct Chase {
    is_discrete: bool,
}

impl Amounts for Chase {
    fn players(&self) -> usize {
        2
    }

    fn bounds(&self) -> (f64, f64) {
        (0.0, 1.0)
    }

    fn payoff_range(&self) -> (f64, f64) {
        (0.0, 1.0)
    }

    fn pays<R: Real>(&self, own: R, others: R) -> R {
        let ahead = own - others + R::indicator(own.below(others)) - 0.5;
        let lead = ahead * (ahead.abs() - 0.5) * 8.0;
        if self.is_discrete {
            (R::indicator(R::splat(1e-9).below(lead)) - R::indicator(lead.below(R::splat(-1e-9)))
                + 1.0)
                * 0.5
        } else {
            lead + 0.5
        }
    }
}

/// Constant-sum and symmetric, so that equals each earn a half.
fn game(feedback: Feedback, [is_stochastic, is_discrete, on_interval]: [bool; 3]) -> Game {
    if on_interval {
        let luck = match (is_stochastic, is_discrete) {
            (false, _) => Luck::None,
            (true, true) => Luck::Lottery,
            (true, false) => Luck::Noise(0.2),
        };
        let rules = Chase { is_discrete: is_discrete && !is_stochastic };
        return Game::on_interval(rules, 6, luck, Protocol { rounds: 120, groups: 1, feedback })
            .unwrap();
    }
    let (win, loss, luck) = match (is_stochastic, is_discrete) {
        (false, true) => (1.0, 0.0, ""),
        (false, false) => (0.9137, 0.0863, ""),
        (true, true) => (0.9, 0.1, "prize = 1"),
        (true, false) => (1.0, 0.0, "noise = 0.2"),
    };
    let (tie, won, lost) = ([0.5, 0.5], [win, loss], [loss, win]);
    let text = format!(
        "kind = 'matrix'\nrounds = 120\nactions = {:?}\npayoffs = {:?}\nfeedback = {:?}\n{luck}",
        [["rock", "paper", "scissors"]; 2],
        [[tie, lost, won], [won, tie, lost], [lost, won, tie]],
        Vec::from_iter(feedback.iter().map(Information::name)),
    );
    Game::from_toml(&text, "setting").unwrap()
}

#[test]
fn in_each_of_the_64_settings_it_learns_to_beat_a_fixed_opponent() {
    let opponent = Spec::new(Arc::new(Scalar(Stubborn))).player().unwrap();
    let simulation =
        Simulation { runs: 256, block: Some(60), breakdown: Breakdown::Agent, seed: 1 };
    for setting in 0..64 {
        let is = |bit: usize| setting >> bit & 1 == 1;
        let shown = [Information::OthersActions, Information::OthersTable, Information::OwnTable];
        let game =
            game((0..3).filter(|&bit| is(bit)).map(|bit| shown[bit]).collect(), [3, 4, 5].map(is));
        let agent: Player =
            format!("sbn:precision=8,payoffs={}", if is(4) { "discrete" } else { "gaussian" })
                .parse()
                .unwrap();
        let summary = simulation.run(&game, &[agent, opponent.clone()], Monitor::NONE).unwrap();
        let late = summary.blocks[1].groups[0].efficiency;
        assert!(late.mean - 3.0 * late.error.unwrap() > 0.6, "setting {setting:06b}: {late:?}");
    }
}

#[test]
fn random_amounts_earn_what_the_integral_says() {
    let simulation = Simulation { runs: 4000, ..Simulation::default() };
    // With a capacity of 20 the price is never 0: E[q (99 - q - three others)].
    let cournot = 10.0 * 69.0 - 400.0 / 3.0;
    for (name, edit, payoff) in [
        ("cournot", "capacity = 20", cournot),
        ("cournot", "capacity = 20\nnoise = 50", cournot),
        ("cournot", "capacity = 20\nlottery = true", cournot),
        ("public-good", "", 10.0 + 0.4 * 40.0),
    ] {
        let game = example(name, &[("capacity = 50", edit)]);
        let found =
            &simulation.run(&game, &players("random"), Monitor::NONE).unwrap().blocks[0].groups[0];
        for (found, expected) in [(found.amount.unwrap(), 10.0), (found.efficiency, payoff)] {
            assert!(
                (found.mean - expected).abs() < 4.0 * found.error.unwrap(),
                "{name} {edit}: {found:?}"
            );
        }
    }
}

#[test]
fn believers_settle_within_a_cell_of_the_equilibrium() {
    for (name, nash, cell) in [("cournot", 19.8, 2.5), ("public-good", 0.0, 2.0)] {
        let game = example(name, &[("rounds = ", "rounds = 2")]);
        assert_eq!(game.nash_amount(), Some(nash));
        let simulation = Simulation { runs: 16, block: Some(20), ..Simulation::default() };
        let summary = simulation.run(&game, &players("fp"), Monitor::NONE).unwrap();
        let amount = summary.blocks.last().unwrap().groups[0].amount.unwrap().mean;
        assert!((amount - nash).abs() < cell, "{name}: {amount}");
    }
}
