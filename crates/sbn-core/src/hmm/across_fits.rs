//! Forward-backward with a different fit in each lane.

use std::hint::cold_path;
use std::ops::Range;

use super::em::{self, Ending, Expectation};
use super::interleaved::{Interleaved, Step};
use super::size::{Size, with_size};
use super::{LARGEST_BACKWARD, RESCALE_BELOW, Settings, Shape};
use crate::distribution::normalise;
use crate::lanes::{Kernel, Mask, Pack, Vector, dispatch};

/// A fit in each lane. Reusing one saves allocations that take as long as a short fit.
#[derive(Default)]
pub(super) struct LaneFits {
    pub data: Interleaved,
    /// The starts, and after [`fit`](Self::fit) the models.
    pub parameters: Vec<Pack>,
    memory: Vec<Pack>,
}

impl LaneFits {
    pub fn fit(&mut self, shape: &Shape, settings: &Settings) -> Ending<Pack> {
        let longest = self.data.sequences.iter().map(Range::len).max().unwrap_or(0);
        self.memory.resize(shape.len() + 2 * longest * shape.states(), Pack::default());
        with_size!(shape.states(), |states| dispatch(Job { fits: self, shape, settings, states }))
    }

    /// After a fit, the distribution of the state that follows the last step.
    pub fn next_state(&self, shape: &Shape) -> &[Pack] {
        &self.memory[..shape.states()]
    }
}

struct Job<'a, K> {
    fits: &'a mut LaneFits,
    shape: &'a Shape,
    settings: &'a Settings,
    states: K,
}

impl<K: Size> Kernel for Job<'_, K> {
    type Output = Ending<Pack>;

    #[inline(always)]
    fn run<V: Vector>(self) -> Ending<Pack> {
        let Job { fits: LaneFits { data, parameters, memory }, shape, settings, states } = self;
        let parameters = V::view_mut(parameters);
        let (counts, trellis) = V::view_mut(memory).split_at_mut(shape.len());
        let mut passes = Passes { shape, states, data, trellis };
        let ending = em::run(shape, states, settings, &mut passes, parameters, counts);

        if let Some((t, step)) =
            data.sequences.last().and_then(|last| data.steps(last).enumerate().next_back())
        {
            let (alpha, next_state) =
                (&trellis[2 * t * states.get()..], &mut counts[..states.get()]);
            advance(states, &step, &parameters[shape.transitions()], alpha, next_state);
            normalise(next_state);
        }
        Ending::from_array(ending.into_array().map(V::pack))
    }
}

struct Passes<'a, V, K> {
    shape: &'a Shape,
    states: K,
    data: &'a Interleaved,
    /// For each step the forward weights, then the emission probabilities times any rescaling.
    trellis: &'a mut [V],
}

impl<V: Vector, K: Size> Expectation<V> for Passes<'_, V, K> {
    #[inline(always)]
    fn expect(&mut self, parameters: &[V], mut counts: Option<&mut [V]>, scored: bool) -> V {
        let mut log_likelihood = V::zero();
        for steps in &self.data.sequences {
            let (log_scale, total) = self.forward(steps, parameters);
            if scored {
                log_likelihood += log_scale + total.ln();
            }
            if let Some(counts) = counts.as_deref_mut() {
                let rescaled = log_scale.below(V::zero()).any();
                self.backward(steps, parameters, V::one() / total, rescaled, counts);
            }
        }
        log_likelihood
    }
}

