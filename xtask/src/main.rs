//! `cargo xtask`: reproduces the papers, and times `sbn` against its peers.

mod bench;
mod calibrate;
mod recover;
mod reproduce;

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use sbn_games::Game;
use sbn_report::Page;

/// As in the `sbn` command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Tasks of the sbn workspace.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Reproduce Chen, Chen and Levine (2015) and Ling, Fang and Kolter (2019), and rank every agent
    Reproduce(reproduce::Arguments),
    /// Time sbn against its peers, side by side. Needs Python 3 and C and C++ compilers
    Bench(bench::Arguments),
    /// Fit each agent to simulated people, and compare the estimates with the truth
    Recover(recover::Arguments),
    /// Fit the defaults of sbn-plus to all our data at once
    Calibrate(calibrate::Arguments),
}

/// A path in the workspace.
fn in_workspace(path: &str) -> PathBuf {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    xtask.parent().unwrap_or(xtask).join(path)
}

/// One of the example games.
fn example_game(name: &str) -> Result<Game> {
    let path = format!("games/{name}.toml");
    Ok(Game::from_toml(&sbn_files::read_text(&in_workspace(&path), 1)?, &path)?)
}

fn show(page: Page) -> Result<()> {
    match writeln!(std::io::stdout(), "{}", page.to_text()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

fn main() -> ExitCode {
    let printed = match Task::parse() {
        Task::Reproduce(arguments) => reproduce::run(&arguments, show),
        Task::Bench(arguments) => bench::run(&arguments).and_then(show),
        Task::Calibrate(arguments) => calibrate::run(&arguments).and_then(show),
        Task::Recover(arguments) => recover::run(&arguments).and_then(show),
    };
    match printed {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}
