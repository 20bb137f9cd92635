//! How the statistics of a round lie in a row: group by group.

use sbn_games::Game;

use crate::statistics::{Moments, statistics_of};
use crate::{Block, Breakdown, Group, GroupStatistics};

pub(super) struct Layout<'a> {
    pub game: &'a Game,
    pub groups: Vec<Group>,
}

impl<'a> Layout<'a> {
    pub fn new(game: &'a Game, parts: usize, breakdown: Breakdown) -> Self {
        let parts: Vec<_> =
            if breakdown == Breakdown::Agent { (0..parts).map(Some).collect() } else { vec![None] };
        let of_role = |role| parts.iter().map(move |&agent| Group { role, agent });
        Self { game, groups: (0..game.roles().len()).flat_map(of_role).collect() }
    }

    pub fn width_of(&self, group: &Group) -> usize {
        statistics_of(self.game.actions(group.role))
    }

    pub fn width(&self) -> usize {
        self.groups.iter().map(|group| self.width_of(group)).sum()
    }

    pub fn block(&self, rounds: std::ops::RangeInclusive<usize>, mut moments: &[Moments]) -> Block {
        let of_group = |group: &Group| {
            GroupStatistics::take(self.game.actions(group.role), *rounds.end() > 1, &mut moments)
        };
        Block { groups: self.groups.iter().map(of_group).collect(), rounds }
    }

    /// Each run's mean over some rounds, as an estimate over the runs.
    pub fn mean_of(&self, runs: &[Vec<f64>], rounds: std::ops::Range<usize>) -> Block {
        let (width, mut moments) = (self.width(), Vec::new());
        for group in &self.groups {
            for statistic in 0..self.width_of(group) {
                // Alternation, which comes last, has no value in round 1.
                let first = rounds.start.max(usize::from(statistic + 1 == self.width_of(group)));
                let mean = |values: &Vec<f64>| {
                    (first..rounds.end)
                        .map(|round| values[round * width + moments.len()])
                        .sum::<f64>()
                        / (rounds.end - first).max(1) as f64
                };
                moments.push(Moments::of(&Vec::from_iter(runs.iter().map(mean))));
            }
        }
        self.block(rounds.start + 1..=rounds.end, &moments)
    }
}
