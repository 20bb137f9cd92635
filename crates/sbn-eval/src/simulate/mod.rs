//! Simulation. Eight runs make a *bundle*, one in each lane, and a few bundles make a *chunk*, the
//! unit of work for a thread.

mod batch;
mod matching;
mod plan;
mod schedule;
mod table;
mod tally;
mod trials;

pub(crate) use batch::Sample;
pub(crate) use plan::{Plan, check_pairing};
use sbn_agents::Player;
use sbn_games::Game;
pub(crate) use schedule::run_all;
pub use table::{Arm, simulated_trials, write_trials};
pub(crate) use tally::{each_run, tally_choice};
pub use trials::Trial;

use crate::{EvalError, Monitor, Summary};

/// Whom statistics are pooled over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Breakdown {
    /// Everybody in a role.
    #[default]
    Role,
    /// Everybody in a role who is the same agent.
    Agent,
}

/// How to simulate a game.
#[derive(Clone, Copy, Debug)]
pub struct Simulation {
    /// How many independent times the whole game is played. A run's course does not depend on how
    /// many there are, and neither does memory.
    pub runs: u64,
    /// The rounds in a block of statistics; by default all of them. The last block may be shorter.
    pub block: Option<usize>,
    /// The seed.
    pub seed: u64,
    /// Whom statistics are pooled over.
    pub breakdown: Breakdown,
}

impl Default for Simulation {
    fn default() -> Self {
        Self { runs: 200, block: None, seed: 0, breakdown: Breakdown::Role }
    }
}

impl Simulation {
    /// The most decisions in one simulation or one evaluation: about a week on two cores.
    pub const MOST_DECISIONS: u64 = 100_000_000_000_000;
    /// The largest product of people and actions.
    pub const MOST_OPTIONS: u64 = 1_000_000;
    /// The most statistics, over all blocks and groups.
    pub const MOST_STATISTICS: u64 = 1_000_000;

    /// Plays the game.
    ///
    /// One agent takes every seat. Several are shared out in order, first among the roles and then
    /// in equal shares among each role's people; name one twice to give it two shares.
    pub fn run(
        &self,
        game: &Game,
        agents: &[Player],
        monitor: Monitor,
    ) -> Result<Summary, EvalError> {
        let plan = Plan::new(game, 0, &[agents], self)?;
        monitor.expect(plan.decisions());
        let moments = run_all(std::slice::from_ref(&plan), monitor)?;
        monitor.save()?;
        Ok(plan.summarise(&moments[0][0]))
    }
}
