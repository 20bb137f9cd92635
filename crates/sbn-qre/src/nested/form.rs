//! The sequence form (von Stengel, 1996) of a constant-sum game.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::matrix::Matrix;
use super::treeplex::Treeplex;
use crate::game::{Node, Tree};
use crate::{Game, QreError};

/// An information set in sequence form.
///
/// A player's sequence 0 is the empty one. The actions of their decisions follow in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision {
    /// The player's own sequence that leads here.
    pub parent: usize,
    /// How many actions there are.
    pub actions: usize,
}

/// A place in a [`SequenceForm`]'s payoffs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry(pub(super) u32);

/// Two players' decisions, and what the second pays the first for each pair of sequences, with the
/// probabilities of chance multiplied in. In a game of one player the second has no decisions.
#[derive(Clone, Debug)]
pub struct SequenceForm {
    pub(super) trees: [Treeplex; 2],
    pub(super) matrix: Matrix,
    entries: OnceLock<FxHashMap<(u32, u32), Entry>>,
}

/// A node as the sequence form sees it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Way {
    pub sequences: [u32; 2],
    pub chance: f64,
}

impl Way {
    pub const START: Self = Self { sequences: [0; 2], chance: 1.0 };

    /// The way to a node from the way to its parent. The first player has `split` actions.
    pub fn to(mut self, node: &Node, tree: &Tree, split: u32) -> Self {
        match tree.chance_of(node.action) {
            Some(chance) => self.chance *= chance,
            None if node.action < split => self.sequences[0] = 1 + node.action,
            None => self.sequences[1] = 1 + node.action - split,
        }
        self
    }

    /// Visits every node of a game of one or two players.
    pub fn walk(game: &Game, tree: &Tree, visit: impl FnMut(Self, &Node)) {
        let split = Self::split(game);
        tree.walk(Self::START, |way, node| way.to(node, tree, split), visit);
    }

    /// How many actions the first player has.
    pub fn split(game: &Game) -> u32 {
        game.infosets_of(0).last().map_or(0, |last| last.range().end as u32)
    }
}

impl SequenceForm {
    /// The most sequences of one player.
    pub const MOST_SEQUENCES: usize = Treeplex::MOST_SEQUENCES;

    /// `payoffs` gets each sequence of the first player, and lists the second's sequences that it
    /// pays something against. Repeats add up. `entries`, about how many there are, saves memory.
    pub fn new(
        [first, second]: [Vec<Decision>; 2],
        entries: usize,
        payoffs: impl FnMut(usize, &mut Vec<(usize, f64)>),
    ) -> Result<Self, QreError> {
        let trees = [Treeplex::new(first)?, Treeplex::new(second)?];
        let matrix = Matrix::new(&trees, entries, payoffs)?;
        Ok(Self { trees, matrix, entries: OnceLock::new() })
    }

    /// The sequence form of a game, whose information sets and actions keep their order. Every node
    /// that has an outcome has an [`entry`](Self::entry).
    pub fn of(game: &Game) -> Result<Self, QreError> {
        Self::check_players(game)?;
        let game = game.to_tree()?;
        let (tree, split) = (game.tree()?, Way::split(&game));
        check_constant_sum(tree)?;

        let mut parents = vec![None; game.infosets().len()];
        let mut forgetful = None;
        // The payoffs are sorted by row: counted on one walk, and placed on a second.
        let mut ends = vec![0; split as usize + 2];
        Way::walk(&game, tree, |way, node| {
            ends[way.sequences[0] as usize + 1] += usize::from(node.pays());
            if let Some(infoset) = game.infosets().get(node.infoset as usize) {
                let own = way.sequences[infoset.player] as usize;
                if *parents[node.infoset as usize].get_or_insert(own) != own {
                    forgetful.get_or_insert(infoset);
                }
            }
        });
        if let Some(infoset) = forgetful {
            return Err(QreError::ImperfectRecall {
                player: infoset.player + 1,
                infoset: infoset.number,
            });
        }
        (1..ends.len()).for_each(|row| ends[row] += ends[row - 1]);
        let (mut next, mut entries) = (ends.clone(), vec![(0, 0.0); ends[ends.len() - 1]]);
        Way::walk(&game, tree, |way, node| {
            if let Some(payoff) = tree.payoffs(node.outcome).first() {
                let [row, column] = way.sequences.map(|sequence| sequence as usize);
                entries[next[row]] = (column, way.chance * payoff);
                next[row] += 1;
            }
        });

        let mut decisions = [Vec::new(), Vec::new()];
        for (infoset, parent) in game.infosets().iter().zip(parents) {
            let (parent, actions) = (parent.unwrap_or(0), infoset.actions.len());
            decisions[infoset.player].push(Decision { parent, actions });
        }
        Self::new(decisions, entries.len(), |row, listed| {
            listed.extend_from_slice(&entries[ends[row]..ends[row + 1]]);
        })
    }

