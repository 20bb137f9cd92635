//! Forward-backward for one model, with the states side by side in vectors.
//!
//! The backward pass carries `ahead`, the backward weights times the step's emission
//! probabilities. So a product of `alpha` and `ahead` has one such factor too many, which is
//! divided out at the end.

use std::hint::cold_path;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f64x2, f64x4, f64x8};

use super::shape::Layout;
use super::size::{Fixed, Size};
use super::tiling::{Tiles, Tiling};
use super::{Observation, RESCALE_BELOW, Shape};
use crate::lanes::{Kernel, Vector, dispatch};

/// What a pass gives besides the log-likelihood.
pub(super) enum Wanted<'a> {
    Nothing,
    /// As [`Expectation`](super::em::Expectation) describes them.
    Counts(&'a mut [f64]),
    /// For each step, weights proportional to its filtered probabilities.
    Filtered(&'a mut Vec<Vec<f64>>),
    /// For each step, weights proportional to its probabilities given the whole sequence.
    Smoothed(&'a mut Vec<Vec<f64>>),
}

/// The working memory of forward-backward for one shape.
pub(super) trait Pass: Send {
    /// The log-likelihood of the sequences; minus infinity if they are impossible.
    fn run(&mut self, parameters: &[f64], sequences: &[&[Observation]], wanted: Wanted) -> f64;
}

pub(super) fn pass(shape: &Shape) -> Box<dyn Pass> {
    dispatch(Choose(shape))
}

struct Choose<'a>(&'a Shape);

impl Kernel for Choose<'_> {
    type Output = Box<dyn Pass>;

    fn run<V: Vector>(self) -> Box<dyn Pass> {
        type Native<V> = <<V as Vector>::Simd as Simd>::f64s;
        let (shape, simd, states) = (self.0, V::simd(), self.0.states());
        let (one, tiles) = (Fixed::<1>, states.div_ceil(4 * Native::<V>::LEN));
        match states {
            ..=2 => boxed(shape, Tiles::<_, f64x2<_>, 1, 2, _>::new(simd, states, one)),
            3..=4 => boxed(shape, Tiles::<_, f64x4<_>, 1, 4, _>::new(simd, states, one)),
            5..=8 => boxed(shape, Tiles::<_, f64x8<_>, 1, 4, _>::new(simd, states, one)),
            9..=16 => boxed(shape, Tiles::<_, f64x8<_>, 2, 2, _>::new(simd, states, one)),
            // Only the widest vectors come with enough registers for sixteen sums.
            _ if const { Native::<V>::LEN == 8 } => {
                boxed(shape, Tiles::<_, Native<V>, 4, 4, _>::new(simd, states, tiles))
            }
            _ => boxed(shape, Tiles::<_, Native<V>, 4, 2, _>::new(simd, states, tiles)),
        }
    }
}

/// Moves are counted over about this many weights at once, as a matrix product, so that the counts
/// are not read and written at every step.
const BLOCK_WEIGHTS: usize = 1024;
const SHORTEST_BLOCK: usize = 64;

fn boxed<L: Tiling>(shape: &Shape, tiling: L) -> Box<dyn Pass> {
    let (row, zero) = (tiling.tiles().get(), tiling.splat(0.0));
    let tables = || Tables {
        initial: vec![zero; row],
        moves: vec![zero; shape.matrices() * tiling.area()],
        cells: vec![zero; (shape.cells() + 1) * row],
    };
    Box::new(Passes {
        shape: shape.clone(),
        tiling,
        model: tables(),
        reversed: tables().moves,
        counts: tables(),
        trellis: Vec::new(),
        rescaled: Vec::new(),
        aheads: vec![zero; SHORTEST_BLOCK.max(BLOCK_WEIGHTS / shape.states()) * row],
    })
}

/// A number for each parameter of a model.
struct Tables<T> {
    initial: Vec<T>,
    moves: Vec<T>,
    cells: Vec<T>,
}

struct Passes<L: Tiling> {
    shape: Shape,
    tiling: L,
    model: Tables<L::Tile>,
    /// The transition matrices, transposed.
    reversed: Vec<L::Tile>,
    counts: Tables<L::Tile>,
    /// The forward weights of each step.
    trellis: Vec<L::Tile>,
    /// The steps that were rescaled, with their factors.
    rescaled: Vec<(usize, f64)>,
    /// `ahead` for each step of a block.
    aheads: Vec<L::Tile>,
}

