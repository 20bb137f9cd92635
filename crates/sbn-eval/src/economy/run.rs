//! One run of one scenario. A round visits each block once: it learns the last round, and chooses.

use rayon::prelude::*;
use sbn_agents::Player;
use sbn_core::interrupt;
use sbn_core::lanes::{LANES, Pack};
use sbn_core::play::{Feedback, Information};
use sbn_core::random::Stream;

use super::blocks::{Block, Scratch};
use super::groups::Groups;
use super::market::Market;
use super::memory::Gauge;
use super::{Economy, Layout, Scenario};
use crate::EvalError;

/// So many packs cost far more than a call, and their working memory still fits the first cache.
const PACKS_IN_A_BLOCK: usize = 128;

/// In a large economy, one block in each of so many is seated on trial, to see whether all will fit.
const SAMPLED: [usize; 3] = [4096, 512, 64];

#[derive(Clone, Copy)]
enum Purpose {
    Choice,
    Agent,
    Matching,
    Luck,
    SpareLuck,
    SharedLuck,
}

/// Names the random streams. No name depends on the scenario.
#[derive(Clone, Copy)]
struct Streams {
    seed: u64,
    run: usize,
}

impl Streams {
    fn of(self, purpose: Purpose, round: usize, owner: usize) -> Stream {
        Stream::new(
            self.seed,
            [self.run as u64, (round as u64) << 8 | purpose as u64, owner as u64],
        )
    }
}

pub(super) struct Run<'a> {
    scenario: &'a Scenario,
    layout: &'a Layout<'a>,
    streams: Streams,
    /// What some agent reads.
    read: Feedback,
    blocks: Vec<Block>,
    /// Each block has this many packs of `choices`, and uses the first.
    stride: usize,
    choices: Vec<Pack>,
    /// None in one market.
    groups: Option<Groups>,
    /// None in a small economy.
    gauge: Option<Gauge>,
}

/// The round that people are about to learn.
struct Played<'a> {
    round: usize,
    shown: Feedback,
    market: Option<Market<'a>>,
}

impl<'a> Run<'a> {
    pub fn new(
        economy: &Economy,
        scenario: &'a Scenario,
        players: &[Player],
        layout: &'a Layout<'a>,
        seed: u64,
        run: usize,
    ) -> Result<Self, EvalError> {
        let (game, streams) = (layout.game, Streams { seed, run });
        let (roles, models) = (game.roles().len(), players.iter().map(Player::model));
        let stride =
            models.clone().map(|model| model.best_members()).fold(PACKS_IN_A_BLOCK, usize::max);
        let mut planned = Vec::new();
        for role in 0..roles {
            let (mut share, mut seated) = (0.0, 0);
            for (place, part) in economy.population.iter().enumerate() {
                share += part.share;
                let end = (share * (economy.people / roles) as f64).round() as usize;
                if end == seated {
                    return Err(EvalError::EmptyPart(part.label.clone()));
                }
                let group = layout.groups.iter().position(|group| {
                    group.role == role && group.agent.is_none_or(|agent| agent == place)
                });
                let sizes = (seated..end)
                    .step_by(stride * LANES)
                    .map(|first| (end - first).min(stride * LANES));
                planned.extend(sizes.map(|people| (place, (role, group.unwrap_or(0)), people)));
                seated = end;
            }
        }
        let settings: Vec<_> = (0..roles).map(|role| economy.setting(scenario, role)).collect();
        let seat =
            |(place, &(part, (role, group), people)): (usize, &(usize, (usize, usize), usize))| {
                interrupt::check();
                let streams =
                    [Purpose::Choice, Purpose::Agent].map(|purpose| streams.of(purpose, 0, place));
                Block::new(&players[part], &settings[role], (role, group), people, streams)
            };
        let mut gauge = (planned.len() > SAMPLED[2]).then(Gauge::new).flatten();
        if let Some(gauge) = &mut gauge {
            for step in SAMPLED {
                let sample = Vec::from_iter(planned.iter().enumerate().step_by(step).map(seat));
                gauge.check(planned.len() as f64 / sample.len() as f64)?;
            }
        }
        let blocks: Vec<Block> = planned.par_iter().enumerate().map(seat).collect();
        let is_market = game.players() == economy.people && economy.people > 2;
        Ok(Self {
            scenario,
            layout,
            streams,
            read: models.fold(Feedback::NONE, |all, model| all.union(model.reads())),
            stride,
            choices: vec![Pack::default(); blocks.len() * stride],
            groups: (!is_market).then(|| {
                Groups::new(&blocks, stride * LANES, roles, streams.of(Purpose::Matching, 0, 0))
            }),
            blocks,
            gauge,
        })
    }

