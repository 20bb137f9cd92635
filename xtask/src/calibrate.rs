//! `cargo xtask calibrate`: one set of values of `sbn-plus` for whole games and next choices alike.

use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;
use sbn_agents::{Player, Spec};
use sbn_eval::fit::{Fitting, Panel};
use sbn_eval::{Dataset, EvalError, Experiment, Monitor, Simulation, match_moments};
use sbn_report::{Cell, Page, Table, short};

use crate::reproduce::leaderboard::read_tables;

/// Added to each error variance, since no one set of values is right for every experiment.
const MISFIT: f64 = 0.002;
/// Each table of trials weighs as much as this many choices.
const CHOICES: f64 = 1000.0;
/// A table's residual is the root of its loss above its own best fit's, and this keeps the root smooth.
const CUSHION: f64 = 0.02;
/// How many people are simulated in each game, at least.
const PEOPLE: u64 = 256;

#[derive(clap::Args)]
pub struct Arguments {
    /// Tables of people's single choices
    #[arg(long, value_name = "TRIALS.csv", num_args = 1.., required = true)]
    trials: Vec<PathBuf>,
    /// The seed
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
}

fn residuals(
    experiment: &Experiment,
    block: Option<usize>,
    player: &Player,
    seed: u64,
) -> Result<Vec<f64>, EvalError> {
    let runs = (PEOPLE / experiment.game.people() as u64).next_multiple_of(8);
    let simulation = Simulation { runs, block, seed, ..Simulation::default() };
    let summary = simulation.run(&experiment.game, std::slice::from_ref(player), Monitor::NONE)?;
    let pairs = experiment.statistics.iter().zip(experiment.predictions(&summary));
    Ok(pairs
        .map(|(statistic, predicted)| {
            (predicted - statistic.observed)
                / (statistic.error_variance.unwrap_or(0.0) + MISFIT).sqrt()
        })
        .collect())
}

pub fn run(arguments: &Arguments) -> Result<Page> {
    let (spec, tables): (Spec, _) = ("sbn-plus".parse()?, read_tables(&arguments.trials)?);
    let datasets = ["technion", "selten-chmura", "el-farol"]
        .map(Dataset::open)
        .into_iter()
        .collect::<Result<Vec<_>, _>>()?;
    // The competition set stays a test of the defaults.
    let games = datasets
        .iter()
        .flat_map(|dataset| dataset.experiments.iter().map(|each| (each, dataset.block)));
    let games: Vec<_> =
        games.filter(|(each, _)| each.set.as_deref() != Some("competition")).collect();
    let panels = tables
        .iter()
        .map(|(_, trials)| Panel::new(trials, &[], None))
        .collect::<Result<Vec<_>, _>>()?;
    let likelihoods = panels.iter().map(Panel::likelihood).collect::<Result<Vec<_>, _>>()?;
    let best = panels.iter().map(|panel| Fitting::default().fit(panel, &spec.clone().into()));
    let best = best.collect::<Result<Vec<_>, _>>()?;

    let values = match_moments(&spec, arguments.seed, |step, players| {
        let of = |player: &Player| {
            let mut found = Vec::new();
            for (place, &(experiment, block)) in games.iter().enumerate() {
                let seed = arguments.seed ^ ((step * games.len() + place) as u64) << 32;
                found.extend(residuals(experiment, block, player, seed)?);
            }
            for (likelihood, best) in likelihoods.iter().zip(&best) {
                let excess = (best.log_likelihood - likelihood.of(player)?) / best.choices as f64;
                found.push((2.0 * CHOICES * (excess + CUSHION)).sqrt());
            }
            Ok(found)
        };
        players.par_iter().map(of).collect()
    })?;

    let (player, mut table) =
        (spec.player_with(&values)?, Table::new(["trials", "log loss", "at its own best fit"]));
    for (((name, _), likelihood), best) in tables.iter().zip(&likelihoods).zip(&best) {
        let losses = [likelihood.of(&player)?, best.log_likelihood]
            .map(|total| Cell::number(-total / best.choices as f64, 4));
        table.row([name.as_str().into()].into_iter().chain(losses));
    }
    let pairs: Vec<String> =
        values.iter().map(|&(name, value)| format!("{name}={}", short(value))).collect();
    let mut page = Page::new("sbn-plus, fitted to all the data at once");
    page.text(pairs.join(" ")).table(table);
    Ok(page)
}
