//! The one-player gamble of Erev and others (2010), in section 7.2 of the paper: `safe` pays
//! `medium`, and `risky` pays `high` with probability `p_high`, else `low`.

use super::Kind;
use super::bandit::{Arm, Bandit};
use crate::document::Node;
use crate::file::with_protocol;
use crate::{Game, GameError};

pub(super) const KIND: Kind =
    Kind { name: "gamble", keys: &["high", "p_high", "low", "medium"], read };

fn read(file: &Node) -> Result<Game, GameError> {
    let payoff = |key| file.require(key)?.number();
    let p_high = file.require("p_high")?.probability()?;
    let safe = Arm::discrete(&[payoff("medium")?], &[1.0]);
    let risky = Arm::discrete(&[payoff("high")?, payoff("low")?], &[p_high, 1.0 - p_high]);
    with_protocol(Bandit::new(vec!["safe".into(), "risky".into()], vec![safe, risky]), file)
}
