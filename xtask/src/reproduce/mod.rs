//! `cargo xtask reproduce`

pub mod leaderboard;
mod paper;
mod poster;

use std::path::PathBuf;

use anyhow::Result;
use poster::Poster;
use sbn_files::FileError;
use sbn_report::Page;

use crate::in_workspace;

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder for the reports and the CSV files [default: target/reproduce]
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// How many times to simulate each game
    #[arg(long, default_value_t = 200, value_name = "N")]
    runs: u64,
    /// The seed
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// How many threads to use [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// The data of Table 6 [default: datasets/templates/table-6, once it has rows]
    #[arg(long, value_name = "DATASET")]
    table_6: Option<PathBuf>,
    /// The data of Table 7 [default: datasets/templates/table-7, once it has rows]
    #[arg(long, value_name = "DATASET")]
    table_7: Option<PathBuf>,
    /// People's records of the poster's card game; docs/equilibria.md gives the columns
    #[arg(long, value_name = "PLAYS.csv")]
    card_game: Option<PathBuf>,
    /// Tables of people's single choices, on which the leaderboard also scores next-choice loss
    #[arg(long, value_name = "TRIALS.csv", num_args = 1..)]
    trials: Vec<PathBuf>,
    /// Rank every agent, and ablate on every dataset; it takes some minutes more
    #[arg(long, conflicts_with = "small")]
    full: bool,
    /// Make only one part
    #[arg(long, value_enum)]
    only: Option<Source>,
    /// Run small versions of the poster's experiments and of the leaderboard
    #[arg(long)]
    small: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Source {
    /// Chen, Chen and Levine (2015)
    Paper,
    /// Ling, Fang and Kolter (2019)
    Poster,
    /// Every agent against people
    Leaderboard,
    /// sbn-plus without each of its parts
    Ablation,
}

/// Shows each page as soon as it is made.
pub fn run(arguments: &Arguments, show: impl Fn(Page) -> Result<()>) -> Result<()> {
    let threads = arguments.threads.map_or(0, usize::from);
    rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global()?;
    let out = arguments.out.clone().unwrap_or_else(|| in_workspace("target/reproduce"));
    std::fs::create_dir_all(&out).map_err(FileError::io("create", &out))?;
    let wanted = |source| arguments.only.is_none_or(|only| only == source);
    let tables = leaderboard::read_tables(&arguments.trials)?;
    if wanted(Source::Paper) {
        show(paper::run(arguments, &out)?)?;
    }
    if wanted(Source::Poster) {
        let &Arguments { seed, small, .. } = arguments;
        show(Poster { seed, small, card_game: arguments.card_game.as_deref(), out: &out }.run()?)?;
    }
    let contest = leaderboard::Contest { arguments, tables: &tables, out: &out };
    if wanted(Source::Leaderboard) {
        show(contest.leaderboard()?)?;
    }
    if wanted(Source::Ablation) {
        show(contest.ablation()?)?;
    }
    Ok(())
}
