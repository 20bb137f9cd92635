//! A simulation, checked and laid out: who sits where, and how the runs are cut up.

use std::ops::Range;
use std::sync::Arc;

use sbn_agents::{Model, Player};
use sbn_core::lanes::LANES;
use sbn_core::play::{Feedback, Setting};
use sbn_games::Game;

use super::{Breakdown, Simulation};
use crate::statistics::{Moments, statistics_of};
use crate::{Block, EvalError, Group, GroupStatistics, Measure, Summary, check_limit};

/// Whether a game shows a player in a setting all that an agent needs.
pub(crate) fn check_pairing(
    model: &dyn Model,
    game: &Game,
    setting: &Setting,
) -> Result<(), EvalError> {
    let declared = model.needs().without(game.protocol().feedback.with_implied()) == Feedback::NONE;
    model.check(setting).map_err(|error| {
        if declared { EvalError::TooManyProfiles(model.card().name) } else { error.into() }
    })
}

/// People next to each other who have one role and are one kind of agent.
pub(crate) struct Part {
    pub people: Range<usize>,
    pub role: usize,
    /// Their place in the list of agents.
    pub agent: usize,
    pub model: Arc<dyn Model>,
    /// The parameter values at each point.
    pub values: Vec<Vec<f64>>,
}

/// One game at one or more *points*: parameter values that share their random numbers.
pub(crate) struct Plan<'a> {
    pub game: &'a Game,
    /// Tells this game's random streams from those of other games.
    pub stream: u64,
    pub simulation: Simulation,
    pub settings: Vec<Setting>,
    pub parts: Vec<Part>,
    pub points: usize,
    /// Each group of the statistics, with its people.
    pub groups: Vec<(Group, Range<usize>)>,
}

impl<'a> Plan<'a> {
    /// `lineups` has the agents at each point. They differ only in their parameters.
    pub fn new(
        game: &'a Game,
        stream: u64,
        lineups: &[&[Player]],
        simulation: &Simulation,
    ) -> Result<Self, EvalError> {
        let (agents, people, roles) = (lineups[0].len(), game.people(), game.roles().len());
        let options = people as u128
            * game.roles().iter().map(|role| role.actions.len()).fold(0, usize::max) as u128;
        check_limit(
            "the people in a run (an economy takes more)",
            people as u128,
            1,
            Game::MOST_SIMULATED as u64,
        )?;
        check_limit("people times actions", options, 1, Simulation::MOST_OPTIONS)?;
        let shares = if agents == 1 { roles } else { agents };
        if shares == 0 || shares % roles != 0 || people % shares != 0 {
            return Err(EvalError::Lineup { agents, people, roles });
        }
        let settings: Vec<Setting> = (0..roles).map(|role| game.setting(role)).collect();
        let share_of =
            |index: usize, shares: usize| index * people / shares..(index + 1) * people / shares;
        let mut parts = Vec::new();
        for share in 0..shares {
            let (role, agent) = (share * roles / shares, share % agents);
            let model = lineups[0][agent].model().clone();
            check_pairing(&*model, game, &settings[role])?;
            let values =
                lineups.iter().map(|lineup| lineup[agent].values(&settings[role])).collect();
            parts.push(Part { people: share_of(share, shares), role, agent, model, values });
        }
        let groups = match simulation.breakdown {
            Breakdown::Role => (0..roles)
                .map(|role| (Group { role, agent: None }, share_of(role, roles)))
                .collect(),
            Breakdown::Agent => parts
                .iter()
                .map(|part| {
                    (Group { role: part.role, agent: Some(part.agent) }, part.people.clone())
                })
                .collect(),
        };
        let plan = Self {
            game,
            stream,
            simulation: *simulation,
            settings,
            parts,
            points: lineups.len(),
            groups,
        };
        plan.check_limits()?;
        Ok(plan)
    }

