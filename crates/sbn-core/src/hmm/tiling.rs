//! Rows and matrices over the states, laid out for the vector registers.

use std::marker::PhantomData;

use fearless_simd::prelude::*;

use super::LARGEST_BACKWARD;
use super::size::Size;

/// A row is some tiles, padded with zeros; a tile is as much as the registers can sum at once. A
/// matrix holds, for each tile of targets, a tile for each source.
pub(super) trait Tiling: Copy + Send + 'static {
    type Tile: Copy + Send;
    type Tiles: Size;
    /// Whether a row is one vector, so that a step waits on latency and not on arithmetic.
    const NARROW: bool;

    fn tiles(self) -> Self::Tiles;
    /// The tiles in a matrix.
    fn area(self) -> usize;
    fn splat(self, value: f64) -> Self::Tile;
    fn vectorize<T>(self, work: impl FnOnce() -> T) -> T;
    fn of_state(self, row: &mut [Self::Tile], state: usize) -> &mut f64;
    fn of_move(self, matrix: &mut [Self::Tile], source: usize, target: usize) -> &mut f64;

    /// `out = (weights * matrix)`, times `factors` state by state.
    fn multiply(
        self,
        weights: &[Self::Tile],
        matrix: &[Self::Tile],
        factors: &[Self::Tile],
        out: &mut [Self::Tile],
    );
    /// `sums += left * right`, state by state.
    fn add_product(self, left: &[Self::Tile], right: &[Self::Tile], sums: &mut [Self::Tile]);
    /// Adds to a matrix the outer product of each row of `sources` with its row of `targets`.
    fn add_outer_products(
        self,
        sources: &[Self::Tile],
        targets: &[Self::Tile],
        matrix: &mut [Self::Tile],
    );
    fn all_below(self, row: &[Self::Tile], bound: f64) -> bool;
    fn sum(self, row: &[Self::Tile]) -> f64;
    fn rescale(self, row: &mut [Self::Tile], factor: f64);
}

/// Tiles of `T` vectors `F`. Outer products are summed for `G` sources at a time.
#[derive(Clone, Copy)]
pub(super) struct Tiles<S, F, const T: usize, const G: usize, N> {
    simd: S,
    states: usize,
    tiles: N,
    vectors: PhantomData<F>,
}

impl<S: Simd, F: SimdFloat<S, Element = f64>, const T: usize, const G: usize, N: Size>
    Tiles<S, F, T, G, N>
{
    pub fn new(simd: S, states: usize, tiles: N) -> Self {
        Self { simd, states, tiles, vectors: PhantomData }
    }

    /// The number of states with the padding.
    #[inline(always)]
    fn width(self) -> usize {
        self.tiles.get() * T * F::LEN
    }

    /// The tile, vector and lane of a state.
    #[inline(always)]
    fn place(state: usize) -> (usize, usize, usize) {
        (state / (T * F::LEN), state / F::LEN % T, state % F::LEN)
    }
}

impl<S: Simd, F: SimdFloat<S, Element = f64>, const T: usize, const G: usize, N: Size> Tiling
    for Tiles<S, F, T, G, N>
{
    type Tile = [F; T];
    type Tiles = N;
    const NARROW: bool = T == 1;

    #[inline(always)]
    fn tiles(self) -> N {
        self.tiles
    }

    #[inline(always)]
    fn area(self) -> usize {
        self.tiles.get() * self.width()
    }

    #[inline(always)]
    fn splat(self, value: f64) -> [F; T] {
        [F::splat(self.simd, value); T]
    }

    #[inline(always)]
    fn vectorize<R>(self, work: impl FnOnce() -> R) -> R {
        self.simd.vectorize(work)
    }

    fn of_state(self, row: &mut [[F; T]], state: usize) -> &mut f64 {
        let (tile, vector, lane) = Self::place(state);
        &mut row[tile][vector][lane]
    }

    fn of_move(self, matrix: &mut [[F; T]], source: usize, target: usize) -> &mut f64 {
        let (tile, vector, lane) = Self::place(target);
        &mut matrix[tile * self.width() + source][vector][lane]
    }

    #[inline(always)]
    fn multiply(
        self,
        weights: &[[F; T]],
        matrix: &[[F; T]],
        factors: &[[F; T]],
        out: &mut [[F; T]],
    ) {
        let used = if T > 2 { self.states.div_ceil(F::LEN) } else { T };
        let weights = &weights.as_flattened()[..used];
        for ((out, factors), columns) in
            out.iter_mut().zip(factors).zip(matrix.chunks_exact(self.width()))
        {
            // Two sums halve the chain of dependent additions. Adding to -0 costs nothing.
            let mut sums = [self.splat(-0.0); 2];
            for (weights, rows) in weights.iter().zip(columns.chunks_exact(F::LEN)) {
                for (lane, row) in rows.iter().enumerate() {
                    let (weight, sum) = (F::splat(self.simd, weights[lane]), &mut sums[lane % 2]);
                    for v in 0..T {
                        // Factors applied to the matrix are off the chain from step to step.
                        let entries = if Self::NARROW { row[v] * factors[v] } else { row[v] };
                        sum[v] = entries.mul_add(weight, sum[v]);
                    }
                }
            }
            for v in 0..T {
                let sum = sums[0][v] + sums[1][v];
                out[v] = if Self::NARROW { sum } else { sum * factors[v] };
            }
        }
    }

    #[inline(always)]
    fn add_product(self, left: &[[F; T]], right: &[[F; T]], sums: &mut [[F; T]]) {
        let factors = left.as_flattened().iter().zip(right.as_flattened());
        for (sum, (&left, &right)) in sums.as_flattened_mut().iter_mut().zip(factors) {
            *sum += left * right;
        }
    }

    #[inline(always)]
    fn add_outer_products(self, sources: &[[F; T]], targets: &[[F; T]], matrix: &mut [[F; T]]) {
        let tiles = self.tiles.get();
        for (tile, columns) in matrix.chunks_exact_mut(self.width()).enumerate() {
            let groups = columns.as_chunks_mut::<G>().0.iter_mut();
            for (group, totals) in groups.take(self.states.div_ceil(G)).enumerate() {
                let (source_tile, vector, lane) = Self::place(G * group);
                let mut sums = *totals;
                for (source, target) in sources.chunks_exact(tiles).zip(targets.chunks_exact(tiles))
                {
                    let (source, target) = (&source[source_tile][vector], target[tile]);
                    for (offset, sum) in sums.iter_mut().enumerate() {
                        let weight = F::splat(self.simd, source[lane + offset]);
                        for v in 0..T {
                            // An addition is a shorter link in the chain than a fused one.
                            sum[v] = if Self::NARROW {
                                sum[v] + target[v] * weight
                            } else {
                                target[v].mul_add(weight, sum[v])
                            };
                        }
                    }
                }
                *totals = sums;
            }
        }
    }

    #[inline(always)]
    fn all_below(self, row: &[[F; T]], bound: f64) -> bool {
        let mut largest = row[0][0];
        for &vector in &row.as_flattened()[1..] {
            largest = largest.max(vector);
        }
        largest.simd_lt(bound).all_true()
    }

    #[inline(always)]
    fn sum(self, row: &[[F; T]]) -> f64 {
        let mut total = 0.0;
        for vector in row.as_flattened() {
            total += vector.reduce_sum();
        }
        total
    }

    #[inline(always)]
    fn rescale(self, row: &mut [[F; T]], factor: f64) {
        for vector in row.as_flattened_mut() {
            *vector = (*vector * factor).min(LARGEST_BACKWARD);
        }
    }
}
