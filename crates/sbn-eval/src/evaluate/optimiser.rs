//! Derivative-free minimisation on the unit cube.

use std::cell::RefCell;
use std::f64::consts::PI;

use basin::{CostFunction, EvaluationKind, Executor, NelderMead, SimplexProgress, Termination};

use super::SearchStop;
use crate::EvalError;

/// The first simplex is about as wide as the coarse grid's step, so it sees past the roughness
/// that a finite number of runs leaves.
const FIRST_STEP: f64 = 0.15;
const SMALLEST_SIMPLEX: f64 = 0.01;

pub(super) fn most_evaluations(dimensions: usize) -> usize {
    60 * dimensions
}

struct Problem<F>(RefCell<F>);

/// Folds all of space smoothly into the cube. Clipping or reflecting would put a crease in the cost
/// at each face, where the simplex collapses short of the minimum.
fn inside(point: &[f64]) -> Vec<f64> {
    point.iter().map(|coordinate| (1.0 - libm::cos(PI * coordinate)) / 2.0).collect()
}

impl<F: FnMut(&[f64]) -> Result<f64, EvalError>> CostFunction for Problem<F> {
    type Param = Vec<f64>;
    type Output = f64;
    type Error = EvalError;

    fn cost(&self, point: &Vec<f64>) -> Result<f64, EvalError> {
        self.0.borrow_mut()(&inside(point))
    }
}

/// The best point that Nelder-Mead finds from `start`.
pub(super) fn minimise(
    start: &[f64],
    cost: impl FnMut(&[f64]) -> Result<f64, EvalError>,
) -> Result<(Vec<f64>, SearchStop), EvalError> {
    let start: Vec<f64> =
        start.iter().map(|coordinate| libm::acos(1.0 - 2.0 * coordinate) / PI).collect();
    let mut simplex = vec![start.clone(); start.len() + 1];
    for (axis, vertex) in simplex[1..].iter_mut().enumerate() {
        vertex[axis] += FIRST_STEP.copysign(0.5 - start[axis]);
    }
    let solver = NelderMead::new()
        .with_absolute_simplex_size_tolerance(SMALLEST_SIMPLEX)
        .with_relative_simplex_size_tolerance(None)
        .with_absolute_simplex_cost_tolerance(None)
        .with_relative_simplex_cost_tolerance(None);
    let result =
        Executor::new(Problem(RefCell::new(cost)), solver, SimplexProgress::from_simplex(simplex))
            .max_evaluations(EvaluationKind::Cost, most_evaluations(start.len()) as u64)
            .run()?;
    let converged = matches!(result.report.termination, Termination::Converged(_));
    Ok((
        inside(result.param()),
        if converged { SearchStop::Converged } else { SearchStop::EvaluationLimit },
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_minimum_inside_and_on_a_face() {
        let bowl = |x: &[f64]| Ok((x[0] - 0.3).powi(2) + 4.0 * (x[1] - x[0] - 0.4).powi(2) + x[2]);
        let (point, stop) = minimise(&[0.5; 3], bowl).unwrap();
        assert_eq!(stop, SearchStop::Converged);
        assert!(
            point.iter().zip([0.3, 0.7, 0.0]).all(|(found, best)| (found - best).abs() < 0.03),
            "{point:?}"
        );
    }

    #[test]
    fn says_when_it_runs_out_of_evaluations() {
        let mut calls = 0.0;
        let ever_better = |_: &[f64]| {
            calls += 1.0;
            Ok(-calls)
        };
        assert_eq!(minimise(&[0.5; 2], ever_better).unwrap().1, SearchStop::EvaluationLimit);
    }
}
