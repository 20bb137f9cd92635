//! A hidden Markov model as JSON: a start to read, or a fit to keep.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use sbn_core::hmm::Hmm;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
const MOST_MEGABYTES: u64 = 256;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelFile {
    version: Option<u32>,
    /// The labels of the columns of `emission`.
    pub symbols: Option<Vec<String>>,
    /// The labels of the matrices, where there is one for each input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs: Option<Vec<String>>,
    initial: Vec<f64>,
    transition: Matrices,
    emission: Matrices,
}

#[derive(Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "expected a matrix of numbers, or a list of one such matrix for each input"
)]
enum Matrices {
    One(Vec<Vec<f64>>),
    ByInput(Vec<Vec<Vec<f64>>>),
}

impl Matrices {
    fn new(mut matrices: Vec<Vec<Vec<f64>>>) -> Self {
        if matrices.len() == 1 { Self::One(matrices.remove(0)) } else { Self::ByInput(matrices) }
    }

    fn list(&self) -> &[Vec<Vec<f64>>] {
        match self {
            Self::One(matrix) => std::slice::from_ref(matrix),
            Self::ByInput(matrices) => matrices,
        }
    }

    /// A single matrix starts off every input.
    fn for_inputs(&self, inputs: usize) -> Vec<Vec<Vec<f64>>> {
        if let [matrix] = self.list() { vec![matrix.clone(); inputs] } else { self.list().to_vec() }
    }
}

impl ModelFile {
    pub fn new(model: &Hmm, symbols: &[String], inputs: &[String]) -> Self {
        Self {
            version: Some(VERSION),
            symbols: Some(symbols.to_vec()),
            inputs: (inputs.len() > 1).then(|| inputs.to_vec()),
            initial: model.initial().to_vec(),
            transition: Matrices::new(model.transitions()),
            emission: Matrices::new(model.emissions()),
        }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let text = sbn_files::read_text(path, MOST_MEGABYTES)?;
        let parse = || {
            let file: Self = serde_json::from_str(&text)?;
            ensure!(
                file.version.unwrap_or(1) <= VERSION,
                "this release reads versions up to {VERSION}; upgrade sbn"
            );
            let rows = || file.emission.list().iter().flatten();
            ensure!(
                rows().all(|row| row.len() == file.symbol_count()),
                "every row of `emission` needs one probability for each symbol"
            );
            let named = file.symbols.as_ref().map_or(file.symbol_count(), Vec::len);
            ensure!(
                named == file.symbol_count(),
                "`symbols` has {named} names for {} columns of `emission`",
                file.symbol_count()
            );
            Ok(file)
        };
        parse().with_context(|| path.display().to_string())
    }

    pub fn symbol_count(&self) -> usize {
        self.emission.list().first().and_then(|matrix| matrix.first()).map_or(0, Vec::len)
    }

    /// How many inputs it tells apart, if more than one.
    pub fn input_count(&self) -> Option<usize> {
        Some(self.emission.list().len().max(self.transition.list().len()))
            .filter(|&count| count > 1)
    }

    pub fn has_input_transitions(&self) -> bool {
        self.transition.list().len() > 1
    }

    pub fn into_model(self, inputs: usize, input_transitions: bool) -> Result<Hmm> {
        let emissions = self.emission.for_inputs(inputs);
        ensure!(
            emissions.len() == inputs,
            "`emission` has {} matrices for {inputs} input(s)",
            emissions.len()
        );
        Ok(Hmm::new(
            &self.initial,
            &self.transition.for_inputs(if input_transitions { inputs } else { 1 }),
            &emissions,
        )?)
    }
}
