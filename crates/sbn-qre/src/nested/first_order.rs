//! The method of Chambolle and Pock (2016) as Ling, Fang and Kolter use it, forward and backward.
//!
//! Each player in turn moves their scores `d` part of the way to what the other's plan pays, and
//! responds. The second sees the first's plan extrapolated. The backward pass is a second saddle
//! problem: the same steps with `H` for the response, and with `r` added.

use sbn_core::lanes::{Pack, Vector};
use sbn_core::random::Stream;

use super::Report;
use super::packs::{at_mut, blend, largest};
use super::pair::{Pair, Side};
use crate::{QreError, Stop};

const CHECK_EVERY: usize = 5;
const LONGEST_STEP: f64 = 100.0;
/// After so many iterations, over the step if that is below 1, without a new lowest gap, the
/// longest step is halved. Nearly pure play shows no coupling, and could otherwise cycle for ever.
const PATIENCE: f64 = 20.0;

/// The step size: the one given, or 0.9 over the coupling, which power iteration keeps track of.
struct Pace {
    given: Option<f64>,
    longest: f64,
    probe: Vec<Pack>,
}

impl Pace {
    fn new<V: Vector>(pair: &mut Pair, given: Option<f64>) -> Self {
        let (tree, mut draws) = (pair.sides[0].strategy.tree, Stream::new(0, [0; 3]));
        let mut pace = Self { given, longest: LONGEST_STEP, probe: tree.zeros() };
        if given.is_none() {
            tree.slots
                .iter()
                .for_each(|&slot| *at_mut(&mut pace.probe, slot) = draws.uniform() - 0.5);
            (0..CHECK_EVERY).for_each(|_| _ = pace.step::<V>(pair));
        }
        pace
    }

    /// Spoils the players' `scores` and `plan`.
    fn step<V: Vector>(&mut self, pair: &mut Pair) -> f64 {
        if let Some(given) = self.given {
            return given;
        }
        let [first, second] = &mut pair.sides;
        let before = first.strategy.differentiate::<V>(&mut self.probe, &mut first.plan);
        pair.payoffs.set::<V>(1, &first.plan, &mut second.scores);
        let after = second.strategy.differentiate::<V>(&mut second.scores, &mut second.plan);
        if before > 0.0 && after > 0.0 {
            pair.payoffs.set::<V>(0, &second.plan, &mut first.scores);
            // A little of the old probe keeps every direction alive as the strategies change.
            blend::<V>(
                &mut self.probe,
                0.01 / before.sqrt(),
                &first.scores,
                -before.sqrt() / after,
            );
        }
        (0.9 * (before / after).sqrt()).min(self.longest)
    }
}

/// One step for both. Each side's `plan` is what `respond` makes of its `step`, before and after.
/// The first's `scores` end as its extrapolated plan.
fn iterate<V: Vector>(pair: &mut Pair, size: f64, linear: bool) {
    let keep = 1.0 / (1.0 + size);
    let take_turn = |side: &mut Side| {
        if linear {
            blend::<V>(&mut side.scores, 1.0, &side.misfit, 1.0);
        }
        blend::<V>(&mut side.step, keep, &side.scores, 1.0 - keep);
        side.scores.copy_from_slice(&side.plan);
        if linear {
            side.strategy.differentiate::<V>(&mut side.step, &mut side.plan);
        } else {
            side.strategy.logarithms.copy_from_slice(&side.step);
            side.strategy.respond::<V>();
            side.plan.copy_from_slice(&side.strategy.plan);
        }
        blend::<V>(&mut side.scores, -1.0, &side.plan, 2.0);
    };
    let [first, second] = &mut pair.sides;
    pair.payoffs.set::<V>(0, &second.plan, &mut first.scores);
    take_turn(first);
    pair.payoffs.set::<V>(1, &first.scores, &mut second.scores);
    take_turn(second);
}

pub(super) fn solve<V: Vector>(
    pair: &mut Pair,
    step: Option<f64>,
    tolerance: f64,
    most: usize,
) -> Result<Report, QreError> {
    for side in &mut pair.sides {
        side.step.fill(Pack::default());
        side.strategy.add_own_scores::<V>(&mut side.step);
    }
    let (mut pace, mut iterations) = (Pace::new::<V>(pair, step), 0);
    let (mut least_gap, mut idle) = (f64::INFINITY, 0.0);
    loop {
        sbn_core::interrupt::check();
        let distance = pair.check::<V>();
        if distance.residual <= tolerance {
            return Ok(Report::new(distance, Stop::Converged, iterations, pair));
        } else if iterations >= most {
            let cause = "try a shorter step, more iterations or Newton's method";
            return Err(QreError::NotConverged {
                residual: distance.residual,
                tolerance,
                iterations,
                cause,
            });
        }
        let size = pace.step::<V>(pair);
        idle =
            if distance.gap < least_gap { 0.0 } else { idle + CHECK_EVERY as f64 * size.min(1.0) };
        least_gap = least_gap.min(distance.gap);
        if idle > PATIENCE && distance.gap > 1e-12 * distance.weight {
            (pace.longest, idle) = (pace.longest / 2.0, 0.0);
        }
        pair.sides.iter_mut().for_each(|side| side.plan.copy_from_slice(&side.strategy.plan));
        (0..CHECK_EVERY).for_each(|_| iterate::<V>(pair, size, false));
        iterations += CHECK_EVERY;
    }
}

/// Solves the linear system. Fails after `most` iterations.
pub(super) fn solve_linear<V: Vector>(
    pair: &mut Pair,
    step: Option<f64>,
    tolerance: f64,
    most: usize,
) -> bool {
    let size = Pace::new::<V>(pair, step).step::<V>(pair);
    for side in &mut pair.sides {
        side.step.fill(Pack::default());
        side.plan.fill(Pack::default());
    }
    (0..most.div_ceil(CHECK_EVERY)).any(|_| {
        (0..CHECK_EVERY).for_each(|_| iterate::<V>(pair, size, true));
        let [mut change, mut whole] = [0.0f64; 2];
        for side in &mut pair.sides {
            blend::<V>(&mut side.scores, 1.0, &side.plan, -1.0);
            (change, whole) = (change.max(largest(&side.scores)), whole.max(largest(&side.plan)));
        }
        whole.is_finite() && change * (1.0 + size) <= tolerance * size * whole
    })
}