    pub(crate) fn check_players(game: &Game) -> Result<(), QreError> {
        match game.players().len() {
            ..=2 => Ok(()),
            players => Err(QreError::TooManyPlayers(players)),
        }
    }

    /// Each player's decisions.
    pub fn decisions(&self) -> [&[Decision]; 2] {
        self.trees.each_ref().map(|tree| &tree.decisions[..])
    }

    /// How many decisions the two have together.
    pub fn infosets(&self) -> usize {
        self.decisions().iter().map(|decisions| decisions.len()).sum()
    }

    /// How many sequences each player has, with the empty one.
    pub fn sequences(&self) -> [usize; 2] {
        self.trees.each_ref().map(|tree| tree.slots.len())
    }

    /// Each pair of sequences that has an [`entry`](Self::entry), in order, with its payoff.
    pub fn payoffs(&self) -> Vec<(usize, usize, f64)> {
        let [rows, columns] = self
            .trees
            .each_ref()
            .map(|tree| FxHashMap::from_iter(tree.slots.iter().copied().zip(0..)));
        let mut payoffs = std::collections::BTreeMap::new();
        self.matrix.for_each(|row, column, place| {
            if let Some((&row, &column)) = rows.get(&row).zip(columns.get(&column)) {
                *payoffs.entry((row, column)).or_insert(0.0) +=
                    super::packs::at(&self.matrix.values, place);
            }
        });
        payoffs.into_iter().map(|((row, column), payoff)| (row, column, payoff)).collect()
    }

    /// The place of a pair of sequences. Every pair that was listed has one, even with payoff 0.
    pub fn entry(&self, row: usize, column: usize) -> Option<Entry> {
        let entries = self.entries.get_or_init(|| {
            let mut entries = FxHashMap::default();
            self.matrix
                .for_each(|row, column, place| _ = entries.insert((row, column), Entry(place)));
            entries
        });
        entries.get(&(*self.trees[0].slots.get(row)?, *self.trees[1].slots.get(column)?)).copied()
    }
}

fn check_constant_sum(tree: &Tree) -> Result<(), QreError> {
    // The sum of all payoffs so far, and the sum of their sizes, which bounds its rounding.
    let add = |(sum, size): (f64, f64), node: &Node| {
        let payoffs = tree.payoffs(node.outcome).iter();
        payoffs.fold((sum, size), |(sum, size), payoff| (sum + payoff, size + payoff.abs()))
    };
    let (mut first, mut other) = (None, None);
    tree.walk(add((0.0, 0.0), &tree.nodes[0]), add, |(sum, size), node| {
        if node.is_leaf() && tree.players > 1 {
            let &mut (first_sum, first_size) = first.get_or_insert((sum, size));
            if (sum - first_sum).abs() > 1e-12 * (size + first_size) {
                other.get_or_insert(QreError::NotConstantSum(first_sum, sum));
            }
        }
    });
    other.map_or(Ok(()), Err)
}
