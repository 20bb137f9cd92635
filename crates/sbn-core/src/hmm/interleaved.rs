//! Sequences side by side, one in each lane.

use std::ops::Range;

use super::{Observation, Shape};
use crate::lanes::{LANES, Pack, Vector};

/// A cell or a matrix, with the lanes that use it at some step.
#[derive(Clone, Copy)]
pub(super) struct Term {
    index: u32,
    /// A bit for each lane.
    lanes: u8,
}

/// For each set of lanes, 1 in those and 0 in the rest.
const INDICATORS: &[Pack; 1 << LANES] = &{
    let mut packs = [Pack::splat(0.0); 1 << LANES];
    let mut bit = 0;
    while bit < LANES << LANES {
        let (lanes, lane) = (bit / LANES, bit % LANES);
        packs[lanes].0[lane] = (lanes >> lane & 1) as f64;
        bit += 1;
    }
    packs
};

impl Term {
    #[inline(always)]
    pub fn index(self) -> usize {
        self.index as usize
    }

    #[inline(always)]
    pub fn indicator<V: Vector>(self) -> V {
        V::load(&INDICATORS[usize::from(self.lanes)])
    }
}

/// The distinct cells and matrices that the lanes have at one step. Summing over these few stands
/// in for a gather and a scatter, and costs one term where the lanes agree.
pub(super) struct Step<'a> {
    pub cells: &'a [Term],
    /// Empty if there is only one matrix.
    pub matrices_after: &'a [Term],
}

/// Some sequences for each lane. The lanes' sequences are equally long.
#[derive(Default)]
pub(super) struct Interleaved {
    terms: Vec<Term>,
    /// Where each step's cells start, where its matrices start, and where they end.
    steps: Vec<[usize; 3]>,
    /// The steps of each sequence.
    pub sequences: Vec<Range<usize>>,
}

impl Interleaved {
    pub fn clear(&mut self) {
        self.terms.clear();
        self.steps.clear();
        self.sequences.clear();
    }

    /// Gives each lane one more sequence. `renumber` maps a lane and a cell to the cell to use.
    pub fn push(
        &mut self,
        shape: &Shape,
        lanes: [&[Observation]; LANES],
        renumber: impl Fn(usize, usize) -> usize,
    ) {
        let (layout, first) = (shape.layout(), self.steps.len());
        #[allow(clippy::needless_range_loop, reason = "`t` indexes each lane, not `lanes`")]
        for t in 0..lanes[0].len() {
            let start = self.terms.len();
            let middle = self.push_distinct(|lane| renumber(lane, layout.cell(lanes[lane][t])));
            let end = match shape.matrices() {
                1 => middle,
                _ => self.push_distinct(|lane| layout.matrix_after(lanes[lane][t])),
            };
            self.steps.push([start, middle, end]);
        }
        self.sequences.push(first..self.steps.len());
    }

    #[inline(always)]
    fn push_distinct(&mut self, index_of: impl Fn(usize) -> usize) -> usize {
        let indices: [u32; LANES] = std::array::from_fn(|lane| index_of(lane) as u32);
        let mut covered = 0u8;
        while covered != u8::MAX {
            let index = indices[covered.trailing_ones() as usize];
            let lanes =
                (0..LANES).fold(0, |bits, lane| bits | u8::from(indices[lane] == index) << lane);
            self.terms.push(Term { index, lanes });
            covered |= lanes;
        }
        self.terms.len()
    }

    #[inline(always)]
    pub fn steps(
        &self,
        sequence: &Range<usize>,
    ) -> impl DoubleEndedIterator<Item = Step<'_>> + ExactSizeIterator {
        let terms = &self.terms[..];
        self.steps[sequence.clone()].iter().map(move |&[start, middle, end]| Step {
            cells: &terms[start..middle],
            matrices_after: &terms[middle..end],
        })
    }
}
