//! Features as a network's inputs: numbers standardised, and categories one-hot.

use std::collections::BTreeMap;

use sbn_core::names::hint;
use serde::{Deserialize, Serialize};

use crate::QreError;
use crate::error::{check_range, invalid};

/// The value of a feature in one play.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// A quantity.
    Number(f64),
    /// A category. Letter case does not matter.
    Text(String),
}

/// A feature of a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feature {
    /// Its name.
    pub name: String,
    /// How it becomes inputs.
    #[serde(flatten)]
    pub encoding: Encoding,
}

/// How a feature becomes inputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Encoding {
    /// One input: the value less the mean, over the standard deviation.
    Number {
        /// The mean.
        mean: f64,
        /// The standard deviation, or 1 if the value never varied.
        sd: f64,
    },
    /// An input for each level, which is 1 for the play's own and else 0.
    Category {
        /// The levels.
        levels: Vec<String>,
    },
}

impl Feature {
    /// The most levels of a category.
    pub const MOST_LEVELS: usize = 200;

    /// A feature that suits some values.
    pub(super) fn of<'a>(
        name: &str,
        values: impl Iterator<Item = &'a Value>,
    ) -> Result<Self, QreError> {
        let (mut numbers, mut levels) = (Vec::new(), BTreeMap::new());
        for value in values {
            match value {
                Value::Number(number) => numbers.push(*number),
                Value::Text(text) => _ = levels.entry(text.to_lowercase()).or_insert(text),
            }
        }
        let encoding = if levels.is_empty() {
            let mean = numbers.iter().sum::<f64>() / numbers.len() as f64;
            let squares: f64 = numbers.iter().map(|number| (number - mean).powi(2)).sum();
            let sd = (squares / numbers.len() as f64).sqrt();
            Encoding::Number { mean, sd: if sd > 1e-12 * mean.abs() { sd } else { 1.0 } }
        } else if levels.len() > Self::MOST_LEVELS {
            let (found, most) = (levels.len(), Self::MOST_LEVELS);
            return invalid(format!(
                "the feature `{name}` has {found} levels, and the limit is {most}; leave it out"
            ));
        } else {
            let mut levels: Vec<String> = levels.into_values().cloned().collect();
            // Levels that start with a number go by it, so that 10 comes after 9.
            let number = |level: &String| {
                level.split(|letter: char| !letter.is_ascii_digit()).next()?.parse::<u64>().ok()
            };
            levels.sort_by_key(number);
            Encoding::Category { levels }
        };
        Ok(Self { name: name.into(), encoding })
    }

    pub(super) fn inputs(&self) -> usize {
        match &self.encoding {
            Encoding::Number { .. } => 1,
            Encoding::Category { levels } => levels.len(),
        }
    }

    /// Adds the inputs for a value.
    pub(crate) fn encode(&self, value: &Value, inputs: &mut Vec<f64>) -> Result<(), QreError> {
        match (&self.encoding, value) {
            (Encoding::Number { mean, sd }, &Value::Number(number)) => {
                check_range("a feature", number, [-1e100, 1e100])?;
                inputs.push((number - mean) / sd);
            }
            (Encoding::Category { levels }, Value::Text(text)) => {
                let exact = levels.iter().position(|level| level == text);
                let any_case =
                    || levels.iter().position(|level| level.to_lowercase() == text.to_lowercase());
                let Some(own) = exact.or_else(any_case) else {
                    return invalid(format!(
                        "the model has not met `{text}` as `{}`; {}",
                        self.name,
                        hint(text, levels)
                    ));
                };
                inputs.extend((0..levels.len()).map(|level| f64::from(level == own)));
            }
            _ => {
                return invalid(format!(
                    "the feature `{}` mixes numbers and categories",
                    self.name
                ));
            }
        }
        Ok(())
    }
}
