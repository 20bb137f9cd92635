//! The round: policy, sample, resolve, learn.
//!
//! A *slot* is one bundle of runs at one point. Slots run point by point, and every array runs
//! person by person and then slot by slot. In a search, a few points play in step on the same draws.

use std::ops::Range;

use sbn_agents::{Outcomes, Seat};
use sbn_core::lanes::{Kernel, LANES, Mask, Pack, Vector, dispatch};
use sbn_core::play::{Actions, Feedback, Information};
use sbn_core::random::Stream;
use sbn_games::Tables;

use super::Plan;
use super::matching::Matching;
use crate::EvalError;

/// Each purpose has a stream of its own, so that a draw for one never shifts another.
#[derive(Clone, Copy)]
enum Purpose {
    Choice,
    Chance,
    SpareChance,
    Matching,
    /// And on from here, one for each part of the lineup.
    Agent,
}

/// What happened in a round. What is not wanted is empty.
#[derive(Clone)]
pub(super) struct Round {
    pub actions: Vec<Pack>,
    pub payoffs: Vec<Pack>,
    /// Person by person, then slot by slot, then action by action.
    pub forgone: Vec<Pack>,
    pub others_actions: Vec<Pack>,
    pub others_payoffs: Vec<Pack>,
}

/// Uniform draws for some owners (people or groups), the same at every point.
struct Noise {
    /// One for each bundle.
    streams: Vec<Stream>,
    draws: usize,
    /// Owner by owner, then slot by slot, then draw by draw.
    packs: Vec<Pack>,
}

impl Noise {
    fn refill(&mut self, slots: usize) {
        if self.draws > 0 {
            dispatch(Refill { noise: self, slots });
        }
    }
}

struct Refill<'a> {
    noise: &'a mut Noise,
    slots: usize,
}

impl Kernel for Refill<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let Noise { streams, draws, packs } = self.noise;
        for owner in packs.chunks_exact_mut(self.slots * *draws) {
            let (first, other_points) = owner.split_at_mut(streams.len() * *draws);
            for (stream, packs) in streams.iter_mut().zip(first.chunks_exact_mut(*draws)) {
                for pack in packs {
                    *pack = stream.uniforms();
                }
            }
            for point in other_points.chunks_exact_mut(first.len()) {
                point.copy_from_slice(first);
            }
        }
    }
}

/// Some bundles of runs at some points, played round by round.
pub(super) struct Batch<'a> {
    plan: &'a Plan<'a>,
    pub slots: usize,
    pub round: Round,
    pub last_actions: Vec<Pack>,
    pub matching: Option<Matching>,
    /// For each part of the lineup, its agents and their hidden randomness.
    seats: Vec<(Box<dyn Seat>, Noise)>,
    policies: Vec<Pack>,
    choice: Noise,
    chance: Noise,
    spare_chance: Noise,
}

impl<'a> Batch<'a> {
    /// `runs` starts with a bundle. Each round's outcomes include the `wanted` ones.
    pub fn new(
        plan: &'a Plan<'a>,
        points: Range<usize>,
        runs: &Range<u64>,
        wanted: Feedback,
    ) -> Self {
        let (game, people) = (plan.game, plan.game.people());
        let bundles = runs.start / LANES as u64..runs.end.div_ceil(LANES as u64);
        let width = (bundles.end - bundles.start) as usize;
        let slots = points.len() * width;
        let packs = |count: usize| vec![Pack::default(); count * slots];
        let streams = |purpose: u64| -> Vec<Stream> {
            bundles
                .clone()
                .map(|bundle| Stream::new(plan.simulation.seed, [plan.stream, purpose, bundle]))
                .collect()
        };
        let noise = |purpose: u64, owners: usize, draws: usize| Noise {
            streams: if draws > 0 { streams(purpose) } else { Vec::new() },
            draws,
            packs: packs(owners * draws),
        };

        let seats = (plan.parts.iter().zip(Purpose::Agent as u64..)).map(|(part, purpose)| {
            let splat =
                |values: &Vec<f64>| values.iter().map(|&value| Pack::splat(value)).collect();
            let values: Vec<Vec<Pack>> = part.values[points.clone()].iter().map(splat).collect();
            let members: Vec<&[Pack]> = (0..part.people.len() * slots)
                .map(|member| &values[member % slots / width][..])
                .collect();
            let seat = part.model.seat(&plan.settings[part.role], &members);
            let noise = noise(purpose, part.people.len(), seat.draws());
            (seat, noise)
        });
        let options: usize =
            plan.parts.iter().map(|part| part.people.len() * plan.actions(part.role)).sum();
        let if_wanted = |information, count| if wanted.has(information) { count } else { 0 };
        let round = Round {
            actions: packs(people),
            payoffs: packs(people),
            forgone: packs(if_wanted(Information::Forgone, options)),
            others_actions: packs(if_wanted(Information::OthersActions, people)),
            others_payoffs: packs(if_wanted(Information::OthersPayoffs, people)),
        };
        let groups = game.protocol().groups;
        Self {
            plan,
            slots,
            last_actions: packs(people),
            matching: (groups > 1)
                .then(|| Matching::new(game, streams(Purpose::Matching as u64), &round)),
            round,
            seats: seats.collect(),
            policies: packs(options),
            choice: noise(Purpose::Choice as u64, people, 1),
            chance: noise(Purpose::Chance as u64, groups, game.draws()),
            spare_chance: noise(
                Purpose::SpareChance as u64,
                groups,
                if_wanted(Information::Forgone, game.spare_draws()),
            ),
        }
    }

