//! `sbn simulate`

use std::path::{Path, PathBuf};

use anyhow::Result;
use sbn_agents::{Player, Spec};
use sbn_eval::fit::Population;
use sbn_eval::{
    Arm, Block, Breakdown, Estimate, GroupStatistics, Monitor, Simulation, Summary, write_trials,
};
use sbn_games::Game;
use sbn_report::{Page, curves, short};
use serde_json::{Value, json};

use crate::Common;
use crate::output::{self, Finished};

/// The curves of more runs would look the same.
const MOST_PLOTTED_RUNS: u64 = 10_000;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  sbn simulate games/gamble.toml --agent hmp:precision=2 --runs 10000
  sbn simulate games/matrix.toml --agent ewa --agent fp --block 40 --report curves.html")]
pub struct Arguments {
    /// A game file
    #[arg(value_name = "GAME.toml")]
    game: PathBuf,
    /// NAME, NAME:key=value,key=value or a fitted FILE.json. One takes every seat; several are shared
    /// out in order, first among the roles and then among each role's people
    #[arg(long = "agent", value_name = "AGENT", required = true)]
    agents: Vec<String>,
    /// How many independent times to play the game
    #[arg(long, default_value_t = 200, value_name = "N", value_parser = crate::count)]
    runs: u64,
    /// The rounds in a block of statistics [default: all]
    #[arg(long, value_name = "N")]
    block: Option<usize>,
    /// Give statistics for each agent, not for each role
    #[arg(long)]
    by_agent: bool,
    /// Also write every choice
    #[arg(long, value_name = "OUT.csv")]
    trials: Option<PathBuf>,
    /// Also write a page with learning curves
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Keep finished work in this file, and resume from it
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
}

struct Play {
    source: String,
    game: Game,
    agents: Vec<String>,
    simulation: Simulation,
}

/// An agent by its name, or a fitted model by its file, with its label.
fn player(text: &str) -> Result<(String, Player)> {
    if text.to_lowercase().ends_with(".json") {
        return Ok((text.into(), Population::read(Path::new(text))?.player()?));
    }
    let spec: Spec = text.parse()?;
    Ok((spec.to_string(), spec.player()?))
}

pub fn run(arguments: &Arguments, common: &Common) -> Result<()> {
    let source = arguments.game.display().to_string();
    let game = crate::read_game(&arguments.game)?;
    let (agents, players): (Vec<String>, Vec<Player>) =
        arguments.agents.iter().map(|text| player(text)).collect::<Result<_>>()?;
    let models = arguments.agents.iter().map(Path::new).filter(|path| path.is_file());
    common.check_outputs(
        &[&arguments.trials, &arguments.report, &arguments.checkpoint],
        &Vec::from_iter(models.chain([arguments.game.as_path()])),
    )?;

    let breakdown = if arguments.by_agent { Breakdown::Agent } else { Breakdown::Role };
    let simulation =
        Simulation { runs: arguments.runs, block: arguments.block, seed: common.seed, breakdown };
    let play = Play { source, game, agents, simulation };
    let simulate = |simulation: Simulation| {
        common.monitored("simulating", arguments.checkpoint.as_deref(), |monitor| {
            simulation.run(&play.game, &players, monitor)
        })
    };
    // Too many trials are refused before any work.
    arguments
        .trials
        .as_ref()
        .map(|_| simulation.trials(&play.game, &players).map(drop))
        .transpose()?;
    let finished = simulate(simulation)?;

    if let Some(path) = &arguments.trials {
        let arm = Arm {
            label: String::new(),
            game: &play.game,
            players: &players,
            agents: &play.agents,
            simulation,
        };
        let bar = common.host.bar("writing trials");
        sbn_files::write_csv(path, |csv| {
            write_trials(csv, &[arm], Monitor { progress: Some(&bar), ..Monitor::NONE })
        })?;
    }
    if let Some(path) = &arguments.report {
        let block = Some(curves::block(&play.game));
        let runs = simulation.runs.min(MOST_PLOTTED_RUNS);
        let finer = arguments
            .block
            .is_none()
            .then(|| simulate(Simulation { block, runs, ..simulation }))
            .transpose()?;
        play.page(&finished, Some(&finer.as_ref().unwrap_or(&finished).result)).write_html(path)?;
    }
    common.print(|| play.to_json(&finished, &players), || play.page(&finished, None))
}

impl Play {
    fn page(&self, finished: &Finished<Summary>, plotted: Option<&Summary>) -> Page {
        let Self { source, game, agents, simulation } = self;
        let (summary, runs, seed) = (&finished.result, simulation.runs, simulation.seed);
        let names = curves::group_names(game, summary, agents);
        let mut page = Page::new(format!("{} playing {source}", agents.join(", ")));
        page.text(format!(
            "Simulated: {runs} runs with seed {seed}, {} decisions in {} s. ± is one Monte Carlo standard error.",
            summary.decisions,
            short(finished.seconds)
        ));
        for note in &finished.notes {
            page.warning(note);
        }
        if let Some(plotted) = plotted {
            let caption = "Bands are two Monte Carlo standard errors. Any dashed lines are Nash equilibria of one round.";
            page.plots(curves::plots(game, plotted, &names), caption);
        }
        for (group, name) in names.iter().enumerate() {
            if names.len() > 1 {
                page.heading(name);
            }
            page.table(curves::table(game, summary, group));
        }
        page
    }

    fn to_json(&self, finished: &Finished<Summary>, players: &[Player]) -> Value {
        let (game, summary) = (&self.game, &finished.result);
        let agent = |(index, (label, player)): (usize, (&String, &Player))| {
            let values = player.values(&game.setting(index * game.roles().len() / players.len()));
            let names = player.model().card().parameters.iter().map(|parameter| parameter.name);
            json!({ "agent": label, "parameters": output::object(names, &values) })
        };
        let nash = game
            .nash_equilibria()
            .into_iter()
            .map(|found| json!({ "rate": found.rates, "symmetric": found.symmetric }));
        json!({
            "game": self.source,
            "agents": self.agents.iter().zip(players).enumerate().map(agent).collect::<Value>(),
            "roles": curves::group_names(game, summary, &self.agents),
            "actions": summary.groups.iter().map(|group| &game.roles()[group.role].actions).collect::<Vec<_>>(),
            "runs": self.simulation.runs,
            "seed": self.simulation.seed,
            "blocks": summary.blocks.iter().map(block_to_json).collect::<Value>(),
            "nash": nash.collect::<Value>(),
            "nash_amount": game.nash_amount(),
            "warnings": finished.notes,
            "decisions": summary.decisions,
            "seconds": finished.seconds,
        })
    }
}

pub fn block_to_json(block: &Block) -> Value {
    let by_group = |value: &dyn Fn(&GroupStatistics) -> Value| {
        block.groups.iter().map(value).collect::<Value>()
    };
    let mut object =
        json!({ "first_round": block.rounds.start(), "last_round": block.rounds.end() });
    for (suffix, error) in [("", false), ("_error", true)] {
        let part = |estimate: Estimate| if error { estimate.error } else { Some(estimate.mean) };
        object[format!("rate{suffix}")] =
            by_group(&|group| group.rates.iter().copied().map(part).collect());
        if block.groups[0].amount.is_some() {
            object[format!("amount{suffix}")] =
                by_group(&|group| group.amount.and_then(part).into());
        }
        object[format!("efficiency{suffix}")] = by_group(&|group| part(group.efficiency).into());
        object[format!("alternation{suffix}")] =
            by_group(&|group| group.alternation.and_then(part).into());
    }
    object
}
