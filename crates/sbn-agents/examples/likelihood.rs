//! The log-likelihood of some made-up choices under NRL, with its exact gradient.

use sbn_agents::agents::Nrl;
use sbn_agents::{Model, Replay, Round, Tape};
use sbn_core::lanes::Pack;
use sbn_core::play::{Actions, Setting};

fn main() {
    let choices = [(0.0, 3.0), (1.0, 4.0), (1.0, 4.0), (1.0, 0.0), (0.0, 3.0), (0.0, 3.0)];
    // A tape has room for eight people. Here one fills it.
    let rounds = choices.map(|(action, payoff)| Round {
        action: Pack::splat(action),
        payoff: Pack::splat(payoff),
        scored: Pack::splat(1.0),
    });
    let tape = Tape { rounds: rounds.into(), ..Tape::default() };
    let setting = Setting::unknown_game(Actions::Finite(2));

    let values = [1.1, 0.15].map(Pack::splat);
    let found = Nrl.replay(Replay { varied: &[0, 1], ..Replay::new(&setting, &tape, &values) });
    for (name, pack) in
        ["log-likelihood", "slope in precision", "slope in weight"].iter().zip(found)
    {
        println!("{name}: {:.4}", pack.0[0]);
    }
}
