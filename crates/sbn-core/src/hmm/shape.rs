//! A model's dimensions, and where each probability is kept.

use std::ops::Range;
use std::sync::Arc;

use super::{HmmError, check_size};

/// One step of a sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Observation {
    input: u32,
    symbol: u32,
}

impl Observation {
    const MISSING: u32 = u32::MAX;

    /// A symbol seen under an input, both numbered from 0. Without inputs, use input 0.
    pub fn new(input: usize, symbol: usize) -> Self {
        Self { symbol: symbol.min(Self::MISSING as usize - 1) as u32, ..Self::missing(input) }
    }

    #[inline(always)]
    pub(super) fn input(self) -> usize {
        self.input as usize
    }

    /// A step whose symbol was not seen.
    pub fn missing(input: usize) -> Self {
        Self { input: input.min(u32::MAX as usize) as u32, symbol: Self::MISSING }
    }
}

/// How many states, inputs and symbols a model has.
///
/// A *cell* is a pair of input and symbol. All of a model's numbers lie in one array: the initial
/// distribution, the transition matrices row by row, each cell's probability in every state, and a
/// row of ones that stands for a missing symbol.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    states: usize,
    matrices: usize,
    cells: usize,
    /// Each input's first cell, then the number of cells.
    first_cells: Arc<[usize]>,
}

impl Shape {
    /// The most hidden states.
    pub const MOST_STATES: usize = 1024;
    /// The most probabilities in one model.
    pub const MOST_PARAMETERS: usize = 10_000_000;
    /// The largest product of states and the length of one sequence.
    pub const MOST_TRELLIS: usize = 100_000_000;

    /// A model with `symbols[i]` symbols under input `i`. With `input_moves_state`, each input has
    /// a transition matrix of its own.
    pub fn new(
        states: usize,
        symbols: &[usize],
        input_moves_state: bool,
    ) -> Result<Self, HmmError> {
        check_size("the number of states", states, Self::MOST_STATES)?;
        check_size("the number of inputs", symbols.len(), Self::MOST_PARAMETERS)?;
        let mut first_cells = vec![0];
        let mut cells = 0;
        for &count in symbols {
            check_size("the number of symbols", count, Self::MOST_PARAMETERS)?;
            cells += count;
            first_cells.push(cells);
        }
        let matrices = if input_moves_state { symbols.len() } else { 1 };
        let shape = Self { states, matrices, cells, first_cells: first_cells.into() };
        check_size("the number of probabilities", shape.free().len(), Self::MOST_PARAMETERS)?;
        Ok(shape)
    }

    /// The number of hidden states.
    #[inline(always)]
    pub fn states(&self) -> usize {
        self.states
    }

    /// The number of inputs.
    #[inline(always)]
    pub fn inputs(&self) -> usize {
        self.first_cells.len() - 1
    }

    /// The number of transition matrices: 1, or one for each input.
    #[inline(always)]
    pub fn matrices(&self) -> usize {
        self.matrices
    }

    #[inline(always)]
    pub(super) fn cells(&self) -> usize {
        self.cells
    }

    #[inline(always)]
    pub(super) fn cells_of(&self, input: usize) -> Range<usize> {
        self.first_cells[input]..self.first_cells[input + 1]
    }

    #[inline(always)]
    pub(super) fn layout(&self) -> Layout<'_> {
        Layout {
            first_cells: Some(&self.first_cells),
            missing: self.cells,
            last_matrix: self.matrices - 1,
        }
    }

    /// The same where there is one input, in constants that the compiler can fold.
    #[inline(always)]
    pub(super) fn layout_of_one_input(&self) -> Layout<'_> {
        Layout { first_cells: None, missing: self.cells, last_matrix: 0 }
    }

    #[inline(always)]
    pub(super) fn transitions(&self) -> Range<usize> {
        self.states..self.states + self.matrices * self.states * self.states
    }

    /// Where the emissions of some cells are.
    #[inline(always)]
    pub(super) fn emissions(&self, cells: Range<usize>) -> Range<usize> {
        let start = self.transitions().end;
        start + cells.start * self.states..start + cells.end * self.states
    }

    /// All but the row of ones.
    #[inline(always)]
    pub(super) fn free(&self) -> Range<usize> {
        0..self.emissions(0..self.cells).end
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.free().end + self.states
    }

    pub(super) fn check(&self, sequences: &[&[Observation]]) -> Result<(), HmmError> {
        check_size("the number of sequences", sequences.len(), usize::MAX)?;
        let known = |step: &Observation| {
            (step.input as usize) < self.inputs()
                && (step.symbol == Observation::MISSING
                    || (step.symbol as usize) < self.cells_of(step.input as usize).len())
        };
        let longest = Self::MOST_TRELLIS / self.states;
        for (sequence, steps) in sequences.iter().enumerate() {
            check_size("the length of a sequence", steps.len(), longest)?;
            if let Some(step) = steps.iter().position(|step| !known(step)) {
                return Err(HmmError::UnknownObservation { sequence, step });
            }
        }
        Ok(())
    }
}

/// Finds a step's cell and matrix. It is a copy that an inner loop can keep in registers.
#[derive(Clone, Copy)]
pub(super) struct Layout<'a> {
    first_cells: Option<&'a [usize]>,
    missing: usize,
    last_matrix: usize,
}

impl Layout<'_> {
    /// A missing symbol has the cell after the last.
    #[inline(always)]
    pub fn cell(self, step: Observation) -> usize {
        let first = self.first_cells.map_or(0, |first_cells| first_cells[step.input as usize]);
        (first as u64 + u64::from(step.symbol)).min(self.missing as u64) as usize
    }

    /// The matrix of the move that follows a step.
    #[inline(always)]
    pub fn matrix_after(self, step: Observation) -> usize {
        (step.input as usize).min(self.last_matrix)
    }
}
