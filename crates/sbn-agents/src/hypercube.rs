//! The draws of a simulated likelihood.
//!
//! They are the same in every lane and every replay, so a person's likelihood depends on their own rounds
//! alone, and is as smooth in the parameters as the policy is.

use rand::seq::SliceRandom;
use sbn_core::lanes::Real;
use sbn_core::random::Stream;

/// Points that have, in each dimension, one in each of as many equal parts of the unit interval.
pub(crate) struct LatinHypercube<R> {
    stream: Stream,
    points: usize,
    /// Dimension by dimension.
    values: Vec<f64>,
    point: Vec<R>,
}

impl<R: Real> LatinHypercube<R> {
    pub fn new(points: usize) -> Self {
        Self { stream: Stream::new(0, [0; 3]), points, values: Vec::new(), point: Vec::new() }
    }

    /// Draws new points, and gives their coordinates dimension by dimension.
    pub fn draw(&mut self, dimensions: usize) -> &[f64] {
        self.values.resize(self.points * dimensions, 0.0);
        for values in self.values.chunks_exact_mut(self.points) {
            for (part, value) in values.iter_mut().enumerate() {
                *value = (part as f64 + self.stream.uniform()) / self.points as f64;
            }
            values.shuffle(&mut self.stream);
        }
        &self.values
    }

    #[inline(always)]
    pub fn point(&mut self, point: usize) -> &[R] {
        self.point.clear();
        for values in self.values.chunks_exact(self.points) {
            self.point.push(R::splat(values[point]));
        }
        &self.point
    }
}