    pub fn play_round(&mut self) -> Result<(), EvalError> {
        sbn_core::interrupt::check();
        std::mem::swap(&mut self.round.actions, &mut self.last_actions);
        for noise in [&mut self.choice, &mut self.chance, &mut self.spare_chance] {
            noise.refill(self.slots);
        }
        self.choose()?;
        self.resolve();
        self.learn();
        Ok(())
    }

    fn choose(&mut self) -> Result<(), EvalError> {
        for (part, (seat, noise)) in self.plan.parts.iter().zip(&mut self.seats) {
            let members = part.people.start * self.slots..part.people.end * self.slots;
            let actions = self.plan.settings[part.role].actions;
            let policies = &mut self.policies[..members.len() * actions.count()];
            noise.refill(self.slots);
            seat.policies(&noise.packs, policies);
            let uniforms = &self.choice.packs[members.clone()];
            if !dispatch(Sample {
                actions,
                policies,
                uniforms,
                choices: &mut self.round.actions[members],
            }) {
                return Err(EvalError::InvalidPolicy(part.model.card().name));
            }
        }
        Ok(())
    }

    fn resolve(&mut self) {
        let resolve = |round: &mut Round| {
            self.plan.game.resolve(Tables {
                market: &[],
                actions: &round.actions,
                chance: &self.chance.packs,
                spare_chance: &self.spare_chance.packs,
                payoffs: &mut round.payoffs,
                forgone: &mut round.forgone,
                others_actions: &mut round.others_actions,
                others_payoffs: &mut round.others_payoffs,
            });
        };
        match &mut self.matching {
            Some(matching) => matching.rematch(&mut self.round, resolve),
            None => resolve(&mut self.round),
        }
    }

    fn learn(&mut self) {
        let mut forgone_before = 0;
        for (part, (seat, _)) in self.plan.parts.iter().zip(&mut self.seats) {
            let members = part.people.start * self.slots..part.people.end * self.slots;
            let options =
                forgone_before..forgone_before + members.len() * self.plan.actions(part.role);
            forgone_before = options.end;
            let (round, shown) = (&self.round, self.plan.settings[part.role].feedback);
            let if_shown = |information, packs: Option<_>| {
                packs.filter(|_| shown.has(information)).unwrap_or_default()
            };
            seat.learn(&Outcomes {
                choices: &round.actions[members.clone()],
                payoffs: &round.payoffs[members.clone()],
                forgone: if_shown(Information::Forgone, round.forgone.get(options)),
                others_actions: if_shown(
                    Information::OthersActions,
                    round.others_actions.get(members.clone()),
                ),
                others_payoffs: if_shown(
                    Information::OthersPayoffs,
                    round.others_payoffs.get(members),
                ),
            });
        }
    }
}

pub(crate) struct Sample<'a> {
    pub actions: Actions,
    pub policies: &'a [Pack],
    pub uniforms: &'a [Pack],
    pub choices: &'a mut [Pack],
}

impl Kernel for Sample<'_> {
    /// Whether every policy was a distribution.
    type Output = bool;

    #[inline(always)]
    fn run<V: Vector>(self) -> bool {
        self.actions.unrolled(
            #[inline(always)]
            |actions| {
                let (policies, mut invalid) = (
                    V::view(self.policies).chunks_exact(actions.count()),
                    V::one().below(V::zero()),
                );
                for ((choice, &uniform), policy) in
                    V::view_mut(self.choices).iter_mut().zip(V::view(self.uniforms)).zip(policies)
                {
                    *choice = actions.sample(policy, uniform);
                    invalid = invalid | is_no_distribution(policy);
                }
                !invalid.any()
            },
        )
    }
}

#[inline(always)]
fn is_no_distribution<V: Vector>(policy: &[V]) -> V::Mask {
    const ROUNDING: f64 = 1e-6;
    let (mut excess, mut least) = (-V::one(), V::zero());
    for &probability in policy {
        excess += probability;
        least = least.min(probability);
    }
    least.below(V::splat(-ROUNDING)) | !(excess * excess).below(V::splat(ROUNDING * ROUNDING))
}