    fn check_limits(&self) -> Result<(), EvalError> {
        let (runs, most) = (u128::from(self.simulation.runs), Simulation::MOST_DECISIONS);
        check_limit("the number of runs", runs, 1, most)?;
        check_limit("the block", self.block() as u128, 1, self.rounds() as u64)?;
        check_limit(
            "runs times rounds times people",
            runs * u128::from(self.game.decisions_per_run()),
            1,
            most,
        )?;
        let statistics = self.blocks() as u128 * self.statistics_per_block() as u128;
        check_limit(
            "the number of statistics (use longer blocks)",
            statistics,
            1,
            Simulation::MOST_STATISTICS,
        )
    }

    pub fn rounds(&self) -> usize {
        self.game.protocol().rounds
    }

    pub fn block(&self) -> usize {
        self.simulation.block.unwrap_or(usize::MAX).min(self.rounds())
    }

    pub fn blocks(&self) -> usize {
        self.rounds().div_ceil(self.block())
    }

    pub fn actions(&self, role: usize) -> usize {
        self.settings[role].actions.count()
    }

    pub fn statistics_of(&self, group: Group) -> usize {
        statistics_of(self.settings[group.role].actions)
    }

    /// Where a group's measure is among a block's statistics.
    pub fn place_of(&self, group: usize, measure: Measure) -> usize {
        let ends = |groups: usize| {
            self.groups[..groups].iter().map(|&(group, _)| self.statistics_of(group)).sum::<usize>()
        };
        match measure {
            Measure::Rate(action) => ends(group) + action,
            Measure::Amount => ends(group + 1) - 3,
            Measure::Efficiency => ends(group + 1) - 2,
            Measure::Alternation => ends(group + 1) - 1,
        }
    }

    pub fn statistics_per_block(&self) -> usize {
        self.groups.iter().map(|&(group, _)| self.statistics_of(group)).sum()
    }

    /// At one point.
    pub fn decisions(&self) -> u64 {
        self.simulation.runs * self.game.decisions_per_run()
    }

    /// What the game shows.
    pub fn shown(&self) -> Feedback {
        self.settings.iter().fold(Feedback::NONE, |all, setting| all.union(setting.feedback))
    }

    /// What the game shows and some agent reads.
    pub fn read(&self) -> Feedback {
        let reads = self.parts.iter().flat_map(|part| part.model.reads().iter());
        reads.filter(|&information| self.shown().has(information)).collect()
    }

    /// Enough agents to keep the processor busy while each waits on its own arithmetic. It depends
    /// on the game and the kinds of agent alone, since it fixes the order of sums.
    fn runs_per_chunk(&self) -> u64 {
        let wanted = self.parts.iter().map(|part| part.model.best_members() / part.people.len());
        (LANES * wanted.fold((32 / self.game.people()).clamp(1, 8), usize::max)) as u64
    }

    pub fn chunks(&self) -> u64 {
        self.simulation.runs.div_ceil(self.runs_per_chunk())
    }

    /// The runs of some chunks.
    pub fn runs_of(&self, chunks: Range<u64>) -> Range<u64> {
        let run = |chunk: u64| (chunk * self.runs_per_chunk()).min(self.simulation.runs);
        run(chunks.start)..run(chunks.end)
    }

    /// How many points play side by side and share each draw, which costs as much as a decision.
    pub fn points_in_step(&self) -> usize {
        if self.game.people() * self.actions(0) <= 1024 { 4 } else { 1 }
    }

    pub fn summarise(&self, mut moments: &[Moments]) -> Summary {
        let mut block = |first: usize| {
            let rounds = first + 1..=self.rounds().min(first + self.block());
            let mut of_group = |group: Group| {
                GroupStatistics::take(
                    self.settings[group.role].actions,
                    *rounds.end() > 1,
                    &mut moments,
                )
            };
            Block {
                groups: self.groups.iter().map(|&(group, _)| of_group(group)).collect(),
                rounds,
            }
        };
        Summary {
            groups: self.groups.iter().map(|&(group, _)| group).collect(),
            blocks: (0..self.rounds()).step_by(self.block()).map(&mut block).collect(),
            decisions: self.decisions(),
        }
    }
}
