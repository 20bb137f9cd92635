//! Any number of players whose payoffs depend on how many chose each action, themselves included:
//! El Farol, the volunteer's dilemma, congestion. Each action pays by a table, a threshold or a
//! linear rule.

use sbn_core::distribution::multinomial;
use sbn_core::lanes::Real;

use super::Kind;
use crate::document::{Node, Value};
use crate::file::{action_names, with_protocol};
use crate::rules::range_of;
use crate::{Game, GameError, Role, Rules};

pub(super) const KIND: Kind =
    Kind { name: "headcount", keys: &["players", "actions", "payoffs"], read };

const THRESHOLDS: [&str; 4] = ["at_most", "at_least", "at_most_share", "at_least_share"];

fn read(file: &Node) -> Result<Game, GameError> {
    let players = file.require("players")?.whole(1, Game::MOST_PEOPLE)?;
    let list = file.require("actions")?;
    let mut game =
        Headcount { players, names: action_names(list, list.list()?.iter())?, payoffs: Vec::new() };
    let table = file.require("payoffs")?;
    let mut payoffs: Vec<Option<Payoff>> = game.names.iter().map(|_| None).collect();
    for (name, rule) in table.entries()? {
        let action = rule.find(name, &game.names)?;
        if payoffs[action].replace(game.read_payoff(action, rule)?).is_some() {
            return Err(rule.error("this action's payoff is given twice"));
        }
    }
    for (payoff, name) in payoffs.into_iter().zip(&game.names) {
        game.payoffs.push(payoff.ok_or_else(|| {
            table.error(format!("the action `{name}` has no payoff; add `{name} = ...`"))
        })?);
    }
    with_protocol(game, file)
}

#[derive(Debug)]
struct Headcount {
    players: usize,
    names: Vec<String>,
    payoffs: Vec<Payoff>,
}

#[derive(Debug)]
enum Payoff {
    /// `base`, plus a slope times the count of each of some actions.
    Linear { base: f64, slopes: Vec<(usize, f64)> },
    /// `few` while the count is below `cut`, else `many`.
    Threshold { counted: usize, cut: f64, few: f64, many: f64 },
    /// The payoff at each count from 0.
    Table { counted: usize, payoffs: Vec<f64> },
}

impl Headcount {
    fn read_payoff(&self, action: usize, rule: &Node) -> Result<Payoff, GameError> {
        match rule.value {
            Value::Table(_) => {}
            Value::List(_) => return self.read_table(action, action, rule),
            _ => return Ok(Payoff::Linear { base: rule.number()?, slopes: Vec::new() }),
        }
        let linear_keys = ["base", "per_player", "per_share"];
        rule.allow_keys(
            &[&["counts", "table", "pays", "otherwise"][..], &THRESHOLDS, &linear_keys].concat(),
        )?;
        let counted = rule.read_or("counts", action, |name| name.choice(&self.names))?;
        let only = |keys: &[&str]| {
            rule.allow_keys(keys).map_err(|error| GameError {
                problem: format!(
                    "does not belong in this kind of rule, which takes {}",
                    keys.join(", ")
                ),
                ..error
            })
        };
        if let Some(table) = rule.get("table") {
            only(&["counts", "table"])?;
            return self.read_table(action, counted, table);
        }
        if let Some(key) = THRESHOLDS.into_iter().find(|key| rule.get(key).is_some()) {
            only(&["counts", key, "pays", "otherwise"])?;
            return self.read_threshold(counted, key, rule);
        }
        if rule.get("pays").is_some() {
            return Err(rule.error(format!("a threshold needs one of {}", THRESHOLDS.join(", "))));
        }
        only(&[&["counts"][..], &linear_keys].concat())?;
        let mut slopes = Vec::new();
        for (key, unit) in [("per_player", 1.0), ("per_share", self.players as f64)] {
            let Some(slope) = rule.get(key) else { continue };
            match &slope.value {
                Value::Table(by_action) => {
                    for (name, slope) in by_action {
                        slopes.push((slope.find(name, &self.names)?, slope.number()? / unit));
                    }
                }
                _ => slopes.push((counted, slope.number()? / unit)),
            }
        }
        Ok(Payoff::Linear { base: rule.read_or("base", 0.0, Node::number)?, slopes })
    }

