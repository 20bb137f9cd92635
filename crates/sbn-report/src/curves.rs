//! A simulation as a table and as learning curves.

use sbn_core::play::Actions;
use sbn_eval::{Estimate, GroupStatistics, Measure, Summary};
use sbn_games::{Equilibrium, Game};

use crate::{Axis, Cell, Mark, Plot, Series, Table};

/// More lines than this cannot be told apart.
const MOST_LINES: usize = 7;

/// The name of each group of a summary. `agents` names the agents, in order.
pub fn group_names(game: &Game, summary: &Summary, agents: &[String]) -> Vec<String> {
    let name = |group: &sbn_eval::Group| match (
        group.agent.and_then(|agent| agents.get(agent)),
        game.roles(),
    ) {
        (Some(agent), [_]) => agent.clone(),
        (Some(agent), roles) => format!("{} ({agent})", roles[group.role].name),
        (None, roles) => roles[group.role].name.clone(),
    };
    summary.groups.iter().map(name).collect()
}

/// One group's statistics, a row for each block, with the largest Monte Carlo error of the rates.
pub fn table(game: &Game, summary: &Summary, group: usize) -> Table {
    let role = summary.groups[group].role;
    let decimals = |(low, high): (f64, f64)| {
        if high > low { (4.0 - (high - low).log10().floor()).clamp(0.0, 15.0) as usize } else { 4 }
    };
    let (choices, amount_decimals) = match game.actions(role) {
        Actions::Interval { low, high, .. } => {
            (vec!["amount".into(), "±".into()], decimals((low, high)))
        }
        Actions::Finite(_) => ([&game.roles()[role].actions[..], &["± rates".into()]].concat(), 0),
    };
    let measures = ["efficiency", "±", "alternation", "±"].map(String::from);
    let mut table = Table::new(["rounds".into()].into_iter().chain(choices).chain(measures));
    let payoff_decimals = decimals(game.payoff_range(role));
    for block in &summary.blocks {
        let GroupStatistics { rates, amount, efficiency, alternation } = &block.groups[group];
        let rounds = Cell::from(format!("{}-{}", block.rounds.start(), block.rounds.end()));
        let choices: Vec<Cell> = match amount {
            Some(amount) => [Some(amount.mean), amount.error]
                .map(|part| Cell::number(part, amount_decimals))
                .into(),
            None => {
                let error = rates.iter().filter_map(|rate| rate.error).reduce(f64::max);
                rates
                    .iter()
                    .map(|rate| Some(rate.mean))
                    .chain([error])
                    .map(|part| Cell::number(part, 4))
                    .collect()
            }
        };
        let rest = [
            Cell::number(efficiency.mean, payoff_decimals),
            Cell::number(efficiency.error, payoff_decimals),
            Cell::number(alternation.map(|share| share.mean), 4),
            Cell::number(alternation.and_then(|share| share.error), 4),
        ];
        table.row([rounds].into_iter().chain(choices).chain(rest));
    }
    table
}

/// One statistic over the blocks, in a band of two standard errors.
pub fn curve(summary: &Summary, group: usize, measure: Measure) -> Mark {
    let point = |block: &sbn_eval::Block| {
        let Estimate { mean, error } = measure.of(&block.groups[group])?;
        Some((
            (block.rounds.start() + block.rounds.end()) as f64 / 2.0,
            mean,
            2.0 * error.unwrap_or(0.0),
        ))
    };
    Mark::Line(summary.blocks.iter().filter_map(point).collect())
}

/// The block that gives a learning curve about twenty points.
pub fn block(game: &Game) -> usize {
    game.protocol().rounds.div_ceil(20)
}

/// An empty plot of one kind of measure over the rounds of a game.
pub fn over_rounds(game: &Game, title: impl Into<String>, measure: Measure) -> Plot {
    let y = match measure {
        Measure::Rate(_) => Axis::share("rate"),
        Measure::Amount => Axis::new("mean amount"),
        Measure::Efficiency => Axis::new("mean payoff"),
        Measure::Alternation => Axis::share("share of switches"),
    };
    let x = Axis { range: Some(0.0..game.protocol().rounds as f64), ..Axis::new("round") };
    Plot { title: title.into(), x, y, series: Vec::new() }
}

/// Dashed lines at an action's rate in each equilibrium; none if there are too many to read.
pub fn nash_lines(
    equilibria: &[Equilibrium],
    role: usize,
    action: usize,
    colour: Option<usize>,
) -> Vec<Series> {
    let line = |(index, equilibrium): (usize, &Equilibrium)| {
        let kind = |other: &Equilibrium| other.symmetric == equilibrium.symmetric;
        let label =
            match (equilibria[..index].iter().any(kind) || colour.is_some(), equilibrium.symmetric)
            {
                (true, _) => "",
                (false, true) => "Nash",
                (false, false) => "Nash, pure and unequal",
            };
        let colour = if equilibrium.symmetric { colour } else { colour.or(Some(MOST_LINES - 1)) };
        Series::new(label, colour, Mark::Level(equilibrium.rates[role][action]))
    };
    if equilibria.len() > 4 {
        Vec::new()
    } else {
        equilibria.iter().enumerate().map(line).collect()
    }
}

/// Each group's rates with the Nash lines, then everybody's efficiency and alternation.
pub fn plots(game: &Game, summary: &Summary, names: &[String]) -> Vec<Plot> {
    let (equilibria, mut plots) = (game.nash_equilibria(), Vec::new());
    let mut efficiency = over_rounds(game, "Efficiency", Measure::Efficiency);
    let mut alternation = over_rounds(game, "Alternation", Measure::Alternation);
    if game.actions(0).is_interval() {
        let mut amounts = over_rounds(game, "Amount", Measure::Amount);
        let line = |(group, name)| Series::new(name, group, curve(summary, group, Measure::Amount));
        amounts.series.extend(names.iter().enumerate().take(MOST_LINES).map(line));
        amounts.series.extend(
            game.nash_amount().map(|amount| Series::new("Nash", None, Mark::Level(amount))),
        );
        plots.push(amounts);
    }
    for (index, (group, name)) in summary.groups.iter().zip(names).enumerate().take(MOST_LINES) {
        let actions = &game.roles()[group.role].actions;
        let total = |action: usize| {
            summary.blocks.iter().map(|block| block.groups[index].rates[action].mean).sum::<f64>()
        };
        let mut shown: Vec<usize> = (0..actions.len()).collect();
        shown.sort_by(|&a, &b| total(b).total_cmp(&total(a)));
        shown.truncate(MOST_LINES);
        shown.sort_unstable();
        let title = if shown.len() < actions.len() { "Commonest choices" } else { "Choices" };
        let mut rates = over_rounds(game, format!("{title}: {name}"), Measure::Rate(0));
        for (colour, action) in shown.into_iter().enumerate() {
            rates.series.push(Series::new(
                &actions[action],
                colour,
                curve(summary, index, Measure::Rate(action)),
            ));
            rates.series.extend(nash_lines(&equilibria, group.role, action, Some(colour)));
        }
        plots.push(rates);
        efficiency.series.push(Series::new(
            name,
            index,
            curve(summary, index, Measure::Efficiency),
        ));
        alternation.series.push(Series::new(
            name,
            index,
            curve(summary, index, Measure::Alternation),
        ));
    }
    plots.extend([efficiency, alternation]);
    plots
}
