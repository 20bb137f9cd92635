//! Newton's method on the scores, cooling by stages when it must.
//!
//! Every step is a full one. A search along it would reject the best steps at low temperature,
//! where the duality gap magnifies their small second-order error by the coupling. If the gap does
//! not fall from the second step on, the stage is retried at a higher temperature.

use sbn_core::lanes::{Pack, Vector};

use super::conjugate::Conjugate;
use super::packs::at;
use super::pair::Pair;
use super::strategy::Distance;
use super::{Report, direct};
use crate::{QreError, Stop};

/// A stage above the temperatures asked for ends at this residual, and this gap per temperature.
/// If cooling fails, it starts over with the stricter residual.
const STAGE_TOLERANCES: [f64; 2] = [0.1, 1e-6];
const STAGE_GAP: f64 = 3e-3;
const MOST_STEPS_IN_A_STAGE: usize = 30;
/// A duality gap this small, per unit of temperature, no longer shows progress.
const NEGLIGIBLE_GAP: f64 = 1e-12;
/// How much hotter the next try is until one succeeds, and at most how much cooler after that.
const HEATING: f64 = 8.0;
const FASTEST_COOLING: f64 = 16.0;
/// The most sequences for which sparse LU takes over from conjugate gradients.
const LARGEST_FACTORED: usize = 20_000;

/// How the linear system is solved.
#[derive(Clone, Debug, Default)]
pub(super) struct Linear {
    pub factoring: bool,
    conjugate: Conjugate,
}

impl Linear {
    /// If conjugate gradients run out of iterations, this fails, and the next call factors.
    pub fn solve<V: Vector>(&mut self, pair: &mut Pair, tolerance: f64) -> bool {
        if self.factoring {
            return direct::solve(pair);
        }
        let sequences: usize = pair.sides.iter().map(|side| side.strategy.tree.slots.len()).sum();
        if sequences > LARGEST_FACTORED {
            return self.conjugate.solve::<V>(pair, tolerance, 20_000);
        }
        self.factoring = !self.conjugate.solve::<V>(pair, tolerance, 100 + 2 * sequences);
        !self.factoring
    }
}

pub(super) struct Newton<'a, 'b> {
    pub pair: &'a mut Pair<'b>,
    pub linear: &'a mut Linear,
    pub most_steps: usize,
    pub steps: usize,
}

impl Newton<'_, '_> {
    /// Starts from the present strategies.
    pub fn solve<V: Vector>(mut self, tolerance: f64) -> Result<Report, QreError> {
        let mut outcome = self.stage::<V>(tolerance, STAGE_GAP);
        if outcome.is_none() {
            let wanted = self.pair.sides.each_ref().map(|side| side.strategy.temperatures.clone());
            outcome = STAGE_TOLERANCES
                .into_iter()
                .find_map(|loose| self.cool::<V>([loose, tolerance], &wanted));
            self.heat(&wanted, 0.0);
        }
        match outcome {
            Some(distance) => {
                let stop = Stop::at_rest(distance.residual, tolerance, self.steps)?;
                Ok(Report::new(distance, stop, self.steps, self.pair))
            }
            None => {
                let (residual, iterations) = (self.pair.check::<V>().residual, self.steps);
                let cause = "the temperature is too low for these payoffs";
                Err(QreError::NotConverged { residual, tolerance, iterations, cause })
            }
        }
    }

    /// Raises the temperatures that are below a floor. Scaling them all would move the values of hot
    /// information sets by far more than cold ones above them can follow.
    fn heat(&mut self, wanted: &[Vec<Pack>; 2], floor: f64) {
        for (side, wanted) in self.pair.sides.iter_mut().zip(wanted) {
            for (pack, wanted) in side.strategy.temperatures.iter_mut().zip(wanted) {
                *pack = Pack(wanted.0.map(|temperature| temperature.max(floor)));
            }
        }
    }

    /// Lowers the floor by stages. It is `factor` times the lowest temperature wanted.
    fn cool<V: Vector>(
        &mut self,
        [loose, tolerance]: [f64; 2],
        wanted: &[Vec<Pack>; 2],
    ) -> Option<Distance> {
        let strategies = self.pair.sides.iter().map(|side| &side.strategy);
        let all = strategies
            .flat_map(|own| own.tree.places.iter().map(|&place| at(&own.temperatures, place)));
        let [coldest, hottest] =
            [f64::min, f64::max].map(|extreme| all.clone().reduce(extreme).unwrap_or(1.0));

        let (mut factor, mut cooling, mut solved) = (HEATING, 4.0f64, None);
        loop {
            self.heat(wanted, factor * coldest);
            // The gap is mostly that of the hottest information sets, but the coldest must be close too.
            let gap = (STAGE_GAP * factor * coldest / hottest).clamp(NEGLIGIBLE_GAP, STAGE_GAP);
            self.pair.restore::<V>(solved.as_ref().map(|(_, behaviour)| behaviour));
            let (before, factoring) = (self.steps, self.linear.factoring);
            let outcome = self.stage::<V>(if factor == 1.0 { tolerance } else { loose }, gap);
            match outcome {
                Some(_) if factor == 1.0 => return outcome,
                Some(_) => {
                    solved = Some((factor, self.pair.save()));
                    if self.steps - before <= 3 {
                        cooling = (cooling * cooling.sqrt()).min(FASTEST_COOLING);
                    }
                }
                None if self.steps >= self.most_steps || cooling < 1.001 => return outcome,
                None if self.linear.factoring != factoring => {}
                None => {
                    cooling = solved.as_ref().map_or(cooling, |(last, _)| (last / factor).sqrt());
                }
            }
            factor = match solved {
                Some((last, _)) => (last / cooling).max(1.0),
                None => factor * HEATING,
            };
        }
    }

    /// Steps until the strategies are close enough, or at rest. Gives nothing if they are lost.
    fn stage<V: Vector>(&mut self, tolerance: f64, gap: f64) -> Option<Distance> {
        let (mut distance, mut idle_steps) = (self.pair.check::<V>(), 0);
        let mut least = distance.residual;
        for step in 0..MOST_STEPS_IN_A_STAGE {
            sbn_core::interrupt::check();
            let close = distance.residual <= tolerance && distance.gap <= gap * distance.weight;
            // The residual is blind to the logarithms of rare actions, which one step puts right.
            if (close && step > 0) || (idle_steps >= 3 && distance.residual <= 2.0 * least) {
                return Some(distance);
            } else if self.steps >= self.most_steps {
                break;
            }
            self.steps += 1;
            // No more accurate than the step's own error, nor than the tolerance needs.
            let accuracy =
                (0.3 * distance.residual).max(0.1 * tolerance / distance.residual).min(0.1);
            if !self.linear.solve::<V>(self.pair, accuracy) {
                break;
            }
            for side in &mut self.pair.sides {
                side.strategy.add_own_scores::<V>(&mut side.step);
                std::mem::swap(&mut side.strategy.logarithms, &mut side.step);
                side.strategy.respond::<V>();
            }
            let last = std::mem::replace(&mut distance, self.pair.check::<V>());
            if distance.gap <= NEGLIGIBLE_GAP * distance.weight {
                idle_steps = if distance.residual < least / 2.0 { 0 } else { idle_steps + 1 };
            } else if !distance.gap.is_finite() || (step > 0 && distance.gap >= last.gap) {
                break;
            }
            least = least.min(distance.residual);
        }
        None
    }
}