    /// A table lists the counts that can occur: from 1 for the action itself, else from 0.
    fn read_table(&self, action: usize, counted: usize, list: &Node) -> Result<Payoff, GameError> {
        let mut payoffs: Vec<f64> =
            list.list()?.iter().map(Node::number).collect::<Result<_, _>>()?;
        let fewest = usize::from(counted == action);
        if payoffs.len() != self.players {
            return Err(list.error(format!(
                "has {} entries; give {}, for {fewest} to {} players choosing `{}`",
                payoffs.len(),
                self.players,
                self.players - 1 + fewest,
                self.names[counted]
            )));
        }
        payoffs.splice(..0, vec![0.0; fewest]);
        Ok(Payoff::Table { counted, payoffs })
    }

    fn read_threshold(&self, counted: usize, key: &str, rule: &Node) -> Result<Payoff, GameError> {
        // A share such as 0.6 of 5 players must count as exactly 3.
        const ROUNDING: f64 = 1e-9;
        let node = rule.require(key)?;
        let threshold = match key.ends_with("share") {
            true => node.probability()? * self.players as f64,
            false => node.whole(0, self.players)? as f64,
        };
        let (pays, otherwise) =
            (rule.require("pays")?.number()?, rule.require("otherwise")?.number()?);
        Ok(match key.starts_with("at_most") {
            true => {
                Payoff::Threshold { counted, cut: threshold + ROUNDING, few: pays, many: otherwise }
            }
            false => {
                Payoff::Threshold { counted, cut: threshold - ROUNDING, few: otherwise, many: pays }
            }
        })
    }

    /// What an action pays, given how many others chose each action.
    #[inline(always)]
    fn pays<R: Real>(&self, action: usize, others: impl Fn(usize) -> R) -> R {
        let count = |counted: usize| others(counted) + f64::from(counted == action);
        match &self.payoffs[action] {
            Payoff::Linear { base, slopes } => {
                let mut payoff = R::splat(*base);
                for &(counted, slope) in slopes {
                    payoff += count(counted) * slope;
                }
                payoff
            }
            &Payoff::Threshold { counted, cut, few, many } => {
                R::select(count(counted).below(R::splat(cut)), R::splat(few), R::splat(many))
            }
            Payoff::Table { counted, payoffs } => R::look_up(payoffs, count(*counted)),
        }
    }
}

impl Rules for Headcount {
    const COUNTED: bool = true;
    const LUCK_BY_ACTION: bool = false;

    fn players(&self) -> usize {
        self.players
    }

    fn roles(&self) -> Vec<Role> {
        Role::player(self.names.clone())
    }

    fn draws(&self) -> usize {
        0
    }

    fn payoff_range(&self, _: usize) -> (f64, f64) {
        let (actions, others) = (self.names.len(), (self.players - 1) as f64);
        range_of((0..actions).flat_map(|action| -> Vec<f64> {
            match self.payoffs[action] {
                // A linear rule is extreme where all the others do one thing.
                Payoff::Linear { .. } => (0..actions)
                    .map(|all| self.pays(action, |counted| others * f64::from(counted == all)))
                    .collect(),
                Payoff::Threshold { .. } => {
                    [0.0, others].map(|count| self.pays(action, |_| count)).into()
                }
                _ => (0..self.players).map(|count| self.pays(action, |_| count as f64)).collect(),
            }
        }))
    }

    #[inline(always)]
    fn expected<R: Real>(&self, _: usize, action: usize, others: &[R]) -> R {
        self.pays(action, |counted| others[counted])
    }

    #[inline(always)]
    fn realised<R: Real>(&self, player: usize, action: usize, others: &[R], _: &[R]) -> R {
        self.expected(player, action, others)
    }

    /// Every count is binomial, and a rule is a sum of terms in one count each.
    fn mean_payoff(&self) -> Option<f64> {
        let (share, others) = (1.0 / self.names.len() as f64, self.players - 1);
        let at_count = |count: usize| {
            let total: f64 =
                (0..self.names.len()).map(|action| self.pays(action, |_| count as f64)).sum();
            multinomial(&[count, others - count], &[share, 1.0 - share]) * total * share
        };
        // Counts over 20 standard deviations from the mean add nothing.
        let (mean, reach) = ((others as f64 * share) as usize, 10 * others.isqrt() + 10);
        Some((mean.saturating_sub(reach)..=others.min(mean + reach)).map(at_count).sum())
    }
}
