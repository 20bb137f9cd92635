//! Every choice of a simulation, one by one.

use sbn_agents::Player;
use sbn_core::lanes::{LANES, Pack};
use sbn_core::play::{Feedback, Information};
use sbn_games::Game;

use super::batch::Batch;
use super::plan::Part;
use super::{Plan, Simulation};
use crate::{EvalError, check_limit};

/// One simulated choice, with what the game showed the person. Everything is numbered from 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trial {
    /// The run.
    pub run: u64,
    /// The person, within the run.
    pub person: usize,
    /// The person's place in the list of agents.
    pub agent: usize,
    /// The person's role.
    pub role: usize,
    /// The round.
    pub round: usize,
    /// The person's group in this round.
    pub group: usize,
    /// The action, or on an interval its cell.
    pub action: usize,
    /// On an interval, the amount.
    pub amount: Option<f64>,
    /// The payoff.
    pub payoff: f64,
    /// The number of the others' profile, if the game shows it: with one opponent, their action.
    pub others_action: Option<usize>,
    /// What each action would have paid; empty unless the game shows it or it can be worked out.
    pub forgone: Vec<f64>,
}

impl Simulation {
    /// The most [`trials`](Self::trials): some tens of gigabytes as text.
    pub const MOST_TRIALS: u64 = 1_000_000_000;
    /// The most values that [`trials`](Self::trials) keeps of one run.
    pub const MOST_RECORDED: u64 = 8_000_000;

    /// The very choices that [`run`](Self::run) counts: run by run, then person by person, then
    /// round by round.
    pub fn trials<'a>(
        &self,
        game: &'a Game,
        agents: &[Player],
    ) -> Result<impl Iterator<Item = Result<Trial, EvalError>> + use<'a>, EvalError> {
        let plan = Plan::new(game, 0, &[agents], self)?;
        check_limit("the number of trials", plan.decisions().into(), 1, Self::MOST_TRIALS)?;
        let unrecorded = Feedback::NONE.with(Information::OthersPayoffs);
        let wanted = plan.shown().without(unrecorded).union(plan.read());
        let most_actions =
            (0..game.roles().len()).map(|role| plan.actions(role)).max().unwrap_or(0);
        let width = FIXED_FIELDS + if wanted.has(Information::Forgone) { most_actions } else { 0 };
        let values = u128::from(plan.game.decisions_per_run()) * width as u128;
        check_limit("the number of values recorded of one run", values, 1, Self::MOST_RECORDED)?;
        let recorder = Recorder { plan, wanted, width, values: Vec::new() };
        let per_run = recorder.plan.game.decisions_per_run();
        let trials = (0..self.runs * per_run).scan(recorder, move |recorder, index| {
            Some(recorder.trial(index / per_run, (index % per_run) as usize))
        });
        Ok(trials)
    }
}

/// Group, action, payoff and the others' profile come before the forgone payoffs.
const FIXED_FIELDS: usize = 4;

struct Recorder<'a> {
    plan: Plan<'a>,
    wanted: Feedback,
    width: usize,
    /// The current bundle: person by person, round by round, field by field.
    values: Vec<Pack>,
}

impl Recorder<'_> {
    fn trial(&mut self, run: u64, index: usize) -> Result<Trial, EvalError> {
        let lane = (run % LANES as u64) as usize;
        if lane == 0 && index == 0 {
            self.record_bundle(run)?;
        }
        let (person, round) = (index / self.plan.rounds(), index % self.plan.rounds());
        let &Part { role, agent, .. } = &self.plan.parts[person / self.plan.parts[0].people.len()];
        let shown = |information| self.plan.settings[role].feedback.has(information);
        let field = |field: usize| self.values[index * self.width + field].0[lane];
        let forgone = if shown(Information::Forgone) { self.plan.actions(role) } else { 0 };
        let actions = self.plan.settings[role].actions;
        Ok(Trial {
            run,
            person,
            agent,
            role,
            round,
            group: field(0) as usize,
            action: actions.option(field(1)) as usize,
            amount: actions.is_interval().then(|| field(1)),
            payoff: field(2),
            others_action: shown(Information::OthersActions).then(|| field(3) as usize),
            forgone: (FIXED_FIELDS..FIXED_FIELDS + forgone).map(field).collect(),
        })
    }

    fn record_bundle(&mut self, first_run: u64) -> Result<(), EvalError> {
        let (plan, width) = (&self.plan, self.width);
        let mut batch = Batch::new(plan, 0..1, &(first_run..first_run + 1), self.wanted);
        self.values.resize(plan.game.decisions_per_run() as usize * width, Pack::default());
        for round in 0..plan.rounds() {
            batch.play_round()?;
            let start = |person: usize| (person * plan.rounds() + round) * width;
            let mut forgone = batch.round.forgone.iter();
            for part in &plan.parts {
                for person in part.people.clone() {
                    let fields = &mut self.values[start(person)..][..width];
                    fields[1] = batch.round.actions[person];
                    fields[2] = batch.round.payoffs[person];
                    fields[3] = batch.round.others_actions.get(person).copied().unwrap_or_default();
                    let slots = fields[FIXED_FIELDS..].iter_mut().take(plan.actions(part.role));
                    slots.zip(&mut forgone).for_each(|(field, payoff)| *field = *payoff);
                }
            }
            let Some(matching) = &batch.matching else { continue };
            for seat in 0..plan.game.people() {
                for lane in 0..LANES {
                    self.values[start(matching.person_at(seat, lane))].0[lane] =
                        (seat % plan.game.protocol().groups) as f64;
                }
            }
        }
        Ok(())
    }
}
