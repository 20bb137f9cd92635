//! Finds the hidden pattern of an opponent who alternates, from a player's own wins and losses.

use sbn_core::hmm::{self, HmmError, Observation, Settings, Shape, Start};

fn main() -> Result<(), HmmError> {
    // The input is the player's action. The symbol is 1 if it matched the unseen opponent's.
    let actions = [0, 0, 1, 1, 1, 0, 1, 0, 0, 0, 1, 1, 0, 1, 1, 0];
    let rounds: Vec<Observation> = (actions.iter().enumerate())
        .map(|(t, &action)| Observation::new(action, usize::from(action == t % 2)))
        .collect();

    let shape = Shape::new(2, &[2, 2], false)?;
    let fit = hmm::fit(
        &shape,
        &[&rounds],
        &Start::Random { restarts: 8, seed: 0 },
        &Settings::default(),
    )?;
    println!("{} after {} iterations", fit.stop.name(), fit.iterations);
    println!("transitions: {:.2?}", fit.model.transitions()[0]);
    println!("likeliest states: {:?}", fit.model.viterbi(&rounds)?);
    Ok(())
}