impl<L: Tiling> Pass for Passes<L> {
    fn run(&mut self, parameters: &[f64], sequences: &[&[Observation]], mut wanted: Wanted) -> f64 {
        self.load(parameters);
        let (shape, tiling, mut log_likelihood) = (self.shape.clone(), self.tiling, 0.0);
        // Finding a step's cell and matrix is most of the work on a narrow row, so for a model
        // without inputs it is compiled away.
        let plain = L::NARROW && shape.inputs() == 1;
        macro_rules! sweep {
            ($method:ident($($argument:expr),*)) => {
                if plain {
                    tiling.vectorize(
                        #[inline(always)]
                        || self.$method(shape.layout_of_one_input(), $($argument),*),
                    )
                } else {
                    tiling.vectorize(
                        #[inline(always)]
                        || self.$method(shape.layout(), $($argument),*),
                    )
                }
            };
        }
        for steps in sequences {
            let total = sweep!(forward(steps));
            if total == 0.0 {
                return f64::NEG_INFINITY;
            }
            log_likelihood +=
                total.ln() - self.rescaled.iter().map(|(_, factor)| factor.ln()).sum::<f64>();
            let smoothing = matches!(wanted, Wanted::Smoothed(_));
            if smoothing || matches!(wanted, Wanted::Counts(_)) {
                sweep!(backward(steps, total, smoothing));
            }
            if let Wanted::Filtered(rows) | Wanted::Smoothed(rows) = &mut wanted {
                for (&step, row) in steps.iter().zip(self.trellis.chunks_mut(tiling.tiles().get()))
                {
                    let cell = shape.layout().cell(step);
                    let emissions = parameters[shape.emissions(cell..cell + 1)].iter().enumerate();
                    let weight = |(state, &emission)| {
                        without(
                            *tiling.of_state(row, state),
                            if smoothing { emission } else { 1.0 },
                        )
                    };
                    rows.push(emissions.map(weight).collect());
                }
            }
        }
        if let Wanted::Counts(counts) = wanted {
            self.add_counts(parameters, counts);
        }
        log_likelihood
    }
}

fn without(product: f64, factor: f64) -> f64 {
    if factor > 0.0 { product / factor } else { 0.0 }
}

impl<L: Tiling> Passes<L> {
    fn load(&mut self, parameters: &[f64]) {
        let Self { shape, tiling, model, reversed, counts, .. } = self;
        let (states, tiles) = (shape.states(), tiling.tiles().get());
        let rows = model.initial.chunks_mut(tiles).chain(model.cells.chunks_mut(tiles));
        let emissions = parameters[shape.transitions().end..].chunks(states);
        for (row, values) in rows.zip([&parameters[..states]].into_iter().chain(emissions)) {
            values
                .iter()
                .enumerate()
                .for_each(|(state, &value)| *tiling.of_state(row, state) = value);
        }
        let matrices =
            model.moves.chunks_mut(tiling.area()).zip(reversed.chunks_mut(tiling.area()));
        for ((matrix, reversed), values) in
            matrices.zip(parameters[shape.transitions()].chunks(states * states))
        {
            for (from, values) in values.chunks(states).enumerate() {
                for (to, &value) in values.iter().enumerate() {
                    *tiling.of_move(matrix, from, to) = value;
                    *tiling.of_move(reversed, to, from) = value;
                }
            }
        }
        for counts in [&mut counts.initial, &mut counts.moves, &mut counts.cells] {
            counts.fill(tiling.splat(0.0));
        }
    }

    fn add_counts(&mut self, parameters: &[f64], totals: &mut [f64]) {
        let Self { shape, tiling, counts, .. } = self;
        let states = shape.states();
        for state in 0..states {
            totals[state] += *tiling.of_state(&mut counts.initial, state) * parameters[state];
        }
        for (matrix, totals) in counts
            .moves
            .chunks_mut(tiling.area())
            .zip(totals[shape.transitions()].chunks_mut(states * states))
        {
            for (from, totals) in totals.chunks_mut(states).enumerate() {
                totals
                    .iter_mut()
                    .enumerate()
                    .for_each(|(to, total)| *total += *tiling.of_move(matrix, from, to));
            }
        }
        for (cell, row) in counts.cells.chunks_mut(tiling.tiles().get()).enumerate() {
            for (state, index) in shape.emissions(cell..cell + 1).enumerate() {
                totals[index] += without(*tiling.of_state(row, state), parameters[index]);
            }
        }
    }

    /// Fills the trellis and gives the total weight of the last step, 0 if it is impossible.
    #[inline(always)]
    fn forward(&mut self, layout: Layout, steps: &[Observation]) -> f64 {
        let Self { tiling, model, trellis, rescaled, .. } = self;
        let (tiling, size, tiles, zero) =
            (*tiling, tiling.tiles(), tiling.tiles().get(), tiling.splat(0.0));
        trellis.resize(trellis.len().max(steps.len() * tiles), zero);
        rescaled.clear();
        let (moves, cells) = (&model.moves[..], &model.cells[..]);
        let (mut alpha, mut next) = (size.row(zero), size.row(zero));
        let (alpha, next) = (&mut alpha.as_mut()[..tiles], &mut next.as_mut()[..tiles]);
        tiling.add_product(&model.initial[..tiles], size.nth(cells, layout.cell(steps[0])), alpha);
        for (t, stored) in (0..steps.len()).zip(trellis.chunks_exact_mut(tiles)) {
            if tiling.all_below(alpha, RESCALE_BELOW) {
                cold_path();
                let total = tiling.sum(alpha);
                if total < f64::MIN_POSITIVE {
                    return 0.0;
                }
                tiling.rescale(alpha, 1.0 / total);
                rescaled.push((t, 1.0 / total));
            }
            copy(alpha, stored);
            let Some(&following) = steps.get(t + 1) else { break };
            let matrix = tiling.area().nth(moves, layout.matrix_after(steps[t]));
            tiling.multiply(alpha, matrix, size.nth(cells, layout.cell(following)), next);
            copy(next, alpha);
        }
        tiling.sum(alpha)
    }

