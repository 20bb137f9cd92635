//! Brent's two searches, over a range of precisions.

use std::cell::RefCell;

use basin::{
    BoxBounds, Brent, BrentRoot, ConstraintDescription, ConstraintSet, ConstraintSolveError,
    Constraints, CostFunction, Executor, PointState, RootError,
};

use crate::QreError;
use crate::error::invalid;

/// Both searches need finite values, and a choice that is ruled out has no finite logarithm.
const LOWEST: f64 = -1e300;

struct Hill<F> {
    ends: [f64; 2],
    height: RefCell<F>,
}

impl<F> Constraints for Hill<F> {
    type Set = ConstraintSet<BoxBounds<f64>>;

    fn constraints(&self) -> <Self::Set as ConstraintDescription>::Borrowed<'_> {
        ConstraintSet::new().with_bounds(BoxBounds::new(Some(&self.ends[0]), Some(&self.ends[1])))
    }
}

impl<F: FnMut(f64) -> Result<f64, QreError>> CostFunction for Hill<F> {
    type Param = f64;
    type Output = f64;
    type Error = QreError;

    fn cost(&self, &precision: &f64) -> Result<f64, QreError> {
        Ok(-self.height.borrow_mut()(precision)?.max(LOWEST))
    }
}

/// The highest point between two precisions, the lower first, and its height.
pub(super) fn summit(
    ends: [f64; 2],
    mut height: impl FnMut(f64) -> Result<f64, QreError>,
) -> Result<(f64, f64), QreError> {
    if ends[0] >= ends[1] {
        return Ok((ends[0], height(ends[0])?));
    }
    // Any closer, and rounding would decide which point is higher.
    let solver = Brent::new().with_absolute_position_tolerance(1e-7 * ends[1]);
    let hill = Hill { ends, height: RefCell::new(height) };
    match Executor::new(hill, solver, PointState::new(ends[0])).max_iter(200).run() {
        Ok(found) => {
            Ok(found.into_state().best().map_or((ends[0], LOWEST), |(&at, cost)| (at, -cost)))
        }
        Err(ConstraintSolveError::Evaluation(error)) => Err(error),
        Err(error) => invalid(error.to_string()),
    }
}

/// Where a height falls below 0, between a precision where it is not below and one where it is.
pub(super) fn crossing(
    [inside, outside]: [f64; 2],
    mut height: impl FnMut(f64) -> Result<f64, QreError>,
) -> Result<f64, QreError> {
    let search = BrentRoot::new(inside.min(outside), inside.max(outside))
        .with_absolute_position_tolerance(1e-9 * (outside - inside).abs());
    match search.solve(|precision| Ok(height(precision)?.max(LOWEST))) {
        Ok(found) => Ok(found.root()),
        Err(RootError::Evaluation(error)) => Err(error),
        // Only rounding can put `inside` below 0 too.
        Err(_) => Ok(inside),
    }
}
