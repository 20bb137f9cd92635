//! A forecast that does not hang on one start of EM.

use super::across_fits::LaneFits;
use super::{HmmError, Observation, Settings, Shape, check_size};
use crate::lanes::{LANES, Pack};
use crate::random::Stream;

/// Fits a short sequence from fixed pseudo-random starts and averages what the fits forecast.
/// The result is the same to the bit on every machine.
#[derive(Clone, Debug)]
pub struct Ensemble {
    settings: Settings,
    states: usize,
    most_cells: usize,
    /// For each [`LANES`] starts, uniform weights in the order of a model's parameters.
    weights: Vec<Vec<Pack>>,
}

impl Ensemble {
    /// The most hidden states.
    pub const MOST_STATES: usize = 64;

    /// `starts` starts, rounded up to a multiple of [`LANES`], for models with at most
    /// `most_cells` pairs of input and symbol. A start does not depend on `most_cells`.
    pub fn new(
        states: usize,
        most_cells: usize,
        starts: usize,
        seed: u64,
        settings: Settings,
    ) -> Result<Self, HmmError> {
        check_size("the number of states", states, Self::MOST_STATES)?;
        check_size("the number of symbols", most_cells, 10_000)?;
        check_size("the number of starts", starts, 1024)?;
        settings.check()?;
        let draw = |bundle| {
            let mut stream = Stream::new(seed, [bundle as u64, 0, 0]);
            (0..states * (1 + states + most_cells)).map(|_| stream.uniforms()).collect()
        };
        Ok(Self {
            settings,
            states,
            most_cells,
            weights: (0..starts.div_ceil(LANES)).map(draw).collect(),
        })
    }

    /// The probability of each symbol at the next step, were each input given: those of input 0,
    /// then those of input 1, and so on. Input `i` has `symbols[i]` symbols.
    pub fn forecast(
        &self,
        symbols: &[usize],
        sequence: &[Observation],
    ) -> Result<Vec<f64>, HmmError> {
        let shape = Shape::new(self.states, symbols, false)?;
        check_size("the number of symbols", shape.cells(), self.most_cells)?;
        shape.check(&[sequence])?;
        let mut fits = LaneFits::default();
        fits.data.push(&shape, [sequence; LANES], |_, cell| cell);
        let share = 1.0 / (self.weights.len() * LANES) as f64;
        let mut forecast = vec![0.0; shape.cells()];
        for weights in &self.weights {
            fits.parameters.clear();
            fits.parameters.extend(&weights[shape.free()]);
            fits.parameters.resize(shape.len(), Pack::splat(1.0));
            fits.fit(&shape, &self.settings);
            let cells = fits.parameters[shape.emissions(0..shape.cells())].chunks(self.states);
            for (probability, cell) in forecast.iter_mut().zip(cells) {
                for (emission, state) in cell.iter().zip(fits.next_state(&shape)) {
                    *probability +=
                        share * (0..LANES).map(|l| emission.0[l] * state.0[l]).sum::<f64>();
                }
            }
        }
        Ok(forecast)
    }
}