    /// Adds to the counts or, when `smoothing`, multiplies the trellis by `ahead`.
    #[inline(always)]
    fn backward(&mut self, layout: Layout, steps: &[Observation], total: f64, smoothing: bool) {
        let (tiling, size, tiles) = (self.tiling, self.tiling.tiles(), self.tiling.tiles().get());
        let (mut ahead, mut next) = (size.row(tiling.splat(0.0)), size.row(tiling.splat(0.0)));
        let (ahead, next) = (&mut ahead.as_mut()[..tiles], &mut next.as_mut()[..tiles]);
        copy(size.nth(&self.model.cells, layout.cell(steps[steps.len() - 1])), ahead);
        tiling.rescale(ahead, 1.0 / total);
        let (block, mut rescaled) =
            (self.aheads.len() / tiles, self.rescaled.pop().unwrap_or((usize::MAX, 1.0)));
        for first in (0..steps.len()).step_by(block).rev() {
            let end = steps.len().min(first + block);
            let (reversed, cells, emitted) =
                (&self.reversed[..], &self.model.cells[..], &mut self.counts.cells[..]);
            let (alphas, aheads) = (
                &self.trellis[first * tiles..end * tiles],
                &mut self.aheads[..(end - first) * tiles],
            );
            let mut cell = layout.cell(steps[end - 1]);
            for (t, (alpha, stored)) in (first..end)
                .rev()
                .zip(alphas.rchunks_exact(tiles).zip(aheads.rchunks_exact_mut(tiles)))
            {
                tiling.add_product(alpha, ahead, size.nth_mut(emitted, cell));
                if t == rescaled.0 {
                    cold_path();
                    tiling.rescale(ahead, rescaled.1);
                    rescaled = self.rescaled.pop().unwrap_or((usize::MAX, 1.0));
                }
                copy(ahead, stored);
                let Some(&earlier) = steps.get(t.wrapping_sub(1)) else { break };
                cell = layout.cell(earlier);
                tiling.multiply(
                    ahead,
                    tiling.area().nth(reversed, layout.matrix_after(earlier)),
                    size.nth(cells, cell),
                    next,
                );
                copy(next, ahead);
            }
            if smoothing {
                self.weigh_trellis(first..end);
            } else {
                self.count_moves(layout, steps, first..end);
            }
        }
        tiling.add_product(
            ahead,
            size.row(tiling.splat(1.0)).as_ref(),
            &mut self.counts.initial[..tiles],
        );
    }

    #[cold]
    fn weigh_trellis(&mut self, block: Range<usize>) {
        let tiles = self.tiling.tiles().get();
        for (alpha, ahead) in
            self.trellis[block.start * tiles..block.end * tiles].iter_mut().zip(&self.aheads)
        {
            let mut product = [self.tiling.splat(0.0)];
            self.tiling.add_product(&[*alpha], &[*ahead], &mut product);
            [*alpha] = product;
        }
    }

    /// Counts the moves that arrive in a block, a run of steps with one matrix at a time.
    #[inline(always)]
    fn count_moves(&mut self, layout: Layout, steps: &[Observation], block: Range<usize>) {
        let (tiles, mut arrival) = (self.tiling.tiles().get(), block.start.max(1));
        while let [departure, later @ ..] = &steps[arrival - 1..block.end - 1] {
            let matrix = layout.matrix_after(*departure);
            let len = 1 + match self.shape.matrices() {
                1 => later.len(),
                _ => later.iter().take_while(|&&step| layout.matrix_after(step) == matrix).count(),
            };
            self.tiling.add_outer_products(
                &self.trellis[(arrival - 1) * tiles..][..len * tiles],
                &self.aheads[(arrival - block.start) * tiles..],
                self.tiling.area().nth_mut(&mut self.counts.moves, matrix),
            );
            arrival += len;
        }
    }
}

/// Not `copy_from_slice`, whose `memcpy` would force a row out of the registers.
#[inline(always)]
fn copy<T: Copy>(from: &[T], to: &mut [T]) {
    for (to, &from) in to.iter_mut().zip(from) {
        *to = from;
    }
}