    /// `take` gets each round's statistics.
    pub fn play(mut self, rounds: usize, mut take: impl FnMut(&[f64])) -> Result<(), EvalError> {
        let mut people = vec![0.0; self.layout.groups.len()];
        self.blocks.iter().for_each(|block| people[block.group] += block.people as f64);
        self.visit(None, true)?;
        for round in 0..rounds {
            let mut sums: Vec<Vec<f64>> = self
                .layout
                .groups
                .iter()
                .map(|group| vec![0.0; self.layout.width_of(group)])
                .collect();
            for block in &self.blocks {
                sums[block.group].iter_mut().zip(&block.sums).for_each(|(sum, more)| *sum += more);
            }
            self.gauge.as_mut().map_or(Ok(()), Gauge::check_if_due)?;
            let played = self.resolve(round, &sums);
            self.visit(Some(&played), round + 1 < rounds)?;
            for block in &self.blocks {
                sums[block.group][block.sums.len() - 2] += block.earned;
            }
            take(&Vec::from_iter(
                sums.iter()
                    .zip(&people)
                    .flat_map(|(sums, people)| sums.iter().map(move |sum| sum / people)),
            ));
        }
        Ok(())
    }

    fn resolve(&mut self, round: usize, sums: &[Vec<f64>]) -> Played<'a> {
        let (phases, streams) = (&self.scenario.phases, self.streams);
        let game = &phases[phases.partition_point(|(first, _)| *first <= round) - 1].1;
        let shown =
            game.shown(0).iter().filter(|&information| self.read.has(information)).collect();
        if let Some(groups) = &mut self.groups {
            let luck = |share| {
                [Purpose::Luck, Purpose::SpareLuck].map(|purpose| streams.of(purpose, round, share))
            };
            groups.play(game, shown, &self.choices, luck);
            return Played { round, shown, market: None };
        }
        let actions = game.actions(0);
        let counted = if actions.is_interval() {
            actions.count()..actions.count() + 1
        } else {
            0..actions.count()
        };
        let totals =
            counted.map(|statistic| sums.iter().map(|sums| sums[statistic]).sum()).collect();
        let mut market =
            Market::new(game, shown, totals, streams.of(Purpose::SharedLuck, round, 0));
        if shown.has(Information::OthersPayoffs) {
            let earned =
                |scratch: &mut Scratch,
                 (place, (block, choices)): (usize, (&mut Block, &[Pack]))| {
                    scratch.make_room(block.packs(), Feedback::NONE, 0);
                    market.tell(
                        &choices[..block.packs()],
                        || streams.of(Purpose::Luck, round, place),
                        scratch,
                    );
                    block.total(&scratch.payoffs)
                };
            let blocks =
                self.blocks.par_iter_mut().zip(self.choices.par_chunks(self.stride)).enumerate();
            market.paid =
                blocks.map_init(Scratch::default, earned).collect::<Vec<f64>>().iter().sum();
        }
        Played { round, shown, market: Some(market) }
    }

    fn visit(&mut self, played: Option<&Played>, goes_on: bool) -> Result<(), EvalError> {
        let (groups, slots, streams) = (self.groups.as_ref(), self.stride * LANES, self.streams);
        let visit =
            |scratch: &mut Scratch,
             (place, (block, choices)): (usize, (&mut Block, &mut [Pack]))| {
                interrupt::check();
                let choices = &mut choices[..block.packs()];
                block.wake(choices, scratch);
                if let Some(Played { round, shown, market }) = played {
                    scratch.make_room(choices.len(), *shown, block.actions.count());
                    market.iter().for_each(|market| {
                        market.tell(choices, || streams.of(Purpose::Luck, *round, place), scratch)
                    });
                    groups.iter().for_each(|groups| groups.tell(block, place * slots, scratch));
                }
                block.step(choices, [played.is_some(), goes_on], scratch)
            };
        let blocks =
            self.blocks.par_iter_mut().zip(self.choices.par_chunks_mut(self.stride)).enumerate();
        // To and fro, so that a round starts with the blocks that are still in the cache.
        match played {
            Some(played) if played.round % 2 == 0 => {
                blocks.rev().try_for_each_init(Scratch::default, visit)
            }
            _ => blocks.try_for_each_init(Scratch::default, visit),
        }
    }
}
