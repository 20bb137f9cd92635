//! What a model says about the hidden states of a sequence.

use super::across_states::{self, Wanted};
use super::{Hmm, HmmError, Observation};

impl Hmm {
    /// The log of the probability of the symbols, given the inputs.
    pub fn log_likelihood(&self, sequence: &[Observation]) -> Result<f64, HmmError> {
        self.pass(sequence, Wanted::Nothing)
    }

    /// For each step, the probability of each state given the sequence up to that step.
    pub fn filter(&self, sequence: &[Observation]) -> Result<Vec<Vec<f64>>, HmmError> {
        self.probabilities(sequence, |rows| Wanted::Filtered(rows))
    }

    /// For each step, the probability of each state given the whole sequence.
    pub fn smooth(&self, sequence: &[Observation]) -> Result<Vec<Vec<f64>>, HmmError> {
        self.probabilities(sequence, |rows| Wanted::Smoothed(rows))
    }

    /// The likeliest path of states (Viterbi). Ties go to the lower state.
    pub fn viterbi(&self, sequence: &[Observation]) -> Result<Vec<usize>, HmmError> {
        let (shape, states) = (&self.shape, self.shape.states());
        shape.check(&[sequence])?;
        let logs: Vec<f64> = self.parameters.iter().map(|p| p.ln()).collect();
        let (mut scores, mut next) = (logs[..states].to_vec(), vec![0.0; states]);
        let mut came_from = vec![0u16; sequence.len() * states];
        for (t, (&step, came_from)) in sequence.iter().zip(came_from.chunks_mut(states)).enumerate()
        {
            if t > 0 {
                let first = shape.transitions().start
                    + shape.layout().matrix_after(sequence[t - 1]) * states * states;
                next.fill(f64::NEG_INFINITY);
                for (from, (row, score)) in logs[first..].chunks(states).zip(&scores).enumerate() {
                    for ((best, origin), log) in next.iter_mut().zip(&mut *came_from).zip(row) {
                        if score + log > *best {
                            (*best, *origin) = (score + log, from as u16);
                        }
                    }
                }
                std::mem::swap(&mut scores, &mut next);
            }
            let cell = shape.layout().cell(step);
            for (score, log) in scores.iter_mut().zip(&logs[shape.emissions(cell..cell + 1)]) {
                *score += log;
            }
        }
        let mut state =
            (1..states).fold(0, |best, s| if scores[s] > scores[best] { s } else { best });
        if !scores[state].is_finite() {
            return Err(HmmError::Impossible);
        }
        let mut path = vec![0; sequence.len()];
        for (slot, came_from) in path.iter_mut().zip(came_from.chunks(states)).rev() {
            *slot = state;
            state = usize::from(came_from[state]);
        }
        Ok(path)
    }

    fn probabilities(
        &self,
        sequence: &[Observation],
        wanted: fn(&mut Vec<Vec<f64>>) -> Wanted,
    ) -> Result<Vec<Vec<f64>>, HmmError> {
        let mut rows = Vec::new();
        self.pass(sequence, wanted(&mut rows))?;
        for row in &mut rows {
            let total: f64 = row.iter().sum();
            row.iter_mut().for_each(|weight| *weight /= total);
        }
        Ok(rows)
    }

    fn pass(&self, sequence: &[Observation], wanted: Wanted) -> Result<f64, HmmError> {
        self.shape.check(&[sequence])?;
        let log = across_states::pass(&self.shape).run(&self.parameters, &[sequence], wanted);
        if log.is_finite() { Ok(log) } else { Err(HmmError::Impossible) }
    }
}
