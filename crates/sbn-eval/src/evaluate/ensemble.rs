//! A search for many parameters, whose residuals are simulated and so are rough.
//!
//! It is Gauss-Newton on a cloud of points, as in iterated ensemble Kalman inversion: the slopes are
//! regressed from the cloud, which then moves and takes the shape of the posterior. A normal prior
//! about the middle of the ranges holds what the statistics leave open. Defaults play no part.

use nalgebra::{DMatrix, DVector};
use sbn_core::distribution::sample_normal;
use sbn_core::random::Stream;

use crate::EvalError;

/// Points drawn from the prior, and how many of the best are averaged for a start.
pub(super) const SCOUTS: usize = 80;
const BEST_SCOUTS: usize = 3;
pub(super) const STEPS: usize = 12;
/// The answer is the mean of the last few, which cancels some Monte Carlo error.
const AVERAGED: usize = 3;
const PAIRS: usize = 20;
/// The prior's standard deviation, as a share of a range.
const PRIOR: f64 = 0.25;
/// The cloud's width, as a share of the posterior's. A wider one is too curved to regress on.
const WIDTH: f64 = 0.5;
/// In widths of the cloud.
const LONGEST_STEP: f64 = 3.0;

pub(super) fn points_in_a_step(dimensions: usize) -> usize {
    2 * PAIRS.max(dimensions)
}

fn normals(rows: usize, columns: usize, draws: &mut Stream) -> DMatrix<f64> {
    DMatrix::from_fn(rows, columns, |_, _| sample_normal(draws.uniform(), draws.uniform()))
}

/// A position in the unit cube, from standard deviations of the prior.
fn position(scores: impl IntoIterator<Item = f64>) -> Vec<f64> {
    scores.into_iter().map(|score| (0.5 + PRIOR * score).clamp(1e-3, 1.0)).collect()
}

/// Positions to try first.
pub(super) fn scouts(dimensions: usize, seed: u64) -> Vec<Vec<f64>> {
    let scores = normals(dimensions, SCOUTS, &mut Stream::new(seed, [0; 3])) * 0.9;
    scores.column_iter().map(|scores| position(scores.iter().copied())).collect()
}

/// `scouts` come with their losses. `residuals` gives those of some positions in a numbered step.
pub(super) fn minimise(
    mut scouts: Vec<(f64, &[f64])>,
    seed: u64,
    mut residuals: impl FnMut(usize, &[Vec<f64>]) -> Result<Vec<Vec<f64>>, EvalError>,
) -> Result<Vec<f64>, EvalError> {
    scouts.sort_by(|one, other| one.0.total_cmp(&other.0));
    let (size, mut draws) = (scouts[0].1.len(), Stream::new(seed, [1, 0, 0]));
    let (pairs, identity) = (points_in_a_step(size) / 2, DMatrix::<f64>::identity(size, size));
    let mut centre = DVector::from_fn(size, |axis, _| {
        scouts[..BEST_SCOUTS].iter().map(|(_, at)| (at[axis] - 0.5) / PRIOR).sum::<f64>()
            / BEST_SCOUTS as f64
    });
    // The cloud is `centre + root.transpose().inverse() * direction`.
    let (mut root, mut precision, mut answer) =
        (&identity / WIDTH, identity.clone(), DVector::zeros(size));
    for step in 0..STEPS {
        let directions =
            normals(pairs, size, &mut draws).qr().q().transpose() * (pairs as f64).sqrt();
        let offsets =
            root.tr_solve_lower_triangular(&directions).unwrap_or_else(|| directions.clone());
        let cloud = offsets.column_iter().flat_map(|offset| [&centre + offset, &centre - offset]);
        let found = residuals(
            step,
            &cloud.map(|scores| position(scores.iter().copied())).collect::<Vec<_>>(),
        )?;
        let found = DMatrix::from_fn(found[0].len(), found.len(), |statistic, point| {
            found[point][statistic]
        });
        let gaps = DMatrix::from_fn(found.nrows(), pairs, |row, pair| {
            found[(row, 2 * pair)] - found[(row, 2 * pair + 1)]
        });
        let slopes = gaps * directions.transpose() * root.transpose() / (2 * pairs) as f64;
        let variance = (found.norm_squared() / found.len() as f64).max(1e-300);
        let latest = slopes.tr_mul(&slopes) / variance + &identity;
        precision = if step == 0 { latest } else { (precision + latest) / 2.0 };
        if let Some(factors) = precision.clone().cholesky() {
            let back = factors.solve(&(slopes.tr_mul(&found.column_mean()) / variance + &centre));
            centre -= &back * (LONGEST_STEP / root.tr_mul(&back).norm()).min(1.0);
            root = factors.l() / WIDTH;
        }
        if step >= STEPS - AVERAGED {
            answer += &centre / AVERAGED as f64;
        }
    }
    Ok(position(answer.iter().copied()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn solves_a_curved_system_in_twelve_dimensions() {
        let truth: Vec<f64> = (0..12).map(|axis| 0.25 + 0.04 * f64::from(axis)).collect();
        let mixing = normals(60, 12, &mut Stream::new(1, [0; 3]));
        let predict = |at: &[f64]| {
            (&mixing * DVector::from_column_slice(at).add_scalar(-0.5)).map(libm::tanh)
        };
        let residuals = |at: &Vec<f64>| (predict(at) - predict(&truth)).as_slice().to_vec();
        let tried = scouts(12, 0);
        let loss = |at| residuals(at).iter().map(|residual| residual * residual).sum();
        let tried = tried.iter().map(|at| (loss(at), &at[..])).collect();
        let found =
            minimise(tried, 0, |_, cloud| Ok(cloud.iter().map(residuals).collect())).unwrap();
        assert!(
            found.iter().zip(&truth).all(|(found, truth)| (found - truth).abs() < 0.01),
            "{found:?}"
        );
    }
}
