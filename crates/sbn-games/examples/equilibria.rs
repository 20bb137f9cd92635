//! Reads a market entry game, and prints what its players know and its equilibria.

use sbn_games::{Game, GameError};

const FILE: &str = r#"
kind = "market-entry"
rounds = 50
players = 4
k = 3
high = 9
low = -30
s = 4
feedback = ["own-table"]
"#;

fn main() -> Result<(), GameError> {
    let game = Game::from_toml(FILE, "entry.toml")?;
    println!("Players are shown: {}", game.setting(0).feedback);
    for equilibrium in game.nash_equilibria() {
        let kind = if equilibrium.symmetric { "all alike" } else { "pure" };
        println!("Equilibrium entry rate {:.3} ({kind})", equilibrium.rates[0][1]);
    }
    Ok(())
}