impl<V: Vector, K: Size> Passes<'_, V, K> {
    /// The likelihood, as the log of what was scaled away and the total that is left.
    #[inline(always)]
    fn forward(&mut self, steps: &Range<usize>, parameters: &[V]) -> (V, V) {
        let (states, k) = (self.states, self.states.get());
        let (chain, emissions) = parameters.split_at(self.shape.transitions().end);
        let (initial, transitions) = chain.split_at(k);
        let (mut predicted, mut emitted) = (states.row(V::zero()), states.row(V::zero()));
        let (predicted, emitted) = (&mut predicted.as_mut()[..k], &mut emitted.as_mut()[..k]);
        predicted.copy_from_slice(initial);
        let (mut log_scale, mut total) = (V::zero(), V::one());
        for (step, stored) in self.data.steps(steps).zip(self.trellis.chunks_exact_mut(2 * k)) {
            emitted.fill(-V::zero());
            for term in step.cells {
                let (cell, lanes) = (states.nth(emissions, term.index()), term.indicator());
                for state in 0..k {
                    emitted[state] = cell[state].mul_add(lanes, emitted[state]);
                }
            }
            total = -V::zero();
            for state in 0..k {
                stored[state] = predicted[state] * emitted[state];
                stored[k + state] = emitted[state];
                total += stored[state];
            }
            let faint = total.below(V::splat(RESCALE_BELOW));
            if faint.any() {
                cold_path();
                log_scale += total.ln().only_if(faint);
                let factor = V::select(faint, V::one() / total, V::one());
                for value in stored.iter_mut() {
                    *value *= factor;
                }
                total *= factor;
            }
            advance(states, &step, transitions, stored, predicted);
        }
        (log_scale, total)
    }

    #[inline(always)]
    fn backward(
        &self,
        steps: &Range<usize>,
        parameters: &[V],
        scale: V,
        rescaled: bool,
        counts: &mut [V],
    ) {
        let (states, k) = (self.states, self.states.get());
        let transitions = &parameters[self.shape.transitions()];
        let (chain, emitted) = counts.split_at_mut(self.shape.transitions().end);
        let (started, moved) = chain.split_at_mut(k);
        let (mut beta, mut ahead) = (states.row(V::one()), states.row(V::zero()));
        let (beta, ahead) = (&mut beta.as_mut()[..k], &mut ahead.as_mut()[..k]);
        let mut posterior = states.row(V::zero());
        let posterior = &mut posterior.as_mut()[..k];
        let rows = self.trellis[..2 * k * steps.len()].chunks_exact(2 * k).rev();
        for (from_end, (step, stored)) in self.data.steps(steps).rev().zip(rows).enumerate() {
            // Scaling these, not `beta`, lets work on `beta` start before the division ends.
            for state in 0..k {
                posterior[state] = stored[state] * scale;
            }
            if from_end > 0 {
                beta.fill(-V::zero());
                if step.matrices_after.is_empty() {
                    retreat(states, V::one(), transitions, posterior, ahead, moved, beta);
                }
                for term in step.matrices_after {
                    let start = term.index() * k * k;
                    let (matrix, moved) = (&transitions[start..], &mut moved[start..]);
                    retreat(states, term.indicator(), matrix, posterior, ahead, moved, beta);
                }
            }
            for state in 0..k {
                posterior[state] *= beta[state];
                ahead[state] = beta[state] * stored[k + state];
            }
            if rescaled {
                cold_path();
                for weight in ahead.iter_mut() {
                    *weight = weight.min(V::splat(LARGEST_BACKWARD));
                }
            }
            for term in step.cells {
                let (cell, lanes) = (states.nth_mut(emitted, term.index()), term.indicator());
                for state in 0..k {
                    cell[state] = posterior[state].mul_add(lanes, cell[state]);
                }
            }
        }
        for state in 0..k {
            started[state] += posterior[state];
        }
    }
}

/// Carries the weights `alpha` through the move that follows `step`.
#[inline(always)]
fn advance<V: Vector>(
    states: impl Size,
    step: &Step,
    transitions: &[V],
    alpha: &[V],
    next: &mut [V],
) {
    let k = states.get();
    // Adding to -0 and multiplying by 1 cost nothing.
    next[..k].fill(-V::zero());
    if step.matrices_after.is_empty() {
        add_product(states, V::one(), alpha, transitions, next);
    }
    for term in step.matrices_after {
        add_product(states, term.indicator(), alpha, &transitions[term.index() * k * k..], next);
    }
}

#[inline(always)]
fn add_product<V: Vector>(states: impl Size, lanes: V, alpha: &[V], matrix: &[V], next: &mut [V]) {
    let k = states.get();
    let (alpha, matrix, next) = (&alpha[..k], &matrix[..k * k], &mut next[..k]);
    for (&alpha, row) in alpha.iter().zip(matrix.chunks_exact(k)) {
        for to in 0..k {
            next[to] = (alpha * lanes).mul_add(row[to], next[to]);
        }
    }
}

/// In some lanes, carries the weights `ahead` back through a move and counts that move.
#[inline(always)]
fn retreat<V: Vector>(
    states: impl Size,
    lanes: V,
    matrix: &[V],
    alpha: &[V],
    ahead: &[V],
    moved: &mut [V],
    beta: &mut [V],
) {
    let k = states.get();
    let rows = matrix[..k * k].chunks_exact(k).zip(moved[..k * k].chunks_exact_mut(k));
    for ((row, moved), (&alpha, beta)) in rows.zip(alpha[..k].iter().zip(&mut beta[..k])) {
        let mut sum = -V::zero();
        for (to, &ahead) in ahead[..k].iter().enumerate() {
            sum = row[to].mul_add(ahead, sum);
            moved[to] = (alpha * lanes).mul_add(ahead, moved[to]);
        }
        *beta = sum.mul_add(lanes, *beta);
    }
}
