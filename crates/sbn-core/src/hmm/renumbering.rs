//! Symbols numbered by first appearance. Short sequences that differ only in their labels then look
//! alike, and lanes do far less work where they agree.

use super::size::Size;
use super::{Observation, Shape};
use crate::lanes::Pack;

/// For one fit, the new number of each cell.
#[derive(Default)]
pub(super) struct Renumbering {
    cells: Vec<u32>,
    /// For each input, its first cell that is still free.
    free: Vec<u32>,
}

impl Renumbering {
    const UNSEEN: u32 = u32::MAX;

    pub fn set(&mut self, shape: &Shape, sequences: &[&[Observation]]) {
        let (layout, Self { cells, free }) = (shape.layout(), self);
        cells.clear();
        cells.resize(shape.cells(), Self::UNSEEN);
        cells.push(shape.cells() as u32);
        free.clear();
        free.extend((0..shape.inputs()).map(|input| shape.cells_of(input).start as u32));
        let (cells, free) = (&mut cells[..], &mut free[..]);
        let number = |cell: &mut u32, free: &mut u32| {
            let unseen = *cell == Self::UNSEEN;
            *cell = std::hint::select_unpredictable(unseen, *free, *cell);
            *free += u32::from(unseen);
        };
        for steps in sequences {
            for &step in *steps {
                number(&mut cells[layout.cell(step)], &mut free[step.input()]);
            }
        }
        for (input, mut free) in free.iter().copied().enumerate() {
            cells[shape.cells_of(input)].iter_mut().for_each(|cell| number(cell, &mut free));
        }
    }

    #[inline(always)]
    pub fn cell(&self, cell: usize) -> usize {
        self.cells[cell] as usize
    }

    /// Copies a model's parameters into one lane, each to its new place.
    #[inline(always)]
    pub fn scatter(
        &self,
        shape: &Shape,
        states: impl Size,
        model: &[f64],
        packs: &mut [Pack],
        lane: usize,
    ) {
        let copy = |values: &[f64], packs: &mut [Pack]| {
            packs.iter_mut().zip(values).for_each(|(pack, &value)| pack.0[lane] = value)
        };
        let (chain, cells) = packs.split_at_mut(shape.transitions().end);
        copy(model, chain);
        for (values, &cell) in model[chain.len()..].chunks_exact(states.get()).zip(&self.cells) {
            copy(values, states.nth_mut(cells, cell as usize));
        }
    }

    /// The reverse of [`scatter`](Self::scatter).
    #[inline(always)]
    pub fn gather(
        &self,
        shape: &Shape,
        states: impl Size,
        model: &mut [f64],
        packs: &[Pack],
        lane: usize,
    ) {
        let copy = |values: &mut [f64], packs: &[Pack]| {
            values.iter_mut().zip(packs).for_each(|(value, pack)| *value = pack.0[lane])
        };
        let (chain, cells) = packs.split_at(shape.transitions().end);
        copy(model, chain);
        for (values, &cell) in model[chain.len()..].chunks_exact_mut(states.get()).zip(&self.cells)
        {
            copy(values, states.nth(cells, cell as usize));
        }
    }
}

/// An order of the sequences by length, since lanes need equal lengths, and then by how their first
/// steps repeat each other.
pub(super) fn alike_together(sequences: &[&[Observation]]) -> Vec<usize> {
    let key = |(index, steps): (usize, &&[Observation])| {
        let mut opening = 0;
        for (t, step) in steps.iter().enumerate().take(8) {
            let first_alike = (0..t)
                .rev()
                .fold(t, |first, earlier| if steps[earlier] == *step { earlier } else { first });
            opening = opening << 4 | (first_alike << 1 | step.input() & 1) as u128;
        }
        (steps.len() as u128) << 96 | opening << 64 | index as u128
    };
    let mut keys: Vec<u128> = sequences.iter().enumerate().map(key).collect();
    keys.sort_unstable();
    keys.into_iter().map(|key| key as u64 as usize).collect()
}
