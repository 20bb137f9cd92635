//! The keys that every game file has.

use sbn_core::names::hint;
use sbn_core::play::{Feedback, Information};

use crate::document::{GameError, Node, Value};
use crate::fees::WithFees;
use crate::kinds::KINDS;
use crate::{Amounts, Game, Luck, Protocol, Rules};

const VERSION: usize = 1;
const COMMON_KEYS: [&str; 7] = ["version", "kind", "rounds", "feedback", "matching", "pool", "fee"];

impl Game {
    /// Reads the text of a game file. `source` names the file in errors.
    pub fn from_toml(text: &str, source: &str) -> Result<Self, GameError> {
        Self::from_node(&Node::parse(text, source)?)
    }

    /// Reads a game file that is already parsed.
    pub fn from_node(file: &Node) -> Result<Self, GameError> {
        file.check_version(VERSION)?;
        let names: Vec<_> = KINDS.iter().map(|kind| kind.name).collect();
        let Some(name) = file.get("kind") else {
            let any_kind = KINDS.iter().flat_map(|kind| kind.keys).chain(&COMMON_KEYS);
            file.allow_keys(&any_kind.copied().collect::<Vec<_>>())?;
            return Err(file.error(format!("the key `kind` is missing; {}", hint("", names))));
        };
        let kind = KINDS[name.choice(&names)?];
        file.allow_keys(&[kind.keys, &COMMON_KEYS].concat())?;
        (kind.read)(file)
    }
}

fn protocol(file: &Node, players: usize) -> Result<Protocol, GameError> {
    Ok(Protocol {
        rounds: file.require("rounds")?.whole(1, Game::MOST_ROUNDS)?,
        groups: groups(file, players)?,
        feedback: file.read_or("feedback", Feedback::NONE, feedback)?,
    })
}

/// Reads the common keys, and makes a game of them and some rules.
pub(crate) fn with_protocol(rules: impl Rules, file: &Node) -> Result<Game, GameError> {
    let protocol = protocol(file, rules.players())?;
    let game = match file.get("fee") {
        Some(fees) => Game::new(WithFees::read(rules, fees)?, protocol),
        None => Game::new(rules, protocol),
    };
    game.map_err(|error| file.error(error.problem))
}

/// The same for a game on an interval, which has three keys more.
pub(crate) fn on_interval(rules: impl Amounts, file: &Node) -> Result<Game, GameError> {
    if let Some(fee) = file.get("fee") {
        return Err(fee.error(
            "a game on an interval has no actions to put a fee on; change its cost or share",
        ));
    }
    let cells = file.read_or("cells", 20, |cells| cells.whole(2, Game::MOST_ACTIONS))?;
    let luck = match (file.get("noise"), file.read_or("lottery", false, Node::flag)?) {
        (Some(noise), true) => return Err(noise.error("give noise or a lottery, not both")),
        (Some(noise), false) => Luck::Noise(noise.not_negative()?),
        (None, true) => Luck::Lottery,
        (None, false) => Luck::None,
    };
    let protocol = protocol(file, rules.players())?;
    Game::on_interval(rules, cells, luck, protocol).map_err(|error| file.error(error.problem))
}

/// One text may hold several names, so that a cell of a dataset's table can.
fn feedback(list: &Node) -> Result<Feedback, GameError> {
    let (names, mut feedback) = (Information::ALL.map(Information::name), Feedback::NONE);
    for entry in list.one_or_more() {
        let text = if matches!(&entry.value, Value::Text(text) if text.is_empty()) {
            String::new()
        } else {
            entry.text()?
        };
        for name in text
            .split(|letter: char| letter == ',' || letter.is_whitespace())
            .filter(|name| !name.is_empty())
        {
            feedback = feedback.with(Information::ALL[entry.find(name, &names)?]);
        }
    }
    Ok(feedback)
}

fn groups(file: &Node, players: usize) -> Result<usize, GameError> {
    let random =
        file.read_or("matching", false, |name| Ok(name.choice(&["fixed", "random"])? == 1))?;
    match (random, file.get("pool")) {
        (false, None) => Ok(1),
        (false, Some(pool)) => {
            Err(pool.error("a pool needs `matching = \"random\"`; fixed groups are separate runs"))
        }
        (true, None) => Err(file
            .require("matching")?
            .error("random matching needs `pool`, the number of people who are mixed")),
        (true, Some(pool)) => match pool.whole(players, Game::MOST_PEOPLE)? {
            people if people % players == 0 => Ok(people / players),
            people => {
                Err(pool.error(format!("{people} people do not divide into groups of {players}")))
            }
        },
    }
}

/// Reads names of actions: at least one, and none twice.
pub(crate) fn action_names<'a>(
    list: &Node,
    names: impl ExactSizeIterator<Item = &'a Node>,
) -> Result<Vec<String>, GameError> {
    if !(1..=Game::MOST_ACTIONS).contains(&names.len()) {
        return Err(list.error(format!(
            "needs from 1 to {} actions, not {}",
            Game::MOST_ACTIONS,
            names.len()
        )));
    }
    let mut known: Vec<String> = Vec::new();
    for node in names {
        let name = node.text()?;
        if known.contains(&name) {
            return Err(node.error(format!("two actions are called `{name}`")));
        }
        known.push(name);
    }
    Ok(known)
}
