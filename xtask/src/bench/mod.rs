//! `cargo xtask bench`: the same work in `sbn` and in its peers, in one run.

mod commands;
mod economy;
mod em;
mod fit;
mod ibl;
mod peers;
mod qre;
mod simulation;
mod sweep;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use peers::Peers;
use sbn_core::lanes::InstructionSet;
use sbn_report::{Cell, Page, Table};

#[derive(clap::Args)]
pub struct Arguments {
    /// A Python with xtask/peers/requirements-*.txt installed [default: one made in target/peers]
    #[arg(long, value_name = "PROGRAM")]
    python: Option<PathBuf>,
    /// Time only one kind of work
    #[arg(long, value_enum)]
    only: Option<Work>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Work {
    Em,
    Simulation,
    Qre,
    Fit,
    Ibl,
    Economy,
    Agents,
    Commands,
}

/// One piece of work, with its times in `unit`.
struct Comparison {
    work: String,
    unit: &'static str,
    peer: String,
    theirs: f64,
    ours: f64,
    target: f64,
}

/// The least wall time of several tries on some threads, with the last result.
fn best_of<T: Send>(
    tries: usize,
    threads: usize,
    work: impl Fn() -> Result<T> + Sync,
) -> Result<(f64, T)> {
    let timed = || {
        let started = Instant::now();
        work().map(|result| (started.elapsed().as_secs_f64(), result))
    };
    rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.install(|| {
        (1..tries).try_fold(timed()?, |(best, _), _| {
            timed().map(|(seconds, result)| (seconds.min(best), result))
        })
    })
}

pub fn run(arguments: &Arguments) -> Result<Page> {
    let (peers, wanted) = (Peers::new()?, |work| arguments.only.is_none_or(|only| only == work));
    let python = |needs| peers.python(arguments.python.as_deref(), needs);
    let mut comparisons = Vec::new();
    if wanted(Work::Em) {
        comparisons.extend(em::compare(&peers, &python("hmm")?)?);
    }
    if wanted(Work::Simulation) {
        comparisons.extend(simulation::compare(&peers)?);
    }
    if wanted(Work::Qre) {
        comparisons.extend(qre::compare(&peers, &python("qre")?)?);
    }
    if wanted(Work::Fit) {
        comparisons.push(fit::compare(&peers, &python("fit")?)?);
    }
    if wanted(Work::Economy) {
        comparisons.push(economy::compare(&peers, &python("economy")?)?);
    }
    if wanted(Work::Ibl) {
        comparisons.push(ibl::compare(&python("ibl")?)?);
    }
    let is_compared = !comparisons.is_empty();
    let mut table =
        Table::new(["work", "unit", "peer", "theirs", "ours", "ratio", "target", "met"]);
    for Comparison { work, unit, peer, theirs, ours, target } in comparisons {
        let numbers = [theirs, ours, theirs / ours].map(|value| Cell::number(value, 1));
        let verdict =
            [Cell::number(target, 0), if theirs / ours >= target { "yes" } else { "no" }.into()];
        table
            .row([work.into(), unit.into(), peer.into()].into_iter().chain(numbers).chain(verdict));
    }
    let mut page = Page::new(format!(
        "sbn against its peers, on one thread with {}",
        InstructionSet::current().name()
    ));
    if is_compared {
        page.text("Each side's best of the same number of tries, from 1 to 20, on synthetic data. Our times include set-up and empty caches; the peers' leave out compiling.").table(table);
    }
    if wanted(Work::Simulation) {
        page.table(simulation::two_threads()?);
    }
    if wanted(Work::Economy) {
        page.table(economy::large(&peers)?);
    }
    if wanted(Work::Qre) {
        page.table(qre::growth()?);
    }
    if wanted(Work::Agents) {
        page.table(sweep::table()?);
    }
    if wanted(Work::Commands) {
        page.table(commands::table(&peers, arguments.python.as_deref())?);
    }
    Ok(page)
}
