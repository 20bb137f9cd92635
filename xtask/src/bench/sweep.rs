//! Every agent in every kind of game, on shapes that nothing was tuned to, so that cliffs show.

use anyhow::Result;
use sbn_agents::{Player, agents};
use sbn_core::random::Stream;
use sbn_eval::{Monitor, Simulation};
use sbn_games::Game;
use sbn_report::{Cell, Table};

use super::best_of;
use crate::example_game;

/// Runs are multiplied until they take this long.
const ENOUGH_SECONDS: f64 = 0.02;
const SECONDS_IN_ALL: f64 = 0.4;
const INFORMED: &str = "feedback = 'own-table others-table others-actions others-payoffs'";

fn matrix(actions: usize) -> String {
    let (names, mut draws) =
        (Vec::from_iter((0..actions).map(|action| format!("a{action}"))), Stream::new(0, [0; 3]));
    let mut row = |_| Vec::from_iter((0..actions).map(|_| [draws.uniform(), draws.uniform()]));
    let payoffs = Vec::from_iter((0..actions).map(&mut row));
    format!(
        "kind = 'matrix'\nrounds = 100\nactions = {:?}\npayoffs = {payoffs:?}\n{INFORMED}",
        [&names; 2]
    )
}

/// SYNTHETIC games, with short names.
fn games() -> Result<Vec<(&'static str, Game)>> {
    let arms = |rounds| {
        format!(
            "kind = 'bandit'\nrounds = {rounds}\narms = [{}]",
            "{ mean = 1, sd = 2 },".repeat(7)
        )
    };
    let crowd = "kind = 'headcount'\nrounds = 100\nplayers = 12\nactions = ['a', 'b', 'c']\n\
                 payoffs = { a = 1, b = { base = 3, per_share = -5 }, c = { at_most = 3, pays = 2, otherwise = 0 } }";
    let written = [
        ("3x3", matrix(3)),
        ("7x7", matrix(7)),
        ("50x50", matrix(50)),
        ("12 players", format!("{crowd}\n{INFORMED}")),
        ("7 normal arms", arms(100)),
        ("1,000 rounds", arms(1000)),
    ];
    let examples = [
        ("gamble", "gamble"),
        ("entry", "market-entry"),
        ("Cournot", "cournot"),
        ("public good", "public-good"),
    ];
    let examples = examples.into_iter().map(|(name, file)| Ok((name, example_game(file)?)));
    examples
        .chain(written.into_iter().map(|(name, text)| Ok((name, Game::from_toml(&text, name)?))))
        .collect()
}

/// The best of some tries. Each has a new seed, so a cache helps only as far as it would in a long run.
fn nanoseconds(game: &Game, player: &Player) -> Result<f64> {
    let mut simulation = Simulation { runs: 8, ..Simulation::default() };
    let (mut best, mut spent) = (f64::INFINITY, 0.0);
    while spent < SECONDS_IN_ALL {
        simulation.seed += 1;
        let (seconds, summary) = best_of(1, 1, || {
            Ok(simulation.run(game, std::slice::from_ref(player), Monitor::NONE)?)
        })?;
        if seconds < ENOUGH_SECONDS {
            simulation.runs *= 2;
        }
        (best, spent) = (best.min(1e9 * seconds / summary.decisions as f64), spent + seconds);
    }
    Ok(best)
}

pub fn table() -> Result<Table> {
    eprintln!("Timing every agent in every kind of game");
    let games = games()?;
    let mut table =
        Table::new(["ns a decision"].into_iter().chain(games.iter().map(|(name, _)| *name)));
    for agent in agents::all().iter().map(|model| model.card().name).chain(["hmp:memory=20"]) {
        let (player, mut row): (Player, _) = (agent.parse()?, vec![Cell::from(agent)]);
        for (_, game) in &games {
            let plays = player.model().check(&game.setting(0)).is_ok();
            row.push(Cell::number(plays.then(|| nanoseconds(game, &player)).transpose()?, 0));
        }
        table.row(row);
    }
    Ok(table)
}
