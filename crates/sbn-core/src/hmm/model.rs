//! A model's probabilities.

use super::{HmmError, Shape};

/// A hidden Markov model. Every row is a probability distribution.
#[derive(Clone, Debug, PartialEq)]
pub struct Hmm {
    pub(super) shape: Shape,
    /// Laid out as [`Shape`] says.
    pub(super) parameters: Vec<f64>,
}

impl Hmm {
    /// A model from `initial[state]`, `transitions[input][from][to]` and
    /// `emissions[input][state][symbol]`. A single transition matrix serves every input.
    /// Rows may miss a sum of 1 by rounding (0.02 at most) and are rescaled.
    pub fn new(
        initial: &[f64],
        transitions: &[Vec<Vec<f64>>],
        emissions: &[Vec<Vec<f64>>],
    ) -> Result<Self, HmmError> {
        let states = initial.len();
        let symbols: Vec<usize> = emissions.iter().map(|e| e.first().map_or(0, Vec::len)).collect();
        let shape = Shape::new(states, &symbols, transitions.len() > 1)?;
        check_length(|| "the list of transition matrices".into(), transitions, shape.matrices())?;

        let mut parameters = distribution(|| "`initial`".into(), initial, states)?;
        for (input, matrix) in transitions.iter().enumerate() {
            parameters.extend(rows("transition", input, matrix, states, states)?.concat());
        }
        for (input, matrix) in emissions.iter().enumerate() {
            let rows = rows("emission", input, matrix, states, symbols[input])?;
            for symbol in 0..symbols[input] {
                parameters.extend(rows.iter().map(|row| row[symbol]));
            }
        }
        parameters.resize(shape.len(), 1.0);
        Ok(Self { shape, parameters })
    }

    /// Its dimensions.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The distribution of the first state.
    pub fn initial(&self) -> &[f64] {
        &self.parameters[..self.shape.states()]
    }

    /// The transition matrices, as `[input][from][to]`; just one if the input does not matter.
    pub fn transitions(&self) -> Vec<Vec<Vec<f64>>> {
        let states = self.shape.states();
        (self.parameters[self.shape.transitions()].chunks(states * states))
            .map(|matrix| matrix.chunks(states).map(<[f64]>::to_vec).collect())
            .collect()
    }

    /// The emission probabilities, as `[input][state][symbol]`.
    pub fn emissions(&self) -> Vec<Vec<Vec<f64>>> {
        let states = self.shape.states();
        let of_input = |input| {
            let cells = &self.parameters[self.shape.emissions(self.shape.cells_of(input))];
            (0..states)
                .map(|state| cells.chunks(states).map(|cell| cell[state]).collect())
                .collect()
        };
        (0..self.shape.inputs()).map(of_input).collect()
    }
}

fn rows(
    name: &str,
    input: usize,
    matrix: &[Vec<f64>],
    states: usize,
    width: usize,
) -> Result<Vec<Vec<f64>>, HmmError> {
    check_length(|| format!("`{name}` matrix {}", input + 1), matrix, states)?;
    let place = |row: usize| format!("`{name}` matrix {}, row {}", input + 1, row + 1);
    matrix
        .iter()
        .enumerate()
        .map(|(row, values)| distribution(|| place(row), values, width))
        .collect()
}

fn check_length<T>(what: impl Fn() -> String, list: &[T], expected: usize) -> Result<(), HmmError> {
    if list.len() == expected {
        return Ok(());
    }
    Err(HmmError::Length { what: what(), found: list.len(), expected })
}

fn distribution(what: impl Fn() -> String, row: &[f64], len: usize) -> Result<Vec<f64>, HmmError> {
    check_length(&what, row, len)?;
    let sum: f64 = row.iter().sum();
    if row.iter().all(|p| (0.0..=1.0).contains(p)) && (sum - 1.0).abs() <= 0.02 {
        return Ok(row.iter().map(|p| p / sum).collect());
    }
    Err(HmmError::NotDistribution { what: what(), sum })
}
