//! The example games.

use sbn_agents::Player;
use sbn_games::Game;

/// An example game with some of its text replaced.
pub fn example(name: &str, edits: &[(&str, &str)]) -> Game {
    let text =
        std::fs::read_to_string(format!("{}/../../games/{name}.toml", env!("CARGO_MANIFEST_DIR")))
            .unwrap();
    Game::from_toml(&edits.iter().fold(text, |text, (old, new)| text.replace(old, new)), name)
        .unwrap()
}

pub fn players(agents: &str) -> Vec<Player> {
    agents.split(' ').map(|agent| agent.parse().unwrap()).collect()
}
