//! Solves a sequence form again and again, each time from the last answer, on one thread.

use sbn_core::lanes::{Kernel, Pack, Vector, dispatch};

use super::newton::{Linear, Newton};
use super::packs::{at, at_mut};
use super::pair::Pair;
use super::strategy::Distance;
use super::{Entry, Method, Report, SequenceForm, Settings, first_order};
use crate::error::{check_length, check_limit, check_range, invalid};
use crate::game::check_payoff;
use crate::stop::check_tolerance;
use crate::{QreError, Stop};

/// Behaviour to start from, as [`Solver::save`] gives it.
#[derive(Clone, Debug)]
pub struct WarmStart([Vec<Pack>; 2]);

impl WarmStart {
    /// Its size in memory.
    pub fn bytes(&self) -> usize {
        self.0.iter().map(|packs| size_of_val(&packs[..])).sum()
    }
}

/// Finds the equilibrium of a [`SequenceForm`] at given temperatures, and its gradients.
#[derive(Clone, Debug)]
pub struct Solver<'a> {
    form: &'a SequenceForm,
    settings: Settings,
    pub(super) pair: Pair<'a>,
    pub(super) linear: Linear,
}

/// An equilibrium, borrowed from the [`Solver`] that found it.
#[derive(Debug)]
pub struct Equilibrium<'s, 'a> {
    /// How it was found.
    pub report: Report,
    pub(super) solver: &'s mut Solver<'a>,
}

impl<'a> Solver<'a> {
    /// The lowest and the highest temperature.
    pub const TEMPERATURES: [f64; 2] = [1e-120, 1e120];

    /// A solver that starts from uniform play.
    pub fn new(form: &'a SequenceForm, settings: Settings) -> Result<Self, QreError> {
        check_tolerance(settings.tolerance)?;
        if let Method::FirstOrder { step: Some(step) } = settings.method {
            check_range("the step", step, [1e-9, 1e9])?;
        }
        Ok(Self { form, settings, pair: Pair::new(form), linear: Linear::default() })
    }

    pub(super) fn settings(&self) -> Settings {
        self.settings
    }

    /// From now on the payoffs are the form's plus these amounts.
    pub fn shift_payoffs(
        &mut self,
        shifts: impl IntoIterator<Item = (Entry, f64)>,
    ) -> Result<(), QreError> {
        let values = self.pair.payoffs.values.to_mut();
        values.copy_from_slice(&self.form.matrix.values);
        for (Entry(place), shift) in shifts {
            check_payoff(shift)?;
            check_limit(
                "an entry's place",
                place as usize + 1,
                size_of_val(&values[..]) / size_of::<f64>(),
            )?;
            *at_mut(values, place) += shift;
        }
        Ok(())
    }

    /// The last answer, to start from later.
    pub fn save(&self) -> WarmStart {
        WarmStart(self.pair.save())
    }

    /// Starts the next solve from saved behaviour, or from uniform play.
    pub fn start_from(&mut self, start: Option<&WarmStart>) -> Result<(), QreError> {
        for (player, side) in self.pair.sides.iter_mut().enumerate() {
            let logarithms = &mut side.strategy.logarithms;
            match start.map(|start| &start.0[player]) {
                None => logarithms.fill(Pack::default()),
                Some(saved) if saved.len() == logarithms.len() => logarithms.copy_from_slice(saved),
                Some(_) => return invalid("the warm start is from another game"),
            }
        }
        Ok(())
    }

    /// The equilibrium at one temperature for all decisions, or at one for each: the first player's
    /// and then the second's.
    pub fn solve(&mut self, temperatures: &[f64]) -> Result<Equilibrium<'_, 'a>, QreError> {
        sbn_core::interrupt::check();
        if temperatures.len() != 1 {
            check_length("temperatures", temperatures.len(), self.form.infosets())?;
        }
        temperatures
            .iter()
            .try_for_each(|&each| check_range("a temperature", each, Self::TEMPERATURES))?;
        let mut given = temperatures.iter().cycle();
        for strategy in self.pair.sides.iter_mut().map(|side| &mut side.strategy) {
            for (&place, &temperature) in strategy.tree.places.iter().zip(&mut given) {
                *at_mut(&mut strategy.temperatures, place) = temperature;
            }
            for (bundle, pack) in strategy.tree.bundles.iter().zip(&mut strategy.temperatures) {
                if bundle.along > 0 {
                    *pack = Pack::splat(pack.0[0]);
                }
            }
        }
        match dispatch(Forward(self)) {
            Ok(report) => Ok(Equilibrium { report, solver: self }),
            Err(error) => self.start_from(None).and(Err(error)),
        }
    }
}

struct Forward<'s, 'a>(&'s mut Solver<'a>);

impl Kernel for Forward<'_, '_> {
    type Output = Result<Report, QreError>;

    #[inline(always)]
    fn run<V: Vector>(self) -> Self::Output {
        let Solver { settings: Settings { method, tolerance, iterations }, pair, linear, .. } =
            self.0;
        (pair.payoffs.products, linear.factoring) = (0, *method == Method::Direct);
        if pair.is_solitary() {
            pair.choose_alone::<V>();
            return Ok(Report::new(Distance::default(), Stop::Converged, 0, pair));
        }
        pair.sides.iter_mut().for_each(|side| side.strategy.adopt::<V>());
        match *method {
            Method::FirstOrder { step } => {
                first_order::solve::<V>(pair, step, *tolerance, iterations.unwrap_or(100_000))
            }
            Method::Newton | Method::Direct => {
                Newton { pair, linear, most_steps: iterations.unwrap_or(2000), steps: 0 }
                    .solve::<V>(*tolerance)
            }
        }
    }
}

impl Equilibrium<'_, '_> {
    /// The probability of each action, as [`Game`](crate::Game) orders them.
    pub fn profile(&self) -> Vec<f64> {
        let strategies = self.solver.pair.sides.iter().map(|side| &side.strategy);
        strategies
            .flat_map(|own| (1..own.tree.slots.len()).map(|sequence| own.probability(sequence)))
            .collect()
    }

    /// The product of a player's own probabilities along one of their sequences.
    ///
    /// # Panics
    /// As indexing does, if there is no such player or sequence.
    pub fn plan(&self, player: usize, sequence: usize) -> f64 {
        let strategy = &self.solver.pair.sides[player].strategy;
        at(&strategy.plan, strategy.tree.slots[sequence])
    }
}
