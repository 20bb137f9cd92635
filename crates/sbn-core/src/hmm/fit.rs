//! Fitting one model to all the sequences, or one to each.

use rayon::prelude::*;

use super::em::{self, Ending};
use super::fitter::{Fitter, Lanes, record_len, split_record};
use super::renumbering::alike_together;
use super::{Hmm, HmmError, Observation, Settings, Shape, Stop, check_size};
use crate::distribution::sample_flat_dirichlet;
use crate::lanes::LANES;
use crate::random::Stream;

/// Where EM starts.
#[derive(Clone, Debug)]
pub enum Start {
    /// From this model.
    Given(Hmm),
    /// From several flat Dirichlet draws, keeping the fit with the highest objective.
    Random {
        /// How many, at most 10,000.
        restarts: usize,
        /// Their seed.
        seed: u64,
    },
}

impl Start {
    /// Weights proportional to the probabilities of each start.
    pub(super) fn weights(&self, shape: &Shape) -> Result<Vec<Vec<f64>>, HmmError> {
        let (restarts, seed) = match self {
            Self::Given(model) if model.shape == *shape => {
                return Ok(vec![model.parameters.clone()]);
            }
            Self::Given(_) => return Err(HmmError::StartShape),
            Self::Random { restarts, seed } => (*restarts, *seed),
        };
        check_size(
            "the number of restarts",
            restarts,
            (Shape::MOST_TRELLIS / shape.len()).min(10_000),
        )?;
        let draw = |restart| {
            let mut stream = Stream::new(seed, [restart as u64, 0, 0]);
            // Any part of a flat Dirichlet draw, rescaled, is one too.
            let mut weights = sample_flat_dirichlet(shape.free().len(), &mut stream);
            weights.resize(shape.len(), 1.0);
            weights
        };
        Ok((0..restarts).map(draw).collect())
    }
}

/// A fitted model, and how the fit ended.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The model.
    pub model: Hmm,
    /// The log-likelihood of that model.
    pub log_likelihood: f64,
    /// What EM maximises: the log-likelihood plus the log prior, up to a constant.
    pub objective: f64,
    /// What the last iteration added to the objective; infinite if there was none.
    pub gain: f64,
    /// How many iterations it took.
    pub iterations: usize,
    /// Why it stopped.
    pub stop: Stop,
}

/// Many fits, stored compactly.
#[derive(Clone, Debug)]
pub struct Fits {
    shape: Shape,
    settings: Settings,
    /// For each fit, the record that it has.
    places: Vec<usize>,
    records: Vec<f64>,
}

impl Fits {
    fn records(&self) -> impl ExactSizeIterator<Item = (&[f64], Ending<f64>)> {
        let len = record_len(&self.shape);
        self.places.iter().map(move |place| split_record(&self.records[place * len..][..len]))
    }

    /// Each fit, in the order of the sequences.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Fit> {
        self.records().map(|(parameters, ending)| Fit {
            model: Hmm { shape: self.shape.clone(), parameters: parameters.to_vec() },
            log_likelihood: ending.log_likelihood,
            objective: ending.objective,
            gain: ending.gain,
            iterations: ending.iterations as usize,
            stop: if em::converged(&self.settings, ending.gain) {
                Stop::Converged
            } else {
                Stop::IterationLimit
            },
        })
    }

    fn if_possible(self) -> Result<Self, HmmError> {
        let possible = self.records().all(|(_, ending)| ending.log_likelihood.is_finite());
        if possible { Ok(self) } else { Err(HmmError::Impossible) }
    }
}

/// Fits one model to all the sequences by EM.
pub fn fit(
    shape: &Shape,
    sequences: &[impl AsRef<[Observation]>],
    start: &Start,
    settings: &Settings,
) -> Result<Fit, HmmError> {
    let sequences: Vec<&[Observation]> = sequences.iter().map(AsRef::as_ref).collect();
    let mut records = vec![0.0; record_len(shape)];
    let fitter = Fitter::new(shape, &sequences, start, settings)?;
    fitter.fit_best(&[&sequences], &mut records, &mut Lanes::default());
    let fits = Fits { shape: shape.clone(), settings: *settings, places: vec![0], records };
    fits.if_possible()?.iter().next().ok_or(HmmError::Impossible)
}

/// Fits a model of its own to each sequence, all from the same starts.
pub fn fit_separately(
    shape: &Shape,
    sequences: &[impl AsRef<[Observation]>],
    start: &Start,
    settings: &Settings,
) -> Result<Fits, HmmError> {
    let sequences: Vec<&[Observation]> = sequences.iter().map(AsRef::as_ref).collect();
    let fitter = Fitter::new(shape, &sequences, start, settings)?;
    let len = record_len(shape);
    check_size(
        "the number of separate models of this size",
        sequences.len(),
        Shape::MOST_TRELLIS / len,
    )?;

    let order = alike_together(&sequences);
    let mut records = vec![0.0; sequences.len() * len];
    let mut unclaimed = &mut records[..];
    let batches: Vec<_> = (order.chunk_by(|&a, &b| sequences[a].len() == sequences[b].len()))
        .flat_map(|alike| alike.chunks(LANES))
        .filter_map(|batch| Some((batch, unclaimed.split_off_mut(..batch.len() * len)?)))
        .collect();
    batches.into_par_iter().for_each_init(Lanes::default, |lanes, (batch, records)| {
        let data: Vec<_> = batch.iter().map(|&index| &sequences[index..=index]).collect();
        fitter.fit_best(&data, records, lanes);
    });
    let mut places = vec![0; sequences.len()];
    for (place, &index) in order.iter().enumerate() {
        places[index] = place;
    }
    Fits { shape: shape.clone(), settings: *settings, places, records }.if_possible()
}
